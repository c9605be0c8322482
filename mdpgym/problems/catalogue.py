"""Every registered id. This is read by `import mdpgym`, so it imports none of the problems."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Entry:
    """An id's model never changes: other dynamics take a new version."""

    id: str
    problem: str  # "module:function" under mdpgym.problems
    time_limit: int

    @property
    def function(self) -> str:
        """As `pkgutil.resolve_name` takes it."""
        return f"mdpgym.problems.{self.problem}"


SECTIONS = {
    "Classic control problems": (
        Entry("mdpgym/Economy-v0", "economy:economy", 100),
        Entry("mdpgym/Forest-v0", "forest:forest", 100),
        Entry("mdpgym/Gambler-v0", "gambler:gambler", 10_000),
        Entry("mdpgym/CarRental-v0", "car_rental:car_rental", 100),
        Entry("mdpgym/Inventory-v0", "inventory:inventory", 100),
        Entry("mdpgym/AccessControl-v0", "access_control:access_control", 1_000),
        Entry("mdpgym/TandemQueues-v0", "tandem_queues:tandem_queues", 1_000),
        Entry("mdpgym/Blackjack-v0", "blackjack:blackjack", 100),
    ),
    "Exploration and estimation": (
        Entry("mdpgym/Chain-v0", "corridors:slippery_chain", 1_000),
        Entry("mdpgym/RiverSwim-v0", "corridors:river_swim", 1_000),
        Entry("mdpgym/DeepSea-v0", "deep_sea:deep_sea", 10_000),
        Entry("mdpgym/RandomWalk-v0", "corridors:random_walk", 1_000),
        Entry("mdpgym/MaximisationBias-v0", "maximisation_bias:maximisation_bias", 100),
        Entry("mdpgym/Garnet-v0", "garnet:garnet", 200),
    ),
    "Grid worlds": (
        Entry("mdpgym/GridWorld-v0", "grid_world:grid_world", 1_000),
        Entry("mdpgym/Grid4x3-v0", "grid_presets:four_by_three", 200),
        Entry("mdpgym/Cliff-v0", "grid_presets:cliff", 500),
        Entry("mdpgym/WindyGrid-v0", "grid_presets:windy", 1_000),
        Entry("mdpgym/FourRooms-v0", "grid_presets:four_rooms", 1_000),
        Entry("mdpgym/Maze-v0", "grid_presets:maze", 2_000),
    ),
    "Markov chains": (
        Entry("mdpgym/BusinessCycle-v0", "chains:business_cycle", 1_000),
        Entry("mdpgym/ErgodicChain-v0", "chains:ergodic_chain", 1_000),
        Entry("mdpgym/TransientChain-v0", "chains:transient_chain", 1_000),
        Entry("mdpgym/LeakyChain-v0", "chains:leaky_chain", 1_000),
        Entry("mdpgym/EntropyChain-v0", "chains:entropy_chain", 1_000),
    ),
    "History and hidden state": (
        Entry("mdpgym/SecondOrder2-v0", "second_order:two_symbols", 1_000),
        Entry("mdpgym/SecondOrder3-v0", "second_order:three_symbols", 1_000),
        Entry("mdpgym/RandomOrderChain-v0", "random_order:random_order_chain", 1_000),
        Entry("mdpgym/RandomOrderMDP-v0", "random_order:random_order_mdp", 100),
        Entry("mdpgym/DelayedParity-v0", "parity:delayed_parity", 100),
        Entry("mdpgym/LaggedEconomy-v0", "lagged_economy:lagged_economy", 100),
        Entry("mdpgym/Tiger-v0", "tiger:tiger", 200),
        Entry("mdpgym/TMaze-v0", "t_maze:t_maze", 200),
    ),
}
CATALOGUE = tuple(entry for entries in SECTIONS.values() for entry in entries)

# Environments that play data, not a model, by their entry points.
WITHOUT_MODEL = {"mdpgym/Tagging-v0": "mdpgym.envs.tagging:TaggingEnv"}
