"""Arithmetic on a row's columns. A formula is parsed against a list of what it may hold, and is
never run as Python."""

import ast
import keyword
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from hushtable.base.arrays import Floats
from hushtable.errors import SchemaError
from hushtable.features import calendar

MAX_LENGTH = 4_000


def _test(compare: Any) -> Callable[[Floats, Floats], Floats]:
    return lambda a, b: np.where(np.isnan(a) | np.isnan(b), np.nan, compare(a, b))


_OPERATORS: dict[type, Any] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: lambda a, b: calendar.floor(a / b),
    ast.Mod: np.mod,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Lt: _test(np.less),
    ast.LtE: _test(np.less_equal),
    ast.Gt: _test(np.greater),
    ast.GtE: _test(np.greater_equal),
    ast.Eq: _test(np.equal),
    ast.NotEq: _test(np.not_equal),
}
# By name and number of arguments.
_FUNCTIONS: dict[tuple[str, int], Any] = {
    **{(name, 1): getattr(np, name) for name in ("abs", "sqrt", "exp", "log", "round")},
    **{
        (name, 1): getattr(calendar, name)
        for name in ("floor", "year", "month", "day", "weekday", "hour", "minute")
    },
    ("round", 2): lambda value, places: np.round(value * 10**places) / 10**places,
    ("min", 2): np.minimum,
    ("max", 2): np.maximum,
    ("age", 2): calendar.age,
    ("date", 3): calendar.date,
}

# A column's name, a number, or a function of the last so many values.
_Step = str | float | tuple[Any, int]


@dataclass(frozen=True)
class Formula:
    steps: tuple[_Step, ...]  # each after its arguments

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(step for step in self.steps if isinstance(step, str)))

    def evaluate(self, numbers: Callable[[str], Floats]) -> Floats:
        """NaN where a cell is missing or there is no finite result."""
        stack: list[Any] = []
        # A warning would tell of the values.
        with np.errstate(all="ignore"):
            for step in self.steps:
                if isinstance(step, tuple):
                    function, count = step
                    stack[-count:] = [function(*stack[-count:])]
                else:
                    stack.append(numbers(step) if isinstance(step, str) else np.float64(step))
        return np.where(np.isfinite(stack[0]), stack[0], np.nan)


@lru_cache(4096)
def parse(text: str) -> Formula:
    if len(text) > MAX_LENGTH:
        raise SchemaError(f"a formula may have at most {MAX_LENGTH:,} characters")
    try:
        with warnings.catch_warnings(action="ignore"):
            pending = [ast.parse(text.strip(), mode="eval").body]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise SchemaError(
            f"{text!r} is not a formula such as 'price * count': put a name that has spaces or "
            "signs in quotes"
        ) from None
    steps = []
    while pending:
        step, arguments = _step(pending.pop(), text.strip())
        steps.append(step)
        pending += arguments
    formula = Formula(tuple(reversed(steps)))
    if not formula.columns:
        raise SchemaError(f"the formula {text!r} names no column")
    return formula


def _step(node: ast.expr, text: str) -> tuple[_Step, list[ast.expr]]:
    match node:
        case ast.Name():
            # Python folds some letters in its names, such as µ, so take the name as written.
            return ast.get_source_segment(text, node) or node.id, []
        case ast.Constant(str() as name):
            return name, []
        case ast.Constant(int() | float() as number) if number < 1e300:
            return float(number), []
        case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if (
            type(op) in _OPERATORS
        ):
            return (_OPERATORS[type(op)], 2), [left, right]
        case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
            return (_OPERATORS[type(sign)], 1), [operand]
        case ast.Call(ast.Name(name), arguments, []) if (name, len(arguments)) in _FUNCTIONS:
            return (_FUNCTIONS[name, len(arguments)], len(arguments)), arguments
    raise SchemaError(
        f"a formula cannot hold {ast.get_source_segment(text, node)!r}: use columns, numbers, "
        f"+ - * / // % **, one comparison, and {', '.join(dict.fromkeys(n for n, _ in _FUNCTIONS))}"
    )


def quoted(name: str) -> str:
    """A column as a formula names it."""
    return name if name.isidentifier() and not keyword.iskeyword(name) else repr(name)
