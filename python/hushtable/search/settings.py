"""The search's tuned numbers, each with what it trades. None affects privacy.

They were set on the tables of docs/benchmarks.md and the cases in tests/search, so those are not a
held-out test. A share is of the table's budget, under zCDP and then under pure DP. A z is a number
of standard deviations of the noise. Points are those of src/formulas.rs, for each row.
"""

from typing import NamedTuple


class Settings(NamedTuple):
    # The sample and the candidates: more found, or less time.
    sample_rows: tuple[int, int] = (20_000, 300_000)  # the least, and the most where noise is wide
    sample_signal: float = 200  # rows for each deviation of a cheap count's noise
    hashed_bits: float = 32  # of the columns that choose the sample: a fair one, or a quick one
    max_columns: int = 200
    work: float = 2.5e8  # candidates × rows
    formulas_per_column: int = 280
    least_formulas: int = 5_000  # that are tried, if there are so many
    max_dates: int = 12
    max_groupings: int = 300
    max_levels: tuple[int, int] = (
        2_000,
        64,
    )  # that make groups: labels, and numbers or a second column
    sampled_group_rows: int = 20  # on average, at least, with a second column
    flag_error: float = 0.08  # in the sum of some flags' shares
    flag_ends: int = 4  # of the runs of flags that start at one
    max_terms: int = 16
    all_sums: int = 12  # columns, up to which a long sum's parts need not lie side by side
    max_formulas: int = 24
    # The budget: more found, or more left for the method.
    max_share: float = 0.15
    most_of_left: float = 0.6  # for all of the search, of what discovery has left
    pick_shares: tuple[float, float] = (0.007, 0.015)  # at most
    pick_points: tuple[float, float] = (0.25, 4)  # the noise that is aimed at, and that is hopeless
    count_shares: tuple[float, float] = (0.006, 0.012)  # at most, to count a formula's hits
    count_error: float = 0.006  # of the rows, that is aimed at
    cycle_shares: tuple[float, float] = (0.007, 0.01)
    median_shares: tuple[float, float] = (0.003, 0.03)  # the least and the most
    feature_share: float = 0.08  # to count the derived features, times their share of all features
    region_shares: tuple[float, float] = (0.02, 0.012)
    order_share: float = 0.3  # of that, where no column has a state and only orders can be found
    edge_share: float = 0.5  # of that, on top, to place the edges of regions
    # What a candidate must earn: fewer false finds, or fewer missed ones.
    bar: float = 2.4
    # Even a long gap between dates is worth modelling. With a further term it must be exact, or
    # any column would do for the gap's mean.
    date_bars: tuple[float, float] = (0.7, 5.2)
    ratio_bar: float = 1.3  # a loose ratio to one column is worth modelling too
    largest_part: float = 0.7  # of its whole, for that
    few_values_bar: float = 0.85  # of the most, where bins can hold most of the link anyway
    flags_bar: float = 0.6  # likewise
    grouping_bar: float = 1.3  # above what chance gives
    few_groups: int = 8  # at most, that may earn by lying apart instead
    few_groups_overlap: float = 0.18  # of the rows outside the largest, in others' ranges, at most
    grouping_bits: float = 6.5  # of a column, from which a cross-table cannot hold its values
    term_penalty: float = 0.12
    added_term_penalties: tuple[float, float] = (0.3, 2.2)  # in refining numbers, and dates
    constant_penalty: float = 0.24  # and for a second column of labels
    cycle_penalty: tuple[float, float] = (0.03, 0.5)  # for deriving a column more cyclic by this
    digit_penalty: float = 0.04
    max_failures: int = 2
    max_refinements: int = 4
    exact_share: float = 0.97  # of hits, from which a formula is not refined
    least_hits: float = 0.2  # for a formula with exceptions
    near_points: tuple[float, float] = (2.5, 0.5)  # of a miss, for a gap: numbers, and dates
    rounding_points: float = 4  # of a product's miss, from which it has a gap and not a ratio
    most_unsourced: float = 0.1  # of a column's values, that a gap may leave without a source
    # Cycles.
    least_periods: float = 3  # that a column must span
    max_cycle_tests: int = 40
    max_partners: int = 24
    partner_codes: int = 4
    least_movable: float = 0.15  # of a column's values, in bins that hold several
    cycle_z: float = 3.5
    # The share of rows that a pattern must move. Day and month blur a date by more.
    cycle_distances: tuple[tuple[str, float], ...] = (
        ("round", 0.06),
        ("hour", 0.015),
        ("weekday", 0.015),
        ("day", 0.06),
        ("month", 0.03),
    )
    # A range for each label.
    grid_cells: int = 1 << 21  # groups × places for a median
    max_places: int = 8_192
    empty_odds: float = 30  # against a median for a group with no rows: fewer false, or more groups
    left_out_rows: float = 0.04  # in the smallest groups: more of them, or a lower cost
    median_margin: float = 1.8  # over what gives the smallest of the others an even chance
    fixed_share: float = 0.7  # of the groups with no spread, for one value each
    # Derived features.
    clear_z: float = 3.5  # a code over this holds rows
    empty_z: float = 2.5  # the others are dropped if all of them together are under this
    weak_count: tuple[float, float] = (0.05, 1.3)  # if that is over this share, the z for a cycle
    sure_exceptions: float = 0.9  # a formula that hit less keeps its exceptions anyway
    drawn_rows: int = 60_000  # from the model, to put the derived columns back
    drawn_cells: int = 12_000_000  # at most, for that and for proposing regions
    parent_cells: int = 2_048  # of their tables: closer proposals for `given=`, or a smaller file
    conditioned_cells: int = 1 << 22  # that a condition on all of them may take
    max_parents: int = 3
    # Empty regions: fewer impossible rows, or more rare true ones.
    region_rows: tuple[int, int] = (30_000, 200_000)  # drawn from the model; real ones, at first
    region_pairs: int = 1_500
    max_regions: int = 300
    low_rate: float = 0.25  # of the rate elsewhere, under which the model proposes a region
    sharp_rate: float = 0.6  # likewise, that the rate must reach just past an edge
    # The rows that independence would put in a region, and its count at most. A region of missing
    # or marked cells is likelier than one of ordinary labels to be truly empty.
    region_z: tuple[tuple[float, float], ...] = ((50, 1.6), (30, 2.5))
    # The z of a value's rows, and what share of independence's other partners it has, at most.
    fixed_pair: tuple[float, float] = (4, 0.35)
    screen_z: float = 2.6  # a region over this at the first look is given up
    order_z: tuple[float, float] = (20, 2.2)
    least_overlap: float = 0.06  # of the rows, that independence would put out of order
    least_order_rows: float = 0.002  # of the model's, that break an order, for it to need a rule
    stray_rows: int = 10  # of the model's, that a rule between linked columns must remove
    max_redrawn: float = 0.2  # of the model's rows


SETTINGS = Settings()
