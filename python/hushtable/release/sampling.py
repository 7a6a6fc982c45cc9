"""Draws people with their descendants, as codes and the values within them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from hushtable.base.arrays import Booleans, Floats, Integers
from hushtable.base.options import check_whole
from hushtable.base.threads import in_threads
from hushtable.errors import LimitError
from hushtable.features.codec import Drawn
from hushtable.features.quantities import ChildCount, Inherited
from hushtable.features.selection import Selection
from hushtable.features.uniqueness import set_apart
from hushtable.release.release import Release
from hushtable.release.table_model import TableModel

BATCH_CELLS = 16_000_000
_MOST_BATCHES = 500
_FEWEST_FILTERED = 5_000
# Rarer conditions are made this likely for the likeliest parent, and in proportion for the others.
# That saves time, and only makes two matching rows under one parent a little too common.
_LEAST_TOP_RATE = 0.05

# For each table, the conditions on its features.
Given = Sequence[Mapping[int, Selection]]


@dataclass
class Sample:
    """One table's drawn rows."""

    rows: int
    columns: list[Drawn]
    parent_rows: Integers = field(default_factory=lambda: np.zeros(0, np.int64))


def people_per_batch(release: Release) -> int:
    return int(BATCH_CELLS / release.cells_per_person) + 1


def draw(
    release: Release,
    rows: int,
    rng: np.random.Generator,
    given: Given = (),
    is_balanced: bool = True,
    table: int = 0,
) -> list[Sample]:
    """A sample of each table, with this many rows in `table`. The last person may be cut short.

    Conditions act as a filter does: they leave the rows that meet them, with those rows' ancestors.
    """
    filtered = {index for index, conditions in enumerate(given) if index and conditions}
    if not (rows and (table or filtered)):
        return _draw_people(release, rows, rng, given, is_balanced)
    draws: list[list[Sample]] = []
    tried, found, rate = 0, 0, max(release.rows_per_person(table), 1)
    while found < rows:
        people, most = int((rows - found) / rate) + 1, people_per_batch(release)
        if people > _MOST_BATCHES * most:
            raise LimitError(
                "too few of this model's people have such rows: ask for fewer, or add the "
                "conditions that those people meet to given="
            )
        people = min(max(people, _FEWEST_FILTERED if filtered else 1), most)
        limit = None if filtered else rows - found
        drawn = _draw_people(release, people, rng, given, is_balanced, limit)
        draws.append(_with_ancestors(release, drawn, {table, *filtered}, table, rows - found))
        tried, found = tried + people, found + draws[-1][table].rows
        rate = max(found, 0.1) / tried
    return joined(release, draws)


def _draw_people(
    release: Release,
    people: int,
    rng: np.random.Generator,
    given: Given,
    is_balanced: bool,
    most_rows: int | None = None,
) -> list[Sample]:
    """With at most `most_rows` in each table below the root."""
    samples: list[Sample] = []
    for index, table in enumerate(release.tables):
        sample, fixed, conditions = Sample(people, []), {}, given[index] if given else {}
        if table.parent is not None:
            parent, drawn = release.tables[table.parent], samples[table.parent].columns
            place = parent.places[ChildCount(index)]
            ends = np.cumsum(parent.codecs[place].ticks(drawn[place])).clip(0, most_rows)
            counts = np.diff(ends, prepend=0).astype(np.int64)
            fixed = {
                place: drawn[parent.places[quantity.quantity]]
                for quantity, place in table.places.items()
                if isinstance(quantity, Inherited)
            }
            if conditions and counts.any():
                counts = rng.binomial(counts, _match_rates(table, fixed, conditions, counts > 0))
            owners = np.repeat(np.arange(len(counts)), counts)
            sample = Sample(len(owners), [], owners)
            fixed = {place: values.take(owners) for place, values in fixed.items()}
        sample.columns = table.draw(sample.rows, rng, fixed, conditions, is_balanced)
        samples.append(sample)
    return samples


def _match_rates(
    table: TableModel,
    inherited: Mapping[int, Drawn],
    conditions: Mapping[int, Selection],
    has_rows: Booleans,
) -> Floats:
    """For each parent, the chance that a child meets the conditions."""
    chances = {place: selection.chances for place, selection in conditions.items()}
    codes = {place: values.codes for place, values in inherited.items()}
    blend = table.blend
    rates = has_rows * (blend.chances_given(codes, chances) if codes else blend.chance(chances))
    return np.asarray(rates * max(1, _LEAST_TOP_RATE / max(rates.max(), 1e-300))).clip(0, 1)


