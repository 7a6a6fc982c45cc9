"""What one release is charged."""

from dataclasses import dataclass

from hushtable.accounting.zcdp import zcdp_rho
from hushtable.base.options import positive, probability

DEFAULT_DELTA = 1e-9

# The part of δ that pays for label thresholds. The rest pays for converting ρ to ε.
THRESHOLD_SHARE = 0.1

# Ten charges of 0.1 add up to a hair above 1 in binary. A total may pass its cap by this share.
ROUNDING = 2.0**-50


@dataclass(frozen=True, kw_only=True)
class Cost:
    """What a release is charged: it is ρ-zCDP, and ε-DP too unless `epsilon` is None.

    Args:
        rho: Its ρ in zero-concentrated differential privacy.
        epsilon: Its ε, if it is pure.
        threshold_delta: The chance that a label held by one person passes a threshold. The
            guarantees hold outside that event.
        request: The (ε, δ) that the caller named, for display.

    Example:
        >>> from hushtable.accounting import Cost
        >>> print(Cost(rho=0.02))
        ρ=0.02
    """

    rho: float
    epsilon: float | None = None
    threshold_delta: float = 0.0
    request: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        # Plain floats, since SQLite would store a NumPy scalar as bytes.
        vars(self).update(
            rho=positive("rho", self.rho, or_zero=True),
            threshold_delta=probability("threshold_delta", self.threshold_delta, or_zero=True),
        )
        if self.epsilon is not None:
            vars(self).update(epsilon=positive("epsilon", self.epsilon, or_zero=True))
        if self.request is not None:
            check_budget(*self.request)
            vars(self).update(request=tuple(map(float, self.request)))

    @classmethod
    def pure(cls, epsilon: float, delta: float = 0.0) -> "Cost":
        """The cost of any ε-DP release.

        Args:
            epsilon: The release's ε.
            delta: Lets it find labels by threshold, with a tenth of this δ.

        Example:
            >>> from hushtable.accounting import Cost
            >>> Cost.pure(0.5).rho
            0.125
        """
        check_budget(epsilon, delta)
        return cls(
            rho=float(epsilon) * float(epsilon) / 2,
            epsilon=epsilon,
            threshold_delta=split_delta(delta)[0],
            request=(epsilon, delta) if delta else None,
        )

    @classmethod
    def selection(cls, epsilon: float) -> "Cost":
        """The exponential mechanism, whose bounded range makes its ρ a quarter of the usual.

        Args:
            epsilon: The selection's ε.

        Example:
            >>> from hushtable.accounting import Cost
            >>> Cost.selection(1).rho
            0.125
        """
        return cls(rho=cls.pure(epsilon).rho / 4, epsilon=epsilon)

    def part(self, share: float) -> "Cost":
        """What a fit with this cost has spent after a share of its budget, in ρ or in ε.

        Args:
            share: Between 0 and 1.

        Example:
            >>> from hushtable.accounting import Cost
            >>> Cost.pure(1).part(0.25).epsilon
            0.25
        """
        probability("share", share)
        return Cost(
            rho=self.rho * share if self.epsilon is None else (self.epsilon * share) ** 2 / 2,
            epsilon=None if self.epsilon is None else self.epsilon * share,
            threshold_delta=self.threshold_delta * share,
        )

    def __str__(self) -> str:
        if self.request is not None:
            asked = "ε={:g}, δ={:g}".format(*self.request)
            return asked if self.epsilon is not None else f"{asked} (ρ={self.rho:.4g})"
        text = f"ρ={self.rho:.4g}" if self.epsilon is None else f"ε={self.epsilon:g}"
        return f"{text}, threshold δ={self.threshold_delta:.3g}" if self.threshold_delta else text


def check_budget(epsilon: float, delta: float) -> None:
    """Refuse anything but a finite ε above 0 and a δ from 0 up to, but not including, 1.

    Args:
        epsilon: The ε to check.
        delta: The δ to check.

    Example:
        >>> ht.accounting.check_budget(1, 1e-9)
    """
    positive("epsilon", epsilon)
    probability("delta", delta, or_zero=True)


def split_delta(delta: float) -> tuple[float, float]:
    """The δ for label thresholds, and the δ at which ρ converts to ε."""
    threshold_delta = float(delta) * THRESHOLD_SHARE
    return threshold_delta, float(delta) - threshold_delta


def fit_cost(epsilon: float, delta: float) -> Cost:
    """What one fit may spend and be (ε, δ)-DP.

    Args:
        epsilon: The fit's ε.
        delta: The fit's δ.

    Example:
        >>> round(ht.accounting.fit_cost(1, 1e-9).rho, 3)
        0.015
    """
    check_budget(epsilon, delta)
    if delta == 0:
        return Cost.pure(epsilon)
    threshold_delta, conversion_delta = split_delta(delta)
    rho = zcdp_rho(epsilon, conversion_delta)
    return Cost(rho=rho, threshold_delta=threshold_delta, request=(epsilon, delta))
