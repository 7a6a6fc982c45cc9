"""One table's search for structure, before and after its method."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hushtable.estimation.measurement import Total
from hushtable.features.quantities import Cell, Inherited
from hushtable.fitting.plan import Plan
from hushtable.methods import Independent
from hushtable.privacy import Curator, View
from hushtable.release.table_model import TableModel
from hushtable.schema import Cycle, FixedBy, Forbidden
from hushtable.search.completion import completed
from hushtable.search.context import Profile, Search
from hushtable.search.exclusions import find_exclusions, reserve
from hushtable.search.features import derived_features
from hushtable.search.rules import as_found, find_steps
from hushtable.search.settings import SETTINGS


class Structure:
    """`features` are the derived ones. Their counts may take `counting_cost`, the test for their
    empty codes half as much, and the search after the method takes `reserved`."""

    def __init__(
        self,
        people: Curator,
        plan: Plan,
        view: View,
        profiles: Sequence[Profile],
        total: Total,
        budgets: tuple[float, float],
        rng: np.random.Generator,
    ) -> None:
        """`view` has one row of each person, and `total` counts those. `budgets` are the table's
        whole one, and what discovery has left of it."""
        table, (budget, left) = {own.name: own.feature for own in profiles}, budgets
        own = {name for name, feature in table.items() if isinstance(feature.quantity, Cell)}
        searched = _searched(profiles, plan)
        free = own.intersection(searched) - _kept_as_they_are(plan)
        allowance, finds_links = (
            left * SETTINGS.most_of_left,
            not isinstance(plan.method, Independent),
        )
        search = Search(people.view(view), budget, total.rows, searched, free, rng, allowance)
        self._plan, self._search = plan, search
        self.steps = find_steps(search, plan.rules, table, own, finds_links)
        self.features = derived_features(
            search, self.steps, table, total, people, view, plan.method.has_fine_bins
        )
        share = len(self.features) / (len(self.features) + len(searched) or 1)
        self.counting_cost = search.spend(1.5 * budget * SETTINGS.feature_share * share) / 1.5
        self.reserved = reserve(search) if finds_links else 0.0

    def finish(self, model: TableModel) -> TableModel:
        """With its derived columns back, and with all that was found."""
        if self.features:
            declared = {draft.name: draft.column for draft in self._plan.drafts}
            model, rows = completed(model, declared, self._search.rng)
            model = replace(model, found=tuple(as_found(self.steps, model, rows)))
        if self.reserved:
            found = find_exclusions(self._search, replace(model, rules=()), self.reserved)
            new = (rule for rule in found if rule not in model.rules)
            model = replace(model, found=(*model.found, *new))
        return model


def _searched(profiles: Sequence[Profile], plan: Plan) -> dict[str, Profile]:
    """The first columns that vary, and any that a rule names. A rule is about one output table,
    so inherited columns count only where people and their rows are one."""
    names = []
    for own in profiles:
        quantity = own.feature.quantity
        cell = quantity.quantity if isinstance(quantity, Inherited) and not plan.name else quantity
        names += [own.name] * (isinstance(cell, Cell) and own.feature.codec.size > 1)
    wanted = set(names[: SETTINGS.max_columns]).union(*(rule.columns for rule in plan.rules))
    return {own.name: own for own in profiles if own.name in wanted}


def _kept_as_they_are(plan: Plan) -> set[str]:
    """The columns that must not be derived, since the method or a rule works on their own codes."""
    named = {str(name) for name in (plan.target, *plan.method.mentions()) if name is not None}
    on_codes = (rule for rule in plan.rules if isinstance(rule, Forbidden | FixedBy | Cycle))
    return named.union(*(rule.columns for rule in on_codes))
