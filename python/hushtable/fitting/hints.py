"""Tells a method what the schema's rules imply, so that few sampled rows need drawing again."""

import numpy as np

from hushtable.curator import Curator
from hushtable.encoding.bins import Bins
from hushtable.encoding.selection import Selection
from hushtable.measurement import Measurement
from hushtable.methods import Task
from hushtable.schema import Categorical, Column, Datetime, Forbidden, Ordered, Real, Rule
from hushtable.schema.rules import check_ordered

_MOST_CELLS = 100_000
_MOST_SHARE = 0.2


def add_hints(curator: Curator, task: Task, rules: tuple[Rule, ...], notes: list[str]) -> None:
    """Counts that a rule makes zero are known for free. Pairs that rules tie are measured."""
    sigma = curator.spread(task.cost, 3 * len(task.sizes)).sigma / 5
    pairs = []
    for rule in rules:
        columns = task.indices(rule.columns, "a rule")
        if isinstance(rule, Forbidden):
            zeros = _forbidden(task, columns, rule, sigma, notes)
        else:
            zeros = _unordered(task, columns, rule, sigma) if isinstance(rule, Ordered) else None
            pairs += [columns] * (task.cells(columns) <= _MOST_CELLS)
        if zeros is not None and task.cells(columns) <= _MOST_CELLS:
            task.hints.append(zeros)
    if pairs:
        cost = task.cost * min(len(pairs) / (2 * len(task.sizes)), _MOST_SHARE)
        task.hints += task.record(curator.measure(pairs, cost))
        task.cost -= cost


def _forbidden(
    task: Task, columns: tuple[int, ...], rule: Forbidden, sigma: float, notes: list[str]
) -> Measurement | None:
    chances = [
        Selection.of(task.codecs[c], on).chances
        for c, on in zip(columns, rule.when.values(), strict=True)
    ]
    for name, own in zip(rule.columns, chances, strict=True):
        if not own.any():
            notes.append(
                f"A rule's condition on {name!r} matches nothing in the model: check its spelling."
            )
    merges = tuple((own < 1 - 1e-9).astype(np.uint16) for own in chances)
    if any(merge.all() for merge in merges) or len(merges) > 12:
        return None
    # The first cell is the one in which every condition is met.
    sigmas = np.full(2 ** sum(bool(merge.any()) for merge in merges), np.inf)
    sigmas[0] = sigma
    return Measurement.of(columns, np.zeros(len(sigmas)), sigmas, merges)


def _kind(bins: Bins | None) -> Column:
    return Categorical() if bins is None else Datetime() if bins.scale.is_date else Real()


def _unordered(
    task: Task, columns: tuple[int, ...], rule: Ordered, sigma: float
) -> Measurement | None:
    codecs = [task.codecs[column] for column in columns]
    if any(codec.size == codec.missing for codec in codecs):
        return None
    first, second = (codec.bins for codec in codecs)
    check_ordered(rule, map(_kind, (first, second)))
    assert first and second
    if first.scale.zone != second.scale.zone:
        return None  # their clocks differ, so bins cannot be compared
    sigmas = np.full([codec.size for codec in codecs], np.inf)
    lows, ends = first.scale.values(first.borders[:-1]), second.scale.values(second.borders[1:])
    sigmas[: len(first), : len(second)][np.greater_equal.outer(lows, ends)] = sigma
    return Measurement.of(columns, np.zeros(sigmas.size), sigmas.ravel())
