"""What the search knows of each column from released counts, and what it may spend."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from hushtable.base.arrays import Codes, Floats
from hushtable.features.candidates import Density
from hushtable.features.derived.columns import numbers_of, unit_of
from hushtable.features.feature import Feature
from hushtable.features.formula import quoted
from hushtable.features.scale import Scale
from hushtable.privacy import Curator, RowCurator, Sample
from hushtable.search.settings import SETTINGS

_QUANTILES = 512


@dataclass(frozen=True, eq=False)
class Profile:
    """One column. The figures are for a column of numbers, in a formula's units."""

    feature: Feature
    counts: Floats  # of its codes

    @property
    def name(self) -> str:
        return self.feature.name

    @cached_property
    def operand(self) -> str:
        return quoted(self.name)

    @cached_property
    def scale(self) -> Scale:
        assert self.feature.codec.bins is not None
        return self.feature.codec.bins.scale

    @cached_property
    def density(self) -> Density:
        assert self.feature.codec.bins is not None
        return Density.of(self.feature.codec.bins, self.counts)

    @cached_property
    def has_numbers(self) -> bool:
        """And more than one."""
        return self.feature.codec.bins is not None and 0 < self.spread < math.inf

    @cached_property
    def present(self) -> float:
        return float(self.counts[: self.feature.codec.bin_count].sum() / self.counts.sum())

    @cached_property
    def values(self) -> Floats:
        """Each stands for equally many rows."""
        ticks = self.density.quantiles(_QUANTILES).clip(-1e100, 1e100)
        return numbers_of(self.scale, np.floor(ticks) if self.scale.step else ticks)

    @cached_property
    def middle(self) -> tuple[float, float]:
        """The ends of all but the outer 2% on each side."""
        return float(self.values[_QUANTILES // 50]), float(self.values[-_QUANTILES // 50])

    @cached_property
    def mean(self) -> float:
        return float(self.values.mean())

    @cached_property
    def spread(self) -> float:
        return float(np.abs(self.values - self.mean).mean())

    @cached_property
    def step(self) -> float:
        return self.scale.step / unit_of(self.scale)

    @cached_property
    def logs(self) -> tuple[float, float] | None:
        """The mean and the deviation of the logarithms of its sizes, if enough are not zero."""
        logs = np.sort(np.log(np.abs(self.values[self.values != 0])))
        # A stray piece beside zero has a vast logarithm.
        logs = logs.clip(*logs[[len(logs) // 25, -1 - len(logs) // 25]]) if len(logs) else logs
        is_amount = not self.scale.is_temporal and len(logs) > _QUANTILES / 8
        return (float(logs.mean()), float(logs.std())) if is_amount else None

    @cached_property
    def bits(self) -> float:
        """Its entropy. Full precision counts as a billionth of the spread."""
        if self.feature.codec.bins is None:
            shares, widths = self.counts / self.counts.sum(), np.ones(len(self.counts))
        else:
            shares, widths = self.density.shares, np.diff(self.density.edges)
            widths = widths if self.scale.step else (widths / (self.spread * 1e-9 or 1)).clip(1)
        return float(shares @ np.log2(widths / shares.clip(1e-12)))

    @cached_property
    def has_few_values(self) -> bool:
        return self.density.has_few_values(self.scale)


def merged_codes(counts: Floats, bins: int, groups: int) -> Codes:
    """Neighbouring bins in about equal groups, and the rarer labels as one."""
    before = np.cumsum(counts[:bins]) - counts[:bins] / 2
    ranks = np.argsort(np.argsort(-counts[bins:], kind="stable"))
    merged = np.r_[
        before / counts[:bins].sum() * groups if bins else [], groups + ranks.clip(0, groups)
    ]
    return np.unique(merged.astype(int), return_inverse=True)[1].astype(np.uint16)


@dataclass(eq=False)
class Search:
    curator: Curator  # of one row of each person
    budget: float  # the table's
    rows: float  # that the curator has
    profiles: dict[str, Profile]  # of the columns that are searched
    free: set[str]  # those that may be derived from others
    rng: np.random.Generator
    allowance: float  # in all
    spent: float = field(default=0.0, init=False)

    def share(self, shares: Sequence[float]) -> float:
        """As a cost."""
        return self.budget * shares[self.curator.is_pure]

    def spend(self, cost: float) -> float:
        """Set it aside, or less once the allowance runs low."""
        cost = min(cost, (self.allowance - self.spent) / 3)
        self.spent += cost
        return cost

    def cost_of(self, sigma: float, tables: int = 1) -> float:
        """That buys this noise on counts."""
        ratio = self.curator.noise_scale(1, tables).sigma / sigma
        return ratio if self.curator.is_pure else ratio**2

    def epsilon(self, cost: float) -> float:
        """Of a selection."""
        return cost if self.curator.is_pure else math.sqrt(8 * cost)

    def cost_of_epsilon(self, epsilon: float) -> float:
        return epsilon if self.curator.is_pure else epsilon**2 / 8

    @cached_property
    def sample_rows(self) -> float:
        sigma = self.curator.noise_scale(self.share(SETTINGS.count_shares)).sigma
        return min(self.rows, float(np.clip(SETTINGS.sample_signal * sigma, *SETTINGS.sample_rows)))

    @cached_property
    def sample(self) -> RowCurator:
        return self.whole_rows(self.profiles, self.sample_rows)

    def whole_rows(self, names: Collection[str], most: float | None = None) -> RowCurator:
        """Of these columns: about `most` rows, or all."""
        own = [self.profiles[name] for name in names]
        sample = None
        if most is not None:
            order = np.argsort([-profile.bits for profile in own], kind="stable")
            enough = np.searchsorted(np.cumsum([own[p].bits for p in order]), SETTINGS.hashed_bits)
            by, salt = tuple(order[: enough + 1].tolist()), int(self.rng.integers(2**63))
            sample = Sample(most / self.rows, by, salt)
        densities = {profile.name: profile.density for profile in own if profile.feature.codec.bins}
        return self.curator.whole_rows([profile.feature for profile in own], sample, densities)
