description: Machine maintenance by the week. The same model as maintenance.csv.
discount: 0.95
initial: good
transitions:
  good:
    run: {reward: 100, next: {good: 0.7, worn: 0.3}}
    service: {reward: 40, next: good}
    replace: {reward: -200, next: good}
  worn:
    run:
      - {probability: 2/3, reward: 60, next: worn}
      - {probability: 1/3, reward: -50, next: broken}
    service: {reward: -20, next: {good: 0.8, worn: 0.2}}
    replace: {reward: -200, next: good}
  broken:
    run: forbidden
    service: {reward: -120, next: {worn: 0.5, broken: 0.5}}
    replace: {reward: -200, next: good}
