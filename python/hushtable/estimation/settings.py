"""The estimators' tuned numbers, each with what it trades.

They were set by the 3-way error and the time on the six coded tables of docs/benchmarks.md, so
those tables are not a held-out test. None affects privacy. A z is a number of standard deviations
of the noise, and a signal is the number of rows for each such deviation.
"""

from typing import NamedTuple


class Prior(NamedTuple):
    """What a graphical model expects of its log-potentials."""

    scales: tuple[float, ...]  # their size, by the number of columns: less noise, or less bias
    smooths_pairs: bool  # whether sparse cells borrow from their pairs of columns


class Settings(NamedTuple):
    least_count_z: float = 0.2  # a count's floor: rare codes kept, or empty ones left empty
    # The graphical model.
    weak_prior: Prior = Prior((10.0, 3.0, 3.0), smooths_pairs=False)
    shrinking_prior: Prior = Prior((10.0, 0.5, 0.22), smooths_pairs=True)
    steps: tuple[int, int] = (25, 400)  # of L-BFGS, in a round and at the end: fit, or time
    temper: float = 0.5  # evens out precisions in early steps: speed, or the exact optimum
    blocks: int = 8  # of neighbouring bins that share a potential: detail, or less noise
    sizing_work: int = 400_000  # candidates × columns sized in a round: choice, or time
    sample_rows: tuple[float, float] = (2e4, 2e5)  # for marginals off the tree: error, or time
    final_replays: int = 8  # times a round's replays of multiplicative weights: fit, or time
    # The mixture.
    components: int = 256  # detail, or time
    mixture_steps: tuple[int, int] = (12, 200)  # of Adam, in a round and at the end: fit, or time
    learning_rates: tuple[tuple[float, float], ...] = ((0.3, 0.15), (0.3, 0.02))  # first and last
    pull: float = 35.0  # toward the one-way marginals: less noise, or weaker links
    max_signal: float = 20_000  # precision past this only slows the optimiser
    # The ensemble.
    tree_cells: int = 450_000  # links held exactly, or time
    tree_steps: tuple[int, int] = (20, 300)  # as `steps`
    first_tree_share: float = 0.2  # of its cells, open at first: early links, or later ones
    growth_penalty: float = 6.0  # on a candidate's share of the tree: many tables, or large ones
    handover: tuple[float, float] = (0.14, 0.37)  # resolved cells / tree cells: tree, or mixture
    tree_weights: tuple[float, float] = (0.4, 0.8)  # before any evidence, and at most
    memory: float = 0.92  # of the models' errors in earlier rounds: steady, or up to date
    max_losses: int = 4  # rounds at no weight before the tree is dropped: a comeback, or time
    # Structural zeros: impossible rows removed, or rare true ones kept.
    empty_z: float = 3  # a cell under this may be empty
    occupied_z: float = 4  # a cell over this holds rows
    together_z: float = 15  # of the rows with both cells missing, and of those with neither
    max_exceptions: float = 0.03  # the share of rows that may lie outside the occupied cells
    zero_precision: float = 50  # how much more an empty cell is trusted than a measured one


SETTINGS = Settings()
