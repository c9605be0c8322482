"""What is memory worth, and how much of that do agents capture? Windows of 1, 2 and 3 on delayed parity."""

import gymnasium

import mdpgym

NAME, ORDERS, STEPS = "mdpgym/DelayedParity-v0", (1, 2, 3), 50_000

curve = mdpgym.memory_curve(mdpgym.model_of(NAME), ORDERS)
print(curve)

for order, best in zip(curve.orders, curve.upper, strict=True):
    print(f"window {order}: no policy earns more than {best:.4f}")
    env = mdpgym.HistoryWrapper(gymnasium.make(NAME), order)
    agents = {
        "q-learning": mdpgym.QLearning(env, seed=0, total_steps=STEPS),
        "ppo": mdpgym.SB3Agent(env, "ppo", seed=0, total_steps=STEPS),
    }
    for label, agent in agents.items():
        agent.learn(STEPS)
        value = mdpgym.evaluate(env, agent).start_value
        print(f"  {label:10}  value {value:7.4f}  gap to any memory {abs(curve.optimum - value):.4f}")
