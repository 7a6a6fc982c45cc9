"""The step between checking a call's options and reading its values."""

from fractions import Fraction

from hushtable.accounting import Accountant, Cost
from hushtable.accounting.cost import ROUNDING
from hushtable.errors import OptionError
from hushtable.privacy.noise import Noise

# Half of what the samplers accept, so that rounding a scale up cannot pass their limit.
MAX_SCALE = 2**39


def pay(cost: Cost, accountant: Accountant | None, label: str, insecure_seed: int | None) -> Noise:
    """Charge the accountant, and only then hand out the noise."""
    noise = Noise(insecure_seed)
    if accountant is not None:
        if not isinstance(accountant, Accountant):
            raise OptionError("accountant must be an ht.Accountant; for a file, Accountant.open it")
        accountant.charge(cost, label if insecure_seed is None else f"{label} (not private)")
    return noise


def spendable(epsilon: float) -> Fraction:
    """A hair under ε, which makes up for the rounding that an accountant forgives."""
    return Fraction(float(epsilon)) * (1 - 2 * Fraction(ROUNDING))


def check_scale(scale: Fraction | float) -> None:
    if scale > MAX_SCALE:
        raise OptionError("the noise would be too wide to draw exactly; spend more on this release")
