"""Models with one solution to their Bellman equation.

These are the discounted ones, and those at discount 1 in which every state can be made to stop, while any
policy that never stops is worth -infinity.
"""
