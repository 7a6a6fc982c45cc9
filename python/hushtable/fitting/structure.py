"""One table's search for structure, around its method."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hushtable.base.arrays import Floats
from hushtable.discovery import Discovery
from hushtable.estimation.measurement import Total
from hushtable.features.feature import Feature
from hushtable.features.quantities import Cell, Inherited
from hushtable.fitting.plan import Plan
from hushtable.methods import Independent
from hushtable.privacy import Curator, View
from hushtable.release.table_model import TableModel
from hushtable.schema import Ordered
from hushtable.search.completion import completed
from hushtable.search.context import Profile, Search
from hushtable.search.exclusions import find_exclusions, reserve
from hushtable.search.features import Steps, derived_features
from hushtable.search.rules import as_found, find_steps
from hushtable.search.settings import SETTINGS


@dataclass(eq=False)
class Structure:
    plan: Plan
    search: Search
    steps: Steps
    features: list[Feature]  # the derived ones
    reserved: float  # for the search after the method

    @classmethod
    def find(
        cls,
        people: Curator,
        plan: Plan,
        view: View,
        counted: Sequence[tuple[Feature, Floats]],
        total: Total,
        budget: float,
        rng: np.random.Generator,
    ) -> "Structure":
        """`view` has one row of each person, and `total` counts those."""
        table = {feature.name: feature for feature, _ in counted}
        own = {name for name, feature in table.items() if isinstance(feature.quantity, Cell)}
        named = {name for rule in plan.rules for name in rule.columns}
        profiles = [Profile(*pair) for pair in counted if _is_searched(pair[0], plan)]
        searched = {profile.name for profile in profiles[: SETTINGS.max_columns]} | named
        # A column that the method or a rule speaks of keeps its own codes, but for an order.
        kept = {str(name) for name in (plan.target, *plan.method.mentions()) if name is not None}
        kept.update(
            *(
                rule.columns
                for rule in plan.rules
                if not isinstance(rule, Ordered) and not rule.determined
            )
        )
        kept.update(*(rule.columns for rule in plan.rules if rule.is_measured and rule.determined))
        search = Search(
            people.view(view),
            budget,
            total.rows,
            {
                feature.name: Profile(feature, counts)
                for feature, counts in counted
                if feature.name in searched
            },
            (own & searched) - kept,
            rng,
        )
        finds_links = not isinstance(plan.method, Independent)
        steps = find_steps(search, plan.rules, table, own, finds_links)
        discovery = Discovery(
            search.curator,
            budget,
            len(table) + len(steps),
            copy.copy(total),
            budget * SETTINGS.max_share,
        )
        features = derived_features(
            search, steps, table, discovery, people, view, plan.method.has_fine_bins
        )
        return cls(plan, search, steps, features, reserve(search) * finds_links)

    @property
    def counting_cost(self) -> float:
        """For the derived features' own counts."""
        share = len(self.features) / (len(self.features) + len(self.search.profiles) or 1)
        return self.search.budget * SETTINGS.feature_share * share

    def finish(self, model: TableModel) -> TableModel:
        """With its derived columns back, and with all that was found."""
        if self.features:
            declared = {draft.name: draft.column for draft in self.plan.drafts}
            model, rows = completed(model, declared, self.search.rng)
            model = replace(model, found=tuple(as_found(self.steps, model, rows)))
        if self.reserved:
            found = find_exclusions(self.search, replace(model, rules=()), self.reserved)
            model = replace(
                model, found=(*model.found, *(own for own in found if own not in model.rules))
            )
        return model


def _is_searched(feature: Feature, plan: Plan) -> bool:
    """A rule names the columns of one output table."""
    quantity = feature.quantity
    if isinstance(quantity, Inherited) and not plan.name:
        quantity = quantity.quantity
    return isinstance(quantity, Cell) and feature.codec.size > 1
