"""How far from optimal are Q-learning, PPO and DQN? The quickstart's comparison, on the Python API."""

import mdpgym

STEPS = 50_000

for name in ("mdpgym/Economy-v0", "FrozenLake-v1"):
    optimum = mdpgym.solve(mdpgym.model_of(name)).start_value
    print(f"{name}: the optimum is {optimum:.4f}")
    agents = {
        "q-learning": mdpgym.QLearning(name, seed=0, total_steps=STEPS),
        "ppo": mdpgym.SB3Agent(name, "ppo", seed=0, total_steps=STEPS),
        "dqn": mdpgym.SB3Agent(name, "dqn", seed=0, total_steps=STEPS),
    }
    for label, agent in agents.items():
        agent.learn(STEPS)
        value = mdpgym.evaluate(name, agent).start_value
        print(f"  {label:10}  value {value:8.4f}  gap {abs(optimum - value):.4f}")
