"""The search before a fit: which derived features a table gets, and the rules that name them."""

from collections.abc import Collection, Mapping, Sequence

from msgspec.structs import replace

from hushtable.base.progress import announce
from hushtable.features.derived import Derived, Exceptions, Gap, LabelValue, Phase, SavedDerived
from hushtable.features.feature import Feature
from hushtable.features.formula import quoted
from hushtable.schema import Computed, Cycle, Near, Ordered, PerLabel, Rule
from hushtable.search.context import Search
from hushtable.search.cycles import find_cycles
from hushtable.search.features import Steps
from hushtable.search.formulas import FormulaSearch, add_sources
from hushtable.search.per_label import per_label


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
    found += [Cycle(name, tuple(p.cycle for p in phases if p.column == name)) for name in cyclic]

    steps: dict[SavedDerived, Rule] = {}
    # An order comes last, since it takes whichever of its columns is still free.
    for rule in sorted([*declared, *found], key=lambda rule: isinstance(rule, Ordered)):
        above = set().union(*(sources.get(name, ()) for name in rule.columns))
        free = search.free.difference(sources, above)
        is_own = set(rule.determined) <= set(own)
        new = (
            [per_label(search, rule)]
            if isinstance(rule, PerLabel) and is_own
            else rule.derived(table, free)
        )
        for step in new:
            if step is not None and set(step.writes) <= set(own):
                steps.setdefault(step, rule)
                if isinstance(rule, Ordered):
                    add_sources(sources, step.writes, step.sources)
    return steps


def as_found(
    steps: Steps,
    features: Sequence[Feature],
    shares: Mapping[Derived, float],
    declared: Sequence[Rule],
) -> list[Rule]:
    """The found rules that became features, with what the fit learned. `shares` are of the rows
    in which each formula holds."""
    kept = {own.quantity: own.codec for own in features if own.quantity in steps}
    found: list[Rule] = []
    for step, rule in steps.items():
        if rule in declared or step not in kept:
            continue
        if isinstance(rule, Computed) and isinstance(step, Exceptions):
            rule = replace(rule, share=shares[step])
        elif isinstance(rule, PerLabel):
            rule = replace(rule, fixed=isinstance(step, LabelValue))
        elif isinstance(rule, Cycle):
            phases = (own for own in kept if isinstance(own, Phase) and own.column == rule.column)
            rule = Cycle(rule.column, tuple(own.cycle for own in phases))
        elif isinstance(rule, Near) and isinstance(step, Gap) and (bins := kept[step].bins):
            (source, *_), low, end = step.sources, bins.edges[0], bins.edges[-1]
            is_date = features[[own.name for own in features].index(step.column)].codec.bins
            is_plain = rule.formula == quoted(source) and is_date and is_date.scale.kind != "time"
            if is_plain and low >= 0:
                rule = Ordered(source, step.column, strict=low > 0)
            elif is_plain and end <= bins.scale.after(0.0):
                rule = Ordered(step.column, source, strict=end <= 0)
        found.append(rule)
    return [rule for rule in dict.fromkeys(found) if rule not in declared]
