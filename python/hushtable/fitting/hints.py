"""Tells a method what the schema's rules imply, so that few sampled rows need drawing again."""

import numpy as np

from hushtable.base.arrays import Booleans, Marginal
from hushtable.estimation.measurement import Measurement
from hushtable.features.bins import Bins
from hushtable.features.selection import Selection, told_apart
from hushtable.methods import Task
from hushtable.privacy import Curator
from hushtable.schema import Categorical, Column, Datetime, Forbidden, Ordered, Real, Rule
from hushtable.schema.rules import check_ordered

_MOST_CELLS = 100_000
_MOST_COLUMNS = 12
_MOST_SHARE = 0.2


def add_hints(curator: Curator, task: Task, rules: tuple[Rule, ...], notes: list[str]) -> None:
    """Counts that a rule makes zero are known for free. Pairs that rules tie are measured."""
    sigma = curator.noise_scale(task.cost, 3 * len(task.sizes)).sigma / 5
    pairs = []
    forbidden: dict[Marginal, list[list[Booleans]]] = {}
    for rule in rules:
        columns = task.indices(rule.columns, "a rule")
        is_small = task.cells(columns) <= _MOST_CELLS
        if isinstance(rule, Forbidden):
            masks = _covered(task, columns, rule, notes)
            if is_small and len(masks) <= _MOST_COLUMNS and all(m.any() for m in masks.values()):
                forbidden.setdefault(tuple(masks), []).append(list(masks.values()))
        else:
            pairs += [columns] * is_small
            if isinstance(rule, Ordered) and (zeros := _unordered(task, columns, rule, sigma)):
                task.hints.append(zeros)
    task.hints += [_zeros(columns, own, sigma) for columns, own in forbidden.items()]
    if pairs:
        cost = task.cost * min(len(pairs) / (2 * len(task.sizes)), _MOST_SHARE)
        task.hints += task.record(curator.measure(pairs, cost))
        task.cost -= cost


def _covered(
    task: Task, columns: Marginal, rule: Forbidden, notes: list[str]
) -> dict[int, Booleans]:
    """For each of the rule's columns, in the table's order, the codes that meet its condition."""
    masks = {}
    for column, (name, condition) in zip(columns, rule.when.items(), strict=True):
        selection = Selection.of(task.codecs[column], condition)
        masks[column] = selection.covered
        note = f"A rule's condition on {name!r} matches nothing in the model: check its spelling."
        if not (masks[column].any() or selection.chances.any() or note in notes):
            notes.append(note)
    return dict(sorted(masks.items()))


def _zeros(columns: Marginal, rules: list[list[Booleans]], sigma: float) -> Measurement:
    """One table for all the rules on these columns, over the codes that they tell apart."""
    merges = tuple(map(told_apart, zip(*rules, strict=True)))
    sigmas = np.full([int(merge.max()) + 1 for merge in merges], np.inf)
    for masks in rules:
        sigmas[np.ix_(*(np.unique(m[mask]) for m, mask in zip(merges, masks, strict=True)))] = sigma
    return Measurement.of(columns, np.zeros(sigmas.size), sigmas.ravel(), merges)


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
    # Bins on different clocks cannot be compared.
    if first.scale.zone != second.scale.zone or task.cells(columns) > _MOST_CELLS:
        return None
    sigmas = np.full([codec.size for codec in codecs], np.inf)
    lows, ends = first.scale.values(first.borders[:-1]), second.scale.values(second.borders[1:])
    sigmas[: len(first), : len(second)][np.greater_equal.outer(lows, ends)] = sigma
    return Measurement.of(columns, np.zeros(sigmas.size), sigmas.ravel())
