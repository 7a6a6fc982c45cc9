"""The search before a fit: which derived features a table gets, and the rules that name them."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from hushtable.base.progress import announce
from hushtable.features.derived import Exceptions, Gap, LabelValue, Phase, SavedDerived
from hushtable.features.derived.columns import Columns
from hushtable.features.feature import Feature
from hushtable.features.formula import quoted
from hushtable.release.table_model import TableModel
from hushtable.schema import Computed, Cycle, Ordered, PerLabel, Rule
from hushtable.search.context import Search
from hushtable.search.cycles import find_cycles
from hushtable.search.features import Steps
from hushtable.search.formulas import FormulaSearch, add_sources
from hushtable.search.per_label import per_label
from hushtable.search.settings import SETTINGS


def find_steps(
    search: Search,
    declared: Sequence[Rule],
    table: Mapping[str, Feature],
    own: Collection[str],
    finds_links: bool,
) -> Steps:
    """Only `own` columns are written, since the others are inherited."""
    announce("Looking for formulas and cycles")
    sources: dict[str, set[str]] = {}
    for rule in declared:
        add_sources(sources, rule.determined, rule.columns)
    settled = {rule.column for rule in declared if isinstance(rule, Cycle | Computed)}
    settled.update(name for rule in declared if rule.is_measured for name in rule.determined)
    phases = find_cycles(
        search, [name for name in search.profiles if name in own and name not in settled]
    )
    cyclic: dict[str, float] = {}
    for phase, share in phases.items():
        cyclic[phase.column] = max(cyclic.get(phase.column, 0), share * (phase.cycle != "round"))
    found = FormulaSearch(search, sources, cyclic).run() if finds_links else []
    for rule in (x for x in found if isinstance(x, Computed)):
        # A column of minutes would lose its links, unless its source has that cycle to carry them.
        source = rule.columns[1]
        if rule.formula == f"minute({quoted(source)})" and source in own:
            phases.pop(Phase(source, "round"), None)
            phases[Phase(source, "minute")] = 1
    for name in dict.fromkeys(phase.column for phase in phases):
        found.append(Cycle(name, tuple(x.cycle for x in phases if x.column == name)))

    steps: dict[SavedDerived, Rule] = {}
    grouped = sum(isinstance(rule, PerLabel) for rule in (*declared, *found))
    # An order comes last, since it takes whichever of its columns is still free.
    for rule in sorted([*declared, *found], key=lambda rule: isinstance(rule, Ordered)):
        above = set().union(*(sources.get(name, ()) for name in rule.columns))
        free = search.free.difference(sources, above)
        is_own = set(rule.determined) <= set(own)
        new = (
            [per_label(search, rule, grouped)]
            if isinstance(rule, PerLabel) and is_own
            else rule.derived(table, free)
        )
        for step in new:
            if step is not None and set(step.writes) <= set(own):
                steps.setdefault(step, rule)
                if isinstance(rule, Ordered):
                    add_sources(sources, step.writes, step.sources)
    return steps


def as_found(steps: Steps, model: TableModel, rows: Columns) -> list[Rule]:
    """The found rules that became features, with what the model's `rows` show of them."""
    kept, found = model.derivation.steps.values(), []
    for step, rule in steps.items():
        if rule in model.rules or step not in kept:
            continue
        if isinstance(rule, Computed) and isinstance(step, Exceptions):
            rule = replace(rule, share=_share(step, rows))
        elif isinstance(rule, PerLabel):
            rule = replace(rule, fixed=isinstance(step, LabelValue))
        elif isinstance(rule, Cycle):
            phases = (own for own in kept if isinstance(own, Phase) and own.column == rule.column)
            rule = Cycle(rule.column, tuple(own.cycle for own in phases))
        elif isinstance(step, Gap):
            rule = _as_order(step, rows) or rule
        found.append(rule)
    return [rule for rule in dict.fromkeys(found) if rule not in model.rules]


def _share(step: Exceptions, rows: Columns) -> float:
    applies = ~np.isnan(step.guesses(rows) + rows.ticks(step.column))
    share = float(step.follows(rows).sum() / max(applies.sum(), 1))
    return round(share, 3 if share > 0.99 else 2)


def _as_order(step: Gap, rows: Columns) -> Ordered | None:
    """A gap from one column that always has one sign."""
    source, gaps = step.sources[0], rows.numbers(step.column) - step.guesses(rows)
    most = SETTINGS.stray_rows / 2
    for sign, pair in ((1, (source, step.column)), (-1, (step.column, source))):
        if step.formula == quoted(source) and np.count_nonzero(sign * gaps < 0) <= most:
            return Ordered(*pair, strict=bool(np.count_nonzero(gaps == 0) <= most))
    return None
