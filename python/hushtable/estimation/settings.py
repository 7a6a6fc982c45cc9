"""The estimators' tuned numbers, each with what it trades.

They were set by the 3-way error and the time on the six coded tables of docs/benchmarks.md, and
by rank error and detection on raw adult, credit and nhanes, so those are not a held-out test. None
affects privacy. A z is a number of standard deviations of the noise.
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
    tree_steps: tuple[int, int] = (20, 200)  # as `steps`, under a softmax
    # Resolutions: more choice, or fewer candidates.
    resolution_ratio: float = 3  # of the codes in one resolution to those in the next
    least_resolution: int = 4
    tail_weight: float = 0.7  # of the median bin, at least, in joining bins: tails, or the middle
    # The moments.
    max_scores: tuple[int, int] = (256, 2048)  # in all, and if each is a column's first: or time
    product_work: float = 6e11  # rows × scores², past which only the first limit holds
    regressors: tuple[int, int] = (32, 128)  # of one column, at least and at most: links, or time
    regressor_work: float = 24_000  # columns × regressors
    max_indicators: int = 5  # of one column: more labels linked, or less noise
    indicator_weight: float = 1.35  # beside a rank's deviation of one: labels' links, or numbers'
    max_rank: float = 3.0  # deviations, for a rank with a spike: its own links, or all the others
    bend_weight: float = 0.5  # of a rank's square: links in spread and shape, or in level
    # The bound, over a typical row's length, follows the noise: less bias, or less noise.
    bound_noises: tuple[float, ...] = (0.001, 0.003, 0.02)
    bound_factors: tuple[float, ...] = (1.5, 1.25, 1.05)
    linear_scale: float = 0.2  # of a coefficient: less bias, or less noise
    # The softmax.
    term_scales: tuple[float, float] = (0.25, 0.15)  # as a `Prior`'s, for pairs and wider tables
    kept_scale: float = 1.0  # likewise, for what holds the model to the tree
    missed_cell: tuple[float, float] = (4.5, 4)  # z and ratio over the tree, to fit a pair afresh
    one_way_scale: float = 5.0
    max_summed: int = 12  # cells in one of a margin, for that to get a term: less waste, or time
    max_codes: int = 2048  # of a column that gets terms: its links, or time
    term_cells: int = 1 << 19  # detail, or time
    balanced_bins: int = (
        24  # of the resolution on which particles are balanced: detail, or full cells
    )
    # These are for a round and for the end: a closer fit, or time.
    sweeps: tuple[tuple[float, ...], ...] = ((1,), (1, 1, 0.6, 0.4))  # how far each one moves
    bin_turns: tuple[int, int] = (0, 12)  # at most, toward the counts of a column's own bins
    particles_per_row: tuple[float, float] = (1, 2)
    max_particles: tuple[int, int] = (60_000, 120_000)
    min_particles: tuple[int, int] = (8_000, 16_000)
    particle_work: tuple[float, float] = (1e8, 3e8)  # particles × (codes + 4 × regressors)
    # Structural zeros: impossible rows removed, or rare true ones kept.
    empty_z: float = 3  # a cell under this may be empty
    occupied_z: float = 4  # a cell over this holds rows
    together_z: float = 15  # of the rows with both cells missing, and of those with neither
    max_exceptions: float = 0.03  # the share of rows that may lie outside the occupied cells
    zero_precision: float = 50  # how much more an empty cell is trusted than a measured one


SETTINGS = Settings()
