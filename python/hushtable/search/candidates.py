"""Lists the formulas that released counts leave possible, the likeliest first."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain, combinations, permutations, product

import numpy as np

from hushtable.features import calendar
from hushtable.features.candidates import Arithmetic
from hushtable.search.context import Profile
from hushtable.search.settings import SETTINGS

# How many of each unit of time make a day.
_PER_DAY = (1.0, 24.0, 1_440.0, 86_400.0, 1 / 7, 1 / 30, 1 / 30.4375, 1 / 365, 1 / 365.25)
_PARTS = {"year": (1_000, 2_999), "month": (1, 12), "day": (1, 31), "weekday": (0, 7)}
_CLOCK_PARTS = {"hour": (0, 23), "minute": (0, 59)}
_ZONE_HOURS = range(-11, 13)
# How far released counts may be off: a mean, in spreads; a spread, as a factor.
_MEAN_ERROR, _SPREAD_ERROR = 0.5, 1.6


def formulas(profiles: Sequence[Profile]) -> Iterator[Arithmetic]:
    """Related columns tend to lie side by side, so nearer ones come first."""
    amounts = [own for own in profiles if not own.scale.is_temporal]
    moments = [own for own in profiles if own.scale.is_temporal][: SETTINGS.max_dates]
    yield from _with_moments(moments, amounts)
    for span in range(1, len(amounts)):
        for start in range(len(amounts) - span):
            first, *between, last = amounts[start : start + span + 1]
            yield from chain(_pair(first, last), _pair(last, first), _product(last, [(first, 1)]))
            # With as many digits, either column gives the other.
            if abs(first.bits - last.bits) > 0.5:
                yield from _product(first, [(last, 1)])
            for middle in between:
                yield from chain(_sums((first, middle, last)), _products((first, middle, last)))
            if 3 <= span <= SETTINGS.max_terms:
                yield from _sums((first, *between, last))
        # A total may stand far from its parts.
        for start in range(len(amounts) - span) if 2 <= span < SETTINGS.max_terms else ():
            parts = amounts[start : start + span + 1]
            totals = (own for own in amounts if own not in parts)
            yield from (
                _sum(own, parts) for own in totals if _balances(own, parts, [1] * len(parts))
            )
    for size in (4, 5, 6):
        for some in combinations(amounts * (len(amounts) <= SETTINGS.all_sums), size):
            yield from _sums(some)


def _sum(target: Profile, parts: Sequence[Profile], signs: Sequence[float] = ()) -> Arithmetic:
    terms = zip((own.operand for own in parts), signs or [1.0] * len(parts), strict=True)
    return Arithmetic(target.name, tuple(sorted(terms, key=lambda term: term[1] < 0)))


def _balances(target: Profile, parts: Sequence[Profile], signs: Sequence[float]) -> bool:
    """Whether the means add up, and no column varies more than all the others can make up for."""
    mean = sum(own.mean * sign for own, sign in zip(parts, signs, strict=True))
    spreads = [target.spread, *(own.spread for own in parts)]
    is_level = abs(target.mean - mean) <= _MEAN_ERROR * max(spreads)
    return is_level and max(spreads) <= _SPREAD_ERROR * (sum(spreads) - max(spreads))


def _sums(columns: Sequence[Profile]) -> Iterator[Arithmetic]:
    """One column as the sum of the others, of which one may be taken off. It is solved for the
    column that varies most, since the others would be lost as small differences of large values."""
    total = max(columns, key=lambda own: abs(own.mean))
    others = [own for own in columns if own is not total]
    for minus in (None, *others):
        signs = [-1.0 if own is minus else 1.0 for own in others]
        if not _balances(total, others, signs):
            continue
        relation = {total: -1.0, **dict(zip(others, signs, strict=True))}
        finest = min(own.step for own in columns)
        target = max(
            (own for own in columns if own.step <= finest),
            key=lambda own: own.spread * (_SPREAD_ERROR if own is total else 1),
        )
        rest = [own for own in columns if own is not target]
        yield _sum(target, rest, [-relation[own] * relation[target] for own in rest])


def _pair(target: Profile, source: Profile) -> Iterator[Arithmetic]:
    """A copy, perhaps shifted or mirrored."""
    if max(target.values[0], source.values[0]) <= min(target.values[-1], source.values[-1]):
        yield _sum(target, [source])
    if abs(math.log(target.spread / source.spread)) < math.log(_SPREAD_ERROR) / 2:
        for sign in (1.0, -1.0):
            shift = rounded(target.mean - sign * source.mean, target.step or target.spread / 100)
            if abs(shift) > target.spread * _MEAN_ERROR / 5:
                yield _sum(target, [source], [sign])._replace(constant=shift)


def _products(columns: Sequence[Profile]) -> Iterator[Arithmetic]:
    """Solved for the column with the most digits, from which rounding takes least."""
    target = max(columns, key=lambda own: own.bits)
    a, b = (own for own in columns if own is not target)
    yield from _product(target, [(a, 1), (b, 1)])
    for (first, second), power in product(((a, b), (b, a)), (-1, -2, 2)):
        yield from _product(target, [(first, 1), (second, power)])
    for result, amount, rate in permutations(columns):
        is_alike = abs(math.log(result.spread / amount.spread)) < math.log(_SPREAD_ERROR)
        for factor in (
            rate_factors(rate)
            if is_alike and result.bits > max(rate.bits, SETTINGS.grouping_bits)
            else ()
        ):
            yield Arithmetic(result.name, ((amount.operand, 1.0), (factor, 1.0)), 1.0, True)


def rate_factors(rate: Profile) -> list[str]:
    """What a discount or a tax rate multiplies by."""
    if rate.values[0] < 0 or rate.values[-1] > 100:
        return []
    share = rate.operand if rate.values[-1] <= 1 else f"{rate.operand} / 100"
    return [f"(1 - {share})", f"(1 + {share})"]


def _product(target: Profile, factors: Sequence[tuple[Profile, int]]) -> Iterator[Arithmetic]:
    """Means of logarithms add up however the columns are related, which gives the constant."""
    if target.logs is None or target.has_few_values:
        return
    mean, deviations = target.logs[0], [target.logs[1]]
    for own, power in factors:
        if own.logs is None:
            return
        mean -= power * own.logs[0]
        deviations.append(abs(power) * own.logs[1])
    if max(deviations) > _SPREAD_ERROR * (sum(deviations) - max(deviations)) or abs(mean) > 200:
        return
    terms = tuple((powered(own.operand, power), 1.0) for own, power in factors)
    decade = round(mean / math.log(10))
    off = abs(mean - decade * math.log(10))
    if off < math.log(_SPREAD_ERROR) and (decade or len(factors) > 1):
        yield Arithmetic(target.name, terms, 10.0**decade, is_product=True)
    # A lone factor, such as a rate of tax, is common and cheap to try at several sizes.
    sizes = np.exp(mean + (np.linspace(-0.14, 0.14, 11) if len(factors) == 1 else np.zeros(1)))
    digit_counts = (1, 3) if len(factors) == 1 else (3,)
    constants = {float(f"{own:.{digits}g}") for own in sizes for digits in digit_counts}
    for constant in sorted(constants - {1.0}) if off > 0.03 or len(factors) == 1 else ():
        yield Arithmetic(target.name, terms, constant, is_product=True)


def powered(operand: str, power: int) -> str:
    return ("1 / " if power < 0 else "") + operand + (" ** 2" if abs(power) == 2 else "")


def rounded(value: float, step: float) -> float:
    return float(f"{round(value / step) * step:.12g}")


def _with_moments(moments: Sequence[Profile], amounts: Sequence[Profile]) -> Iterator[Arithmetic]:
    pairs = [(a, b) for a, b in permutations(moments, 2) if a.scale.zone == b.scale.zone]
    for target, source in pairs:
        if target.scale.kind == source.scale.kind:
            yield from _shifts(target, source)
        elif source.scale.is_date:
            yield Arithmetic(target.name, ((f"{source.operand} % 1", 1.0),))
    for target, source in product(amounts, moments):
        yield from _parts(target, source)
    alike = [(a, b) for a, b in pairs if a.scale.kind == b.scale.kind]
    for amount, (later, earlier) in product(amounts, alike):
        yield from _durations(amount, later, earlier)


def _shifts(target: Profile, source: Profile) -> Iterator[Arithmetic]:
    if target.step > source.step and target.step == 1:
        yield _sum(target, [source])._replace(is_floored=True)
    if target.spread > source.spread / _SPREAD_ERROR:
        yield _sum(target, [source])
        shift = rounded(target.mean - source.mean, 1)
        if target.scale.is_date and abs(shift) > target.spread * _MEAN_ERROR / 5:
            yield _sum(target, [source])._replace(constant=shift)


def _parts(target: Profile, source: Profile) -> Iterator[Arithmetic]:
    """The year, month and so on of a date, and an age on some fixed day."""
    if target.step < 1:
        return
    low, high = target.middle
    parts = {
        **(_PARTS if source.scale.is_date else {}),
        **(_CLOCK_PARTS if source.step < 1 else {}),
    }
    for part, (least, most) in parts.items():
        if least <= low and high <= most:
            operand = f"{part}({source.operand})"
            yield Arithmetic(target.name, ((operand, 1.0),))
            if part == "weekday":
                yield Arithmetic(target.name, ((operand, 1.0),), 1.0)
            elif source.scale.zone and source.step < 1 and part in ("day", "hour"):
                # The other columns may be in local time.
                shifts = (
                    f"{'+' if own > 0 else '-'} {abs(own)} / 24" for own in _ZONE_HOURS if own
                )
                operands = (f"{part}({source.operand} {shift})" for shift in shifts)
                yield from (Arithmetic(target.name, ((own, 1.0),)) for own in operands)
    years = source.spread / 365.25
    if source.scale.is_date and abs(math.log(target.spread / years)) < math.log(_SPREAD_ERROR):
        year = round(target.mean + float(calendar.year(source.values).mean()))
        for own in (year - 1, year, year + 1):
            yield Arithmetic(target.name, ((f"year({source.operand})", -1.0),), own)
        for near in target.mean + source.mean / 365.25 + np.linspace(-0.5, 1.5, 21):
            yield Arithmetic(
                target.name, ((source.operand, -1 / 365.25),), round(near, 1), False, True
            )


def _durations(amount: Profile, later: Profile, earlier: Profile) -> Iterator[Arithmetic]:
    """In any unit in which the amount could be the time between two dates."""
    spreads, gap = later.spread + earlier.spread, later.mean - earlier.mean
    for per_day in _PER_DAY:
        is_level = abs(amount.mean / per_day - gap) <= _MEAN_ERROR * spreads + 1 / per_day
        if not is_level or not later.step / 8 < amount.spread / per_day < _SPREAD_ERROR * spreads:
            continue
        if amount.step / per_day <= later.step * 1.001 and later.step <= earlier.step:
            terms = (earlier.operand, 1.0), (amount.operand, 1 / per_day)
            yield Arithmetic(later.name, terms)
            continue
        between = Arithmetic(amount.name, ((f"({later.operand} - {earlier.operand})", per_day),))
        yield between
        if amount.step == 1:
            yield between._replace(is_floored=True)
            if per_day == 1:
                days = (f"floor({later.operand})", 1.0), (f"floor({earlier.operand})", -1.0)
                yield Arithmetic(amount.name, days)
            elif per_day == _PER_DAY[-1]:
                years = (f"year({later.operand})", 1.0), (f"year({earlier.operand})", -1.0)
                yield Arithmetic(amount.name, years)


def refinements(
    formula: Arithmetic, target: Profile, others: Sequence[Profile]
) -> Iterator[Arithmetic]:
    """With another constant, one more term, or one more factor."""
    size = abs(formula.constant) if formula.is_product else target.spread
    if formula.constant:
        least = 0 if formula.is_product else target.step / (1_000 if formula.is_floored else 1.001)
        for step in 10.0 ** (math.floor(math.log10(size)) - np.arange(6)):
            if step >= least:
                near = (rounded(formula.constant + own * step, step) for own in range(-40, 41))
                yield from (formula._replace(constant=own) for own in near)
    if formula.is_floored or len(formula.terms) >= SETTINGS.max_terms:
        return
    others = [own for own in others if not own.scale.is_temporal]
    if target.scale.is_temporal:
        for other, per_day, sign in product(others, _PER_DAY, (1.0, -1.0)):
            yield formula._replace(
                terms=(*formula.terms, (other.operand, sign / per_day)), constant=0.0
            )
        return
    whole = f"({text_of(formula)})"
    as_sum = Arithmetic(target.name, ((whole[1:-1], 1.0),)) if formula.is_product else formula
    as_product = (
        formula if formula.is_product else Arithmetic(target.name, ((whole, 1.0),), 1, True)
    )
    for other in others:
        for sign in (1.0, -1.0):
            yield as_sum._replace(terms=(*as_sum.terms, (other.operand, sign)))
        for factor in (other.operand, powered(other.operand, -1), *rate_factors(other)):
            yield as_product._replace(terms=(*as_product.terms, (factor, 1.0)))


def text_of(formula: Arithmetic) -> str:
    """As `Computed` takes it."""
    constant = [_number(formula.constant)]
    if formula.is_product:
        factors = [*constant * (formula.constant != 1), *(own for own, _ in formula.terms)]
        return " * ".join(factors).replace(" * 1 / ", " / ")
    terms = [
        ("- " if coefficient < 0 else "+ ") + operand + _times(abs(coefficient))
        for operand, coefficient in formula.terms
    ]
    if formula.constant and formula.terms[0][1] < 0:
        terms.insert(0, f"+ {constant[0]}")
    elif formula.constant:
        terms.append(f"{'-' if formula.constant < 0 else '+'} {_number(abs(formula.constant))}")
    text = " ".join(terms).removeprefix("+ ")
    return f"floor({text})" if formula.is_floored else text


def _number(value: float) -> str:
    return f"{value:.12g}"


def _times(coefficient: float) -> str:
    if coefficient == 1:
        return ""
    return f" * {_number(coefficient)}" if coefficient > 1 else f" / {_number(1 / coefficient)}"
