"""The budget and noise of a fit or a statistic. Each release is charged before it is drawn."""

import math
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction

import numpy as np

from hushtable.accounting import (
    Accountant,
    Cost,
    discrete_gaussian_threshold,
    discrete_laplace_threshold,
)
from hushtable.accounting.receipt import Mechanism, Step
from hushtable.base.arrays import Booleans, Floats, Integers
from hushtable.errors import BudgetExceeded, LimitError, OptionError
from hushtable.estimation.measurement import NoiseScale
from hushtable.privacy.noise import Exact, Noise

# Kept back, so that float rounding in a client's arithmetic can never pass the cap.
_MARGIN = 1e-9
# Of the budget, for the questions whose answers can refuse a file. It is charged first.
FIRST_STEP_SHARE = 0.049
# Half of the samplers' limit on a scale, which leaves room for rounding.
MAX_SCALE = 2**39
# As a standard deviation, which is √2 scales of Laplace noise.
_MAX_NOISE = 1.5 * MAX_SCALE
# Covers the rounding of one square root.
_ROUNDING = 1 + 2.0**-50


def check_scale(scale: Exact) -> None:
    """Refuse, before anything is charged, noise that the filter would refuse afterwards."""
    if scale > MAX_SCALE:
        raise OptionError("the noise would be too wide to draw exactly; spend more on this release")


class PrivacyFilter:
    """Costs are in ε when `is_pure`, and otherwise in ρ. Both add up, even if chosen adaptively."""

    def __init__(
        self,
        cost: Cost,
        insecure_seed: int | None,
        accountant: Accountant | None = None,
        label: str = "",
    ) -> None:
        if not isinstance(accountant, Accountant | None):
            raise OptionError("accountant must be an ht.Accountant, such as Accountant.open(path)")
        self.is_pure = cost.epsilon is not None
        self.steps: list[Step] = []
        self.budget = cost.rho if cost.epsilon is None else cost.epsilon
        self._cost, self._accountant, self._label = cost, accountant, label
        self._noise = Noise(insecure_seed)
        self._charged_share = 0.0
        self._charge_the_rest: Callable[[], None] | None = None
        self._spent = self._spent_delta = Fraction(0)

    def charge_first_step(self) -> None:
        """Nothing can be spent until the accountant has been charged for it."""
        if not self._charged_share:
            if self._accountant is not None:
                self._charge_the_rest = self._accountant.charge_in_two_steps(
                    self._cost, FIRST_STEP_SHARE, self._label
                )
            self._charged_share = FIRST_STEP_SHARE

    def charge_in_full(self) -> None:
        if self._charged_share < 1:
            if self._charge_the_rest is not None:
                self._charge_the_rest()
            elif self._accountant is not None:
                self._accountant.charge(self._cost, self._label)
            self._charged_share = 1.0

    @property
    def _left(self) -> Fraction:
        return Fraction(self.budget * self._charged_share * (1 - _MARGIN / 2)) - self._spent

    @property
    def _delta_left(self) -> Fraction:
        return Fraction(self._cost.threshold_delta * self._charged_share) - self._spent_delta

    @property
    def remaining(self) -> float:
        return max(0.0, float(self._left) - self.budget * _MARGIN / 2)

    @property
    def remaining_delta(self) -> float:
        return float(self._delta_left) * (1 - _MARGIN)

    def sensitivity(self, rows: int, tables: int) -> float:
        """Of several tables end to end. All of a person's rows may share one cell of each."""
        return rows * (tables if self.is_pure else math.sqrt(tables) * _ROUNDING)

    def noise_scale(self, cost: float, rows: int, tables: int) -> NoiseScale:
        return NoiseScale(self.sigma(self.sensitivity(rows, tables), cost), self.is_pure)

    def sigma(self, sensitivity: Exact, cost: float) -> float:
        return sensitivity * (math.sqrt(2) / cost if self.is_pure else 1 / math.sqrt(2 * cost))

    def _charge(self, step: Step, unit: int = 1) -> None:
        if not (0 < step.cost <= self._left and 0 <= step.delta <= self._delta_left):
            raise BudgetExceeded(f"{step.purpose} asks for more than the fit has left")
        if step.noise * unit > _MAX_NOISE:
            raise LimitError("the noise is too wide to draw: raise epsilon, or lower max_rows")
        self._spent += Fraction(step.cost)
        self._spent_delta += Fraction(step.delta)
        self.steps.append(step)

    def perturb(
        self,
        values: Integers,
        sensitivity: Exact,
        cost: float,
        purpose: str,
        delta: float = 0.0,
        unit: int = 1,
    ) -> Integers:
        """Noise on a vector. Its sensitivity is in L1 when `is_pure`, and otherwise in L2. The
        receipt shows the sensitivity and the noise in multiples of `unit`."""
        mechanism: Mechanism = "threshold" if delta else "laplace" if self.is_pure else "gaussian"
        sigma = self.sigma(sensitivity, cost)
        step = Step(purpose, mechanism, cost, float(sensitivity) / unit, sigma / unit, float(delta))
        self._charge(step, unit)
        add_noise = self._noise.laplace if self.is_pure else self._noise.gaussian
        return add_noise(values, sensitivity, cost)

    def release(
        self, tables: Sequence[Integers], rows: int, cost: float, purpose: str, delta: float = 0.0
    ) -> tuple[list[Floats], NoiseScale]:
        """Noise on tables of counts, in each of which a person has at most `rows`."""
        cost, sensitivity = float(cost), float(self.sensitivity(rows, len(tables)))
        noisy = self.perturb(np.concatenate(tables), sensitivity, cost, purpose, delta)
        ends = np.cumsum([len(table) for table in tables[:-1]], dtype=int)
        return np.split(noisy.astype(float), ends), self.noise_scale(cost, rows, len(tables))

    def release_frequent(
        self, tables: Sequence[Integers], floor: int, cost: float, delta: float, purpose: str
    ) -> tuple[list[tuple[Booleans, Floats]], NoiseScale]:
        """Which counts pass a noisy threshold, and their noisy values. A person is in one cell of
        each table. Cells under `floor` were left out, so δ pays for one that reaches it."""
        noisy, noise_scale = self.release(tables, 1, cost, purpose, delta)
        sigma = noise_scale.sigma * _ROUNDING
        if self.is_pure:
            threshold = discrete_laplace_threshold(sigma / math.sqrt(2), delta, len(tables), floor)
        else:
            threshold = discrete_gaussian_threshold(sigma, delta, len(tables), floor)
        return [(counts >= threshold, counts[counts >= threshold]) for counts in noisy], noise_scale

    def choose(
        self, groups: Iterable[Integers], sensitivity: Exact, cost: float, purpose: str
    ) -> list[int]:
        """A place in each list of scores. The most that one person moves a score of each list,
        added up over the lists, is within `sensitivity`, so all the choices cost as much as one."""
        cost, bound = float(cost), float(sensitivity)
        epsilon = cost if self.is_pure else math.sqrt(8 * cost) / _ROUNDING
        self._charge(Step(purpose, "exponential", cost, bound, 2 * bound / epsilon))
        return [self._noise.choose(scores, sensitivity, epsilon) for scores in groups]

    def respond(self, codes: Integers, size: int, cost: float) -> Integers:
        """Randomised response, where a person has one of the codes."""
        if not self.is_pure:
            raise RuntimeError("randomised response is charged in ε")
        # Each report is the exponential mechanism, with a score of 1 for the true code.
        self._charge(Step("answers", "exponential", cost, 1, 1 / cost))
        return self._noise.respond(codes, size, cost)
