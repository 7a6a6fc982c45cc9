"""Discovery's tuned numbers, each with what it trades.

They were checked on the raw tables of docs/benchmarks.md and the cases in tests/discovery, so those
are not a held-out test. None affects privacy.

A price is the share of the budget that a question takes if it is asked of every column: a surer
answer, or more left for the method. Several prices are for successive looks. A z is a number of
standard deviations of the noise, and a signal is the number of rows for each such deviation.
"""

from typing import NamedTuple


class Settings(NamedTuple):
    # What a noisy count must pass: fewer false finds, or fewer missed ones.
    hint_z: float = 2  # worth another look, or believed beside a clear count
    part_z: float = 2.5  # believed, among a few counts of which one must hold rows
    likely_z: float = 3  # believed, in a place where rows were expected
    near_vote_z: float = 3.4  # a type's count over this, and not yet sure, gets a second look
    probable_z: float = 3.5  # believed, in one of a few places named beforehand
    many_parts_z: float = 3.8  # as `part_z`, among more than `few_parts`
    clear_z: float = 4  # believed, among a few dozen counts
    sure_z: float = 5  # believed, where a mistake would spoil the column
    range_z: float = 5.2  # noise passes it in one of a few hundred bins once in 20,000 columns
    doubt_z: float = 5.5  # for refusing a spelling: noise passes it in one table in a million
    bounds_z: float = 5.95  # for a statistic's bounds: noise widens them once in a million searches
    ample_z: float = 6  # so many rows that a closer look would add nothing
    threshold_z: float = 6.5  # about where a label is released, for planning a look
    # The budget: a better description of each column, or better links between them.
    max_share: float = 0.75
    row_count_share: float = 0.004
    one_way_shares: tuple[float, float] = (0.05, 0.03)  # falling, as the earlier looks take
    reused_shares: tuple[float, float] = (0.15, 0.3)  # from this much of the budget to this much
    recount_share: float = 0.04  # at most
    usual_signal: float = 1500  # at which prices hold. Larger tables pay less, smaller ones more
    price_factors: tuple[float, float] = (0.25, 2.2)  # the least and the most
    vote_prices: tuple[float, float] = (0.025, 0.08)
    key_price: float = 0.06
    repeat_prices: tuple[float, float] = (0.005, 0.03)  # under zCDP, and pure DP
    step_price: float = 0.025
    glance_prices: tuple[float, float] = (0.007, 0.025)  # at most, for packed dates and for steps
    glance_signals: tuple[float, float] = (5, 60)  # that such a look needs, and that is plenty
    proof_price: float = 0.05  # for counting the exceptions to what such a look suggests
    spelling_price: float = 0.05  # for the century, and for how labels are stored
    label_prices: tuple[float, float] = (0.08, 0.32)
    list_prices: tuple[float, float] = (0.7, 0.15)  # round values are seldom codes, and matter less
    prefix_prices: tuple[float, ...] = (0.25, 0.15)
    range_prices: tuple[float, ...] = (0.07, 0.15)
    tail_prices: tuple[float, ...] = (0.14, 0.36, 0.5)
    detail_prices: tuple[float, ...] = (0.08, 0.06, 0.05, 0.04, 0.04, 0.04)
    recount_price: float = 0.15
    several_rows_shares: tuple[float, ...] = (0.004, 0.02)
    constant_shares: tuple[float, ...] = (0.02, 0.04)
    # Types: one kind of misreading, or the opposite one.
    numbers_per_code: int = 3  # for a column with codes such as V57 to be amounts
    min_scattered: int = 3  # common numbers, neither round nor adjacent, that make it codes
    key_shares: tuple[float, float] = (0.5, 0.9)  # of rows that differ: at least, and within noise
    unique_share: float = 0.97  # of numbers that differ, within noise, for none to repeat
    crowded_share: float = 0.8  # if chance would leave fewer different, a count must beat chance
    repeated_key_share: float = 0.05  # of rows that differ, for a note
    future_spans: tuple[int, int] = (7, 5)  # how many, and their years: dates to come, or long past
    glance_strays: float = 0.15  # of the rows: exceptions with which a guess is still tested
    packed_strays: float = 0.01  # of a packed column: numbers that are no date, and go missing
    clock_shares: tuple[float, float] = (0.05, 0.15)  # in each class of hours, and of minutes
    stride_looks: int = 8  # each finds one more factor of a step, of up to thirty
    stride_range: int = 256  # a declared range this short is not searched for a step
    # Lists and codes: fewer invented values, or fewer amounts that are taken for a list or codes.
    max_labels: int = 2_000  # or exact numbers, of one column
    list_density: float = 0.4  # at most: a list's values, over those that its range would give
    least_list: int = 6  # released values, from which their pattern counts
    list_cover: float = 0.5  # of a list's rows on released values, for only those to be drawn
    list_leftover: float = 0.1  # with less left over, released values show a list by themselves
    list_skew: float = 20  # how many times the mean count a list's common values are hoped to have
    snapped_gap: float = 1  # standard deviations: rows in a wider gap stay where they are
    code_digits: int = 4  # at least, unless the name says that they are codes
    code_width_shares: tuple[float, float] = (0.75, 0.03)  # with the usual width, and longer
    thin_density: float = 0.4  # of the top tenth beside the middle half, under which it is a tail
    clump: float = 5  # the mean gap between values over the median, from which they are clumped
    longest_prefix: int = 6
    prefix_room: float = 1.3  # thresholds that a prefix should hold: more released, or longer ones
    # Histograms: more detail, or less noise and budget.
    notable_share: float = 0.25  # of the rows: unaccounted for, or in one piece, it gets a look
    negligible_share: float = 0.02  # of the rows: not looked for, or noted
    few_values: int = 40  # a declared range this short gets a bin for each, at no cost
    detail_signal: float = 100  # from which single years, small integers and thin tails show
    spike_signal: float = 40  # under which only a spike that shows anyway could be released
    spike_range: int = 256  # narrower columns are counted value by value, which shows spikes
    max_spikes: int = 100
    unfound_share: float = 0.2  # of the rows: with less unaccounted for, a range is settled
    bridge_z: float = 0.7  # a count beside a thin bin is kept from here, for up to `bridge_bins`
    bridge_bins: int = 3
    window_width: int = 64  # at most, in counts
    even_floor: float = 0.125  # of the mean, for a count in a run that holds rows
    max_windows: int = 3  # runs of faint counts that are taken for rows
    window_doubt: float = 3  # on the noise of one that adds to most of the rows
    window_gain: float = 3.0  # the log-likelihood that one must add; five times it ends the search
    distance_penalties: tuple[float, float] = (2.5, 0.5)  # on a far window: numbers, and years
    usual_log_size: tuple[float, float] = (6, 8)  # a first window's prior: centre, width in bits
    usual_year: tuple[float, float] = (30, 40)  # likewise, in years from 1970
    tail_z: tuple[float, ...] = (3.0, 3.2, 3.4, 3.8)  # for bins past an end, the nearest first
    tail_hint_z: tuple[float, ...] = (1.5, 2.4)  # for each dearer look at one
    unseen_z: float = 7  # the size of a tail that the first look could have missed
    stray_effects: tuple[float, float] = (0.15, 0.6)  # that an outer piece adds to the variance
    stray_z: tuple[float, float] = (3, 4)  # past each, it must clear this: a true tail, or noise
    taper: tuple[float, float] = (3, 0.25)  # a thin end piece's width: by mass, and at least
    far_width: float = 0.125  # of its distance from zero: a narrower end piece is a tail
    tail_effect: float = 0.15  # the change in the mean for which a tail is worth that look
    small_integer: int = 16  # ranges this short are counted value by value, and have no far tail
    parts: tuple[int, int] = (4, 64)  # into which a look splits a piece: the fewest and the most
    double_signal: float = 30  # in a piece, from which ranges twice as long are so counted
    few_parts: int = 8
    short_run: int = 4  # parts
    run_z: tuple[float, float] = (3, 1.5)  # for a long, and a short, run of faint parts to be kept
    flat_gain: float = 4  # the log-likelihood by which a window must beat an even spread
    max_pieces: int = 1024
    bunched_share: float = 0.7  # a piece with this much probably has it in a small part
    split_z: float = 8  # a piece must pass this to be split again, or into the most parts
    least_bins: int = 3
    max_bins: tuple[int, int] = (40, 200)  # for most methods, and for one that wants them fine
    bin_factors: tuple[float, float] = (0.7, 1.1)  # likewise: bins for each root of the signal
    bin_excess: float = 1.25  # pieces for each wanted bin, past which they are grouped
    tail_ratio: float = 0.5  # a tail bin's rows, at most, over those beyond its start
    tail_bin_z: float = 8  # its rows, at least: links in a tail, or less noise on the others
    tail_width: float = 0.25  # of the middle half's width: a narrower bin is not narrowed further
    far_gap: float = 1  # likewise: no bin reaches across a wider gap
    gap_margin: float = 1.5  # likewise: how far into a gap a tail is looked for
    vast_width: float = 10  # likewise: a wider piece between two gaps must be more than faint
    abrupt_ratios: tuple[float, float] = (0.3, 1.5)  # see `refinement._may_hide_spikes`
    round_guesses: int = 4  # at most, in a piece that may hide a spike: more found, or less noise
    large_spike: float = 0.1  # a share of the rows that stray ones must not swell
    unlisted_note_share: float = 0.05  # of a column: a warning, or a quieter fit
    clamped_note_share: float = 0.025  # likewise
    # People: more of their rows kept, or less noise.
    few_people: float = 0.03  # a share that may have several rows, or vary, and be overlooked
    guessed_children: int = 2
    kept_rows: float = 0.95  # the share of rows at which a cap stops growing
    min_signal_share: float = 0.4  # of what a cap of one row gives, at which it stops too
    cap_growth: float = 1.2  # between the caps that are tried
    stray_cap_chance: float = 0.01  # over its square, the chance that noise picks a statistic's cap


SETTINGS = Settings()