def _with_ancestors(
    release: Release, samples: list[Sample], needed: set[int], table: int, most: int
) -> list[Sample]:
    """Without the rows that lack a descendant in a `needed` table, and `table`'s past `most`."""
    kept = [np.ones(sample.rows, bool) for sample in samples]
    for index, sample in reversed(list(enumerate(samples))):
        if index == table:
            kept[index] &= np.cumsum(kept[index]) <= most
        if index in needed and (parent := release.tables[index].parent) is not None:
            children = np.bincount(sample.parent_rows[kept[index]], minlength=len(kept[parent]))
            kept[parent] &= children > 0
            needed = needed | {parent}
    found = []
    for model, sample, is_kept in zip(release.tables, samples, kept, strict=True):
        owners = sample.parent_rows
        if model.parent is not None:
            is_kept &= kept[model.parent][owners]
            owners = (np.cumsum(kept[model.parent]) - 1)[owners[is_kept]]
        rows = slice(None) if is_kept.all() else np.flatnonzero(is_kept)
        found.append(Sample(int(is_kept.sum()), [own.take(rows) for own in sample.columns], owners))
    return found


def without_repeats(
    release: Release,
    samples: list[Sample],
    given: Given,
    batch: int,
    batches: int,
    fixed: Collection[int] = (),
) -> list[Sample]:
    """With the unique columns made so, across all the batches. Those that are `fixed`, or
    named in a declared rule, or given by a formula, are left alone."""
    for index, (table, sample) in enumerate(zip(release.tables, samples, strict=True)):
        ruled = {name for rule in table.rules for name in rule.columns}
        steps, moved = table.derivation.steps.values(), set()
        ruled.update(name for step in steps if step.replaces for name in step.writes)
        for place, (feature, drawn) in enumerate(zip(table.features, sample.columns, strict=True)):
            bins, is_unique = feature.codec.bins, getattr(feature.column, "unique", None)
            is_free = feature.name not in ruled and not isinstance(feature.quantity, Inherited)
            is_free &= place not in fixed
            if is_unique and is_free and bins and bins.scale.step and drawn.ticks is not None:
                condition = given[index].get(place) if given else None
                spans = condition.spans if condition else []
                drawn.ticks = set_apart(bins, drawn.ticks, spans, table.rows, batch, batches)
                moved.add(place)
        sources = {name for step in steps if step.replaces for name in step.sources}
        if any(table.names[place] in sources for place in moved):
            pinned = {*fixed, *moved, *(given[index] if given else ())}
            table.derivation.apply(sample.columns, pinned, np.random.default_rng(batch))
    return samples


def ancestor_rows(
    release: Release, samples: Sequence[Sample], table: int, ancestor: int
) -> Integers | None:
    """For each of a table's rows, its row in an ancestor; None if that is the table itself."""
    rows, lineage = None, release.lineage(table)
    for index in lineage[: lineage.index(ancestor)]:
        rows = samples[index].parent_rows if rows is None else samples[index].parent_rows[rows]
    return rows


def joined(release: Release, batches: Sequence[Sequence[Sample]]) -> list[Sample]:
    """Several draws as one."""
    if len(batches) == 1:
        return list(batches[0])

    def column(pieces: Sequence[Drawn]) -> Drawn:
        ticks = [piece.ticks for piece in pieces if piece.ticks is not None]
        return Drawn(
            np.concatenate([piece.codes for piece in pieces]),
            np.concatenate(ticks) if ticks else None,
        )

    samples = []
    for table, own in zip(release.tables, zip(*batches, strict=True), strict=True):
        starts = np.cumsum([0, *(batch[table.parent or 0].rows for batch in batches)])
        owners = np.concatenate(
            [sample.parent_rows + start for sample, start in zip(own, starts, strict=False)]
        )
        columns = list(in_threads(column, zip(*(sample.columns for sample in own), strict=True)))
        samples.append(Sample(sum(sample.rows for sample in own), columns, owners))
    return samples


def entropy(seed: int | None) -> int:
    """The sampling seed to use. It touches released values only, so it need not be secret."""
    check_whole("seed", seed, 0, 2**64)
    return int(np.random.default_rng().integers(2**63)) if seed is None else int(seed)
