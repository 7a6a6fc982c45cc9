"""Finds the cycles in which a column has a pattern that its bins miss, or a link to another."""

import math
from collections.abc import Collection

import numpy as np

from hushtable.features.candidates import SHARE_UNIT, PhaseTest
from hushtable.features.derived import Phase
from hushtable.features.derived.columns import Columns
from hushtable.features.derived.phases import CycleName, cycle_of
from hushtable.search.context import Profile, Search, merged_codes
from hushtable.search.settings import SETTINGS

_DISTANCES = dict(SETTINGS.cycle_distances)
_LINKED: tuple[CycleName, ...] = ("hour", "weekday", "month")


def find_cycles(search: Search, names: Collection[str]) -> dict[Phase, float]:
    """Each phase that matters, with the share of the rows that it moves."""
    profiles = [search.profiles[name] for name in names if search.profiles[name].has_numbers]
    # The calendar comes first, in case there are too many.
    cycles: list[CycleName] = [*_LINKED, "day", "round"]
    pairs = [(own, cycle) for cycle in cycles for own in profiles if _spans(own, cycle)]
    tests = [_test(search, *pair) for pair in pairs[: SETTINGS.max_cycle_tests]]
    if not (tests := [test for test in tests if test is not None]):
        return {}
    rows, least = search.sample_rows, min(_DISTANCES[test.phase.cycle] for test in tests)
    enough = search.cost_of(least * rows / SETTINGS.cycle_z, len(tests))
    cost = min(search.share(SETTINGS.cycle_shares), enough)
    if search.curator.noise_scale(cost, len(tests)).threshold(SETTINGS.cycle_z) > rows * 0.7:
        return {}
    distances, noise = search.sample.phase_distances(tests, search.spend(cost))
    found = {
        test.phase: distance / rows
        for test, distance in zip(tests, distances, strict=True)
        if distance > noise.threshold(SETTINGS.cycle_z)
        and distance
        > _DISTANCES[test.phase.cycle] * rows * search.profiles[test.phase.column].present
    }
    # Where hours matter they differ by weekday, even if each weekday has as many rows.
    daily = {Phase(phase.column, "weekday") for phase in found if phase.cycle == "hour"}
    return {test.phase: 0.0 for test in tests if test.phase in daily} | found


def _spans(profile: Profile, name: CycleName) -> bool:
    cycle, (low, high) = cycle_of(name, profile.scale), profile.density.quantiles(10)[[0, -1]]
    return cycle is not None and high - low >= SETTINGS.least_periods * cycle.length


def _test(search: Search, profile: Profile, name: CycleName) -> PhaseTest | None:
    """Against the phases of values that are drawn from the column's own bins."""
    codec, phase, rows = profile.feature.codec, Phase(profile.name, name), search.sample_rows
    cycle, count = cycle_of(name, profile.scale), SETTINGS.sample_rows[0]
    assert cycle is not None
    codes = np.repeat(
        np.arange(codec.size), search.rng.multinomial(count, profile.counts / profile.counts.sum())
    )
    drawn = codec.drawn(codes.astype(np.uint16), int(search.rng.integers(2**62)))
    phases = phase.phases(Columns({profile.name: codec}, {profile.name: drawn}))
    counts = np.bincount(phases + 1, minlength=len(cycle.labels) + 1)[1:]
    if counts.sum() < count * SETTINGS.least_movable * profile.present or not counts.any():
        return None
    others = [own for own in search.profiles.values() if own is not profile and name in _LINKED]
    merges = [
        (own.name, merged_codes(own.counts, own.feature.codec.bin_count, SETTINGS.partner_codes))
        for own in others[: SETTINGS.max_partners]
    ]
    shares = counts / counts.sum()
    # Both sides are samples, and a cell is off by √(2/π) of a deviation on average.
    chance = np.sqrt(shares * rows * counts.sum() / count / (2 * math.pi)).sum()
    cells = [1, *(int(merge.max()) + 1 for _, merge in merges)]
    allowances = [round(chance * (own + rows / count) ** 0.5 + rows**0.5 / 2) for own in cells]
    return PhaseTest(phase, (shares * SHARE_UNIT).astype(np.int64), [None, *merges], allowances)
