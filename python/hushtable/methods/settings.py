"""The methods' tuned numbers, each with what it trades. Those of the papers stay in their modules.

They were set by the 3-way error and the time on the six coded tables of docs/benchmarks.md, and
by rank error and detection on raw adult, credit and nhanes, so those are not a held-out test. None
affects privacy. A z is a number of standard deviations of the noise,
and a signal is the number of rows for each such deviation.
"""

from typing import NamedTuple


class Settings(NamedTuple):
    # Candidates: more choice, or less time.
    max_candidates: int = 2_500  # triples; twice as many pairs, and a fifth if they are a sample
    candidate_cells: float = 16e6  # of all that are counted at once
    round_cells: float = 2e6  # of all that one round scores
    candidate_work: int = 500  # handling one costs about as much as this many cells
    pair_odds: int = 8  # of a pair against a triple, when a round scores a random part
    target_weight: float = 3.0  # the target's marginals, or the others
    # Domain compression.
    rare_z: float = 3  # codes under this merge: less noise, or their own links
    coarse_cells: int = 1 << 16  # of a required table too large to count: detail, or memory
    split_z: tuple[float, float] = (0.5, 0.05)  # off a merged count, and its floor: empty, or rare
    # Auto measures factor × signal^a / mean size^b tables a column: more links, or less noise.
    table_factors: tuple[float, float] = (0.46, 0.25)  # under zCDP, and pure DP
    table_exponents: tuple[float, float] = (0.345, 0.32)
    max_tables_per_column: int = 8
    max_tables: int = 600  # links, or time
    select_shares: tuple[float, float] = (0.1, 0.25)  # as `table_factors`: choices, or counts
    table_cells: int = 50_000  # of one candidate: detail, or time
    cells_per_signal: float = 50  # of one candidate: detail, or less noise
    long_column: tuple[int, float] = (32, 0.05)  # codes and error, past which it is counted again
    long_column_shares: tuple[float, float] = (0.02, 0.1)  # for each, and at most
    # Its moments take a share of the budget that follows their noise at the usual share.
    usual_moment_share: float = 0.2
    moment_noises: tuple[float, ...] = (0.002, 0.02, 0.08, 0.2)
    moment_shares: tuple[float, ...] = (0.1, 0.25, 0.3, 0.0)  # every pair, or the strongest links
    pure_moment_factor: float = 0.5  # under pure DP, where a share costs the tables twice as much
    scored_z: float = 3  # a label's share of the rows must pass this to be scored
    scored_shares: tuple[float, float, float] = (0.005, 0.04, 0.3)  # the least, usual and most
    # Its tree: links fitted jointly, or time.
    tree_cells: tuple[int, int] = (450_000, 200_000)  # if it gets every table, and if not
    tree_bins: int = 40  # of a column, at most
    tree_tables: float = 1.8  # for each column
    tree_rounds: int = 24  # at most: choices that see earlier answers, or time
    first_tree_share: float = 0.2  # of its cells, open at first: early links, or later ones
    growth_penalty: float = 6.0  # on a candidate's share of the tree: many tables, or large ones
    slack_z: float = 0.45  # of a cell's error that is not scored: small tables, or large ones
    tree_spread_z: float = 0.4  # likewise, of the error from sampling
    measured_cells: float = 1.6e6  # of all its measurements: detail, or time
    wider_cells: tuple[float, float] = (3, 10_000)  # per signal, and at most: width, or time
    wider_rows: float = 3e6  # each wider candidate takes a pass, so longer tables get none
    missing_share: float = 0.1  # at most, on columns missing together: those, or other links
    missing_ratio: float = 1.25  # between two columns' missing counts: pairs found, or budget
    # Its softmax.
    rounds_per_table: float = 2.5  # for each table that a column gets: as `tree_rounds`
    softmax_rounds: tuple[int, int] = (3, 8)  # the fewest and the most
    slack_rows: float = 1.5  # added to `slack_z`, so that stray rows do not choose a table
    spread_z: float = 1.0  # as `slack_z`, of the error from sampling
    softmax_round_cells: float = 5e6  # as `round_cells`
    softmax_candidate_work: int = 1_500  # as `candidate_work`
    counting_work: float = 1e9  # rows × new candidates in a round: choice, or time
    least_new: int = 120
    width_delays: tuple[float, ...] = (0, 2, 4, 8)  # in a round's random part: pairs, or wider ones
    strength_odds: float = 10  # of a pair whose moment is one, in that part: related pairs, or any
    related_columns: int = 14  # that a measured marginal spreads to: more choice, or likelier ones
    chance_strength: float = 0.05  # added at random in choosing those
    measured_strength: float = 0.2  # added between columns that were measured together
    # AIM: closer to the paper, or less time.
    aim_rounds: int = 800
    aim_table_cells: float = 1e5
    # MWEM runs factor × signal^a rounds a column: more links, or less noise.
    round_factors: tuple[float, float] = (0.2, 0.3)  # a graphical model, and explicit weights
    mwem_rounds: int = 120  # at most: links, or time
    mwem_slack_z: float = 0.7  # as `slack_z`
    mwem_steps: tuple[int, int] = (15, 200)  # of L-BFGS, in a round and at the end: fit, or time
    mwem_one_way_share: float = 0.3  # on a large domain: every column right, or more links
    explicit_cells: int = 1 << 16  # of a domain that gets a weight for each: no size limit, or time
    explicit_codes: int = 16  # weights leave noise in empty cells, which adds up in a long column
    # MST and PrivBayes: larger tables and more choice, or less time.
    pair_cells: int = 250_000
    family_cells: int = 20_000  # of one table, and of a junction tree that reconciles several
    max_families: int = 6_000  # candidates kept from earlier steps; a third as many are new
    max_parent_sets: int = 300  # new in a step
    reconcile_steps: tuple[int, int] = (0, 100)


SETTINGS = Settings()
