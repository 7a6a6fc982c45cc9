"""Rules that every synthetic row obeys. A new kind is one module, and one name in `Rule`."""

from collections.abc import Iterator, Sequence
from typing import Any, get_args

from hushtable.schema.rules.base import BaseRule, Constraint
from hushtable.schema.rules.computed import Computed, Near
from hushtable.schema.rules.fixed_by import FixedBy
from hushtable.schema.rules.forbidden import Forbidden
from hushtable.schema.rules.ordered import Ordered
from hushtable.schema.rules.patterns import Cycle, OneOf, PerLabel

__all__ = [
    "Computed",
    "Constraint",
    "Cycle",
    "FixedBy",
    "Forbidden",
    "Near",
    "OneOf",
    "Ordered",
    "PerLabel",
    "Rule",
    "by_kind",
]

# A kind's constraints may build on those of the kinds before it.
Rule = Forbidden | Ordered | FixedBy | Computed | Near | PerLabel | OneOf | Cycle


def by_kind(rules: Sequence[Rule]) -> Iterator[tuple[type[BaseRule], list[Any]]]:
    for kind in get_args(Rule):
        yield kind, [rule for rule in rules if isinstance(rule, kind)]
