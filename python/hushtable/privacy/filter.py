"""A fit's budget and noise. Each release is charged here before its noise is drawn."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction

import numpy as np

from hushtable.accounting import Accountant, Cost, discrete_gaussian_threshold
from hushtable.accounting.receipt import Mechanism, Step
from hushtable.base.arrays import Booleans, Floats, Integers
from hushtable.errors import BudgetExceeded, LimitError
from hushtable.estimation.measurement import NoiseScale
from hushtable.privacy.noise import Noise

# Kept back, so that float rounding in a client's arithmetic can never pass the cap.
_MARGIN = 1e-9
# Of the budget, for the questions whose answers can refuse a file. It is charged first.
FIRST_STEP_SHARE = 0.049
# The samplers' limit on a scale, with room for rounding.
_MAX_NOISE = 2.0**39
# Covers the rounding of one square root.
_ROUNDING = 1 + 2.0**-50


class PrivacyFilter:
    """Costs are in ε when `is_pure`, and otherwise in ρ. Both add up, even if chosen adaptively."""

    def __init__(
        self,
        cost: Cost,
        insecure_seed: int | None,
        accountant: Accountant | None = None,
        label: str = "",
    ) -> None:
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
        scale = math.sqrt(2) / cost if self.is_pure else 1 / math.sqrt(2 * cost)
        return NoiseScale(self.sensitivity(rows, tables) * scale, self.is_pure)

    def _charge(self, step: Step) -> None:
        if not (0 < step.cost <= self._left and 0 <= step.delta <= self._delta_left):
            raise BudgetExceeded(f"{step.purpose} asks for more than the fit has left")
        if step.noise > _MAX_NOISE:
            raise LimitError("the noise is too wide to draw: raise epsilon, or lower max_rows")
        self._spent += Fraction(step.cost)
        self._spent_delta += Fraction(step.delta)
        self.steps.append(step)

    def release(
        self, tables: Sequence[Integers], rows: int, cost: float, purpose: str, delta: float = 0.0
    ) -> tuple[list[Floats], NoiseScale]:
        """Noise on tables of counts, in each of which a person has at most `rows`."""
        cost, sensitivity = float(cost), float(self.sensitivity(rows, len(tables)))
        noise_scale = self.noise_scale(cost, rows, len(tables))
        mechanism: Mechanism = "laplace" if self.is_pure else "threshold" if delta else "gaussian"
        self._charge(Step(purpose, mechanism, cost, sensitivity, noise_scale.sigma, float(delta)))
        add_noise = self._noise.laplace if self.is_pure else self._noise.gaussian
        noisy = add_noise(np.concatenate(tables), sensitivity, cost).astype(float)
        return np.split(
            noisy, np.cumsum([len(table) for table in tables[:-1]], dtype=int)
        ), noise_scale

    def release_frequent(
        self, tables: Sequence[Integers], floor: int, cost: float, delta: float, purpose: str
    ) -> tuple[list[tuple[Booleans, Floats]], NoiseScale]:
        """Which counts pass a noisy threshold, and their noisy values. A person is in one cell of
        each table. Cells under `floor` were left out, so δ pays for one that reaches it."""
        noisy, noise_scale = self.release(tables, 1, cost, purpose, delta)
        threshold = discrete_gaussian_threshold(
            noise_scale.sigma * _ROUNDING, delta, len(tables), floor
        )
        return [(counts >= threshold, counts[counts >= threshold]) for counts in noisy], noise_scale

    def choose(self, scores: Integers, sensitivity: int, cost: float, purpose: str) -> int:
        cost = float(cost)
        epsilon = cost if self.is_pure else math.sqrt(8 * cost) / _ROUNDING
        self._charge(Step(purpose, "exponential", cost, sensitivity, 2 * sensitivity / epsilon))
        return self._noise.choose(scores, sensitivity, epsilon)
