"""Fits each table in turn, parents first, under one budget."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hushtable import _core
from hushtable.discovery import (
    ColumnDraft,
    Discovery,
    explore,
    measure_one_way_marginals,
)
from hushtable.discovery.one_way_marginals import ONE_WAY_SHARE
from hushtable.discovery.people import (
    count_draft,
    settle_count,
)
from hushtable.estimation.blend import Blend
from hushtable.estimation.measurement import Measurement, Total
from hushtable.features.feature import Feature
from hushtable.features.quantities import ChildCount
from hushtable.fitting.hints import add_hints
from hushtable.fitting.inheritance import Inheritance, measure_tilts
from hushtable.fitting.plan import Plan
from hushtable.fitting.structure import Structure
from hushtable.methods import Independent, Task
from hushtable.privacy import Curator, View
from hushtable.release.table_model import TableModel
from hushtable.search.completion import compressed, replaced_columns
from hushtable.search.context import Profile
from hushtable.search.features import counted_as

# A child's rows get more noise, so each of its columns gets this many shares of the budget.
_CHILD_WEIGHT = 2
# Every row of a child depends on the number of them, so that gets this many.
_COUNT_WEIGHT = 3
# With fewer rows than this many deviations of a typical count's noise, a note says so.
_LEAST_SIGNAL_TO_NOISE = 15


@dataclass(eq=False)
class TableFitter:
    curator: Curator
    rng: np.random.Generator
    notes: list[str]

    def fit_all(self, plans: Sequence[Plan]) -> tuple[list[TableModel], list[int]]:
        """Each table's model, and the most rows of it that one person has a part in."""
        weights = [
            (1 + sum(draft.is_modelled for draft in plan.drafts))
            * (1 if plan.parent is None else _CHILD_WEIGHT)
            + _COUNT_WEIGHT * sum(child.parent == index for child in plans)
            for index, plan in enumerate(plans)
        ]
        models: list[TableModel] = []
        inherited: list[Inheritance] = []
        for index, plan in enumerate(plans):
            own, above = Inheritance(), plan.parent
            if above is not None:
                own = inherited[above].passed_down(models[above], plans[above].name, plan, index)
            budget = self.curator.remaining * (weights[index] / sum(weights[index:]))
            models.append(self._fit(index, plan, _with_child_counts(plans, index), own, budget))
            inherited.append(own)
        return models, [math.prod(own.caps) for own in inherited]

    def _fit(
        self,
        index: int,
        plan: Plan,
        drafts: list[ColumnDraft],
        inherited: Inheritance,
        budget: float,
    ) -> TableModel:
        reserved = self.curator.remaining - budget
        view = View(index, tuple(draft.quantity for draft in drafts), inherited.caps)
        # Discovery and the search see one row of each person, so that no cap adds to their noise.
        one_each, rows = replace(view, caps=(1,) * len(view.caps)), self.curator.view(view)
        width = sum(draft.is_modelled for draft in drafts)
        discovery = Discovery(self.curator.view(one_each), budget, width, copy.copy(plan.total))
        own, one_way = self._discover(plan, drafts, discovery, rows)
        if not (plain := (*own, *inherited.features)):
            size = Total([rows.size(rows.remaining - reserved)]).rows
            return TableModel((), Blend.of(_core.Network([], [])), size, (), parent=plan.parent)
        self.notes += dict.fromkeys(n for rule in plan.rules for n in rule.check_features(plain))
        counts = (*(known.positive_counts for known in one_way), *inherited.shares)
        profiles = list(map(Profile, plain, counts))
        total = Total(one_way) if one_way and one_each == view else discovery.total
        budgets = budget, rows.remaining - reserved
        structure = Structure(self.curator, plan, one_each, profiles, total, budgets, self.rng)
        features = (*plain, *structure.features)
        curator = rows.encoded(counted_as(features))
        if uncounted := list(zip(range(len(own), len(features)))):
            cost = budget * ONE_WAY_SHARE * len(inherited.features) / len(features)
            one_way += curator.measure(
                uncounted, cost + structure.counting_cost, "counting each column"
            )
        names, codecs = [own.name for own in features], [own.codec for own in features]
        given = range(len(own), len(plain))
        task = Task(
            names,
            codecs,
            [codec.size for codec in codecs],
            curator.remaining - reserved - structure.reserved,
            one_way,
            self.rng,
            target=names.index(plan.target) if plan.target in names else None,
            given=frozenset(given),
        )
        blend = self._run_method(plan, curator, task, features, inherited, structure)
        measurements = (*one_way, *task.released)
        model = TableModel(features, blend, task.total.rows, measurements, plan.rules, plan.parent)
        return structure.finish(model)

    def _run_method(
        self,
        plan: Plan,
        curator: Curator,
        task: Task,
        features: Sequence[Feature],
        inherited: Inheritance,
        structure: Structure,
    ) -> Blend:
        replaced, hidden = replaced_columns(features), None
        add_hints(
            curator, task, [own for own in plan.rules if replaced.isdisjoint(own.columns)], features
        )
        if structure.features:
            hidden = compressed(
                curator, task, features, structure.steps, structure.counting_cost / 2
            )
            curator, task = hidden.curator, hidden.task
        if inherited.tilted_by is not None:
            measure_tilts(curator, task, sorted(task.given)[inherited.tilted_by])
        self._note_noise(plan, task, curator)
        # With only inherited features there is nothing to learn.
        method = plan.method if len(task.given) < len(task.sizes) else Independent()
        blend = method.fit(curator, task)
        return hidden.restore(blend) if hidden else blend

    def _discover(
        self, plan: Plan, drafts: list[ColumnDraft], discovery: Discovery, rows: Curator
    ) -> tuple[list[Feature], list[Measurement]]:
        explore(discovery, drafts)
        for draft in drafts:
            if isinstance(draft.quantity, ChildCount):
                settle_count(draft, discovery.total.rows)
        modelled = [draft for draft in drafts if draft.is_modelled]
        found = measure_one_way_marginals(discovery, rows, modelled, plan.method.has_fine_bins)
        self.notes += discovery.notes
        return found

    def _note_noise(self, plan: Plan, task: Task, curator: Curator) -> None:
        sigma = curator.noise_scale(task.cost, 2 * len(task.sizes)).sigma
        if task.total.rows < _LEAST_SIGNAL_TO_NOISE * sigma:
            place = f" in {plan.name}" if plan.name else ""
            self.notes.append(
                f"Noise dominates{place}: counts are off by about {sigma:,.0f}, among about "
                f"{task.total.rows:,.0f} rows. More rows, fewer columns or a larger epsilon would "
                "help."
            )


def _with_child_counts(plans: Sequence[Plan], index: int) -> list[ColumnDraft]:
    """A table's drafts, and one for its number of rows in each child table."""
    drafts = list(plans[index].drafts)
    for child, plan in enumerate(plans):
        if plan.parent == index:
            name = f"number of {plan.name or 'rows'}"
            while any(draft.name == name for draft in (*drafts, *plan.drafts)):
                name += "'"
            drafts.append(count_draft(name, child, plan.least_rows))
    return drafts
