"""Fits each part of a release in turn, parents first, under one budget."""

import copy
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import msgspec
import numpy as np

from hushtable import _core
from hushtable.accounting.receipt import Receipt
from hushtable.discovery import ColumnDraft, Discovery, explore, measure_one_way_marginals
from hushtable.discovery.one_way_marginals import ONE_WAY_SHARE
from hushtable.discovery.people import choose_cap, count_draft, cuts_rows, settle_count
from hushtable.errors import QualityWarning
from hushtable.estimation.blend import Blend
from hushtable.estimation.measurement import Measurement, Total
from hushtable.features.feature import Feature
from hushtable.fitting.hints import add_hints
from hushtable.fitting.plan import Plan
from hushtable.fitting.screening import Screened, screen
from hushtable.io.reading import Table
from hushtable.methods import Independent, Task
from hushtable.privacy import Curator, Reference, View
from hushtable.release.checks import MAX_CHILDREN
from hushtable.release.release import Layout, OutputColumn, Release
from hushtable.release.table_model import TableModel
from hushtable.schema import Identifier

# A parent's column is passed down only if this share of its rows differ from the commonest code.
_LEAST_VARIETY = 0.03
_MOST_INHERITED = 12
_COUNT_WEIGHT = 3
# One column in this many is measured against the number of rows, for this share of the budget.
_COLUMNS_PER_TILT = 3
_TILT_SHARE = 0.15
_MOST_TILT_CELLS = 2_000


@dataclass(eq=False)
class Fitter:
    curator: Curator
    epsilon: float
    delta: float
    insecure_seed: int | None
    parts: list[TableModel] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._rng = np.random.default_rng(self.insecure_seed)
        # For each fitted part: where its modelled columns come from, and its caps.
        self._views: list[View] = []

    def screen(self, tables: Sequence[Screened], may_drop_rows: bool) -> None:
        """Spend the first step, and then charge the rest."""
        self.notes += screen(self.curator, tables, may_drop_rows)
        self.curator.charge_in_full()

    def fit_table(self, plan: Plan, rows: Curator) -> None:
        """A table with one row for each person."""
        self.parts.append(self._fit(plan, rows, rows, plan.drafts, [], rows.remaining)[0])

    def fit_tree(self, plans: Sequence[Plan]) -> None:
        """The branches that the curator was opened on."""
        # A child's rows get more noise, so its columns get more of the budget.
        weights = [
            (1 + sum(not (d.is_key or isinstance(d.column, Identifier)) for d in plan.drafts))
            * (1 if plan.parent is None else 2)
            + _COUNT_WEIGHT * sum(child.parent == index for child in plans)
            for index, plan in enumerate(plans)
        ]
        for index in range(len(plans)):
            self._fit_branch(
                index, plans, self.curator.remaining * weights[index] / sum(weights[index:])
            )

    def _fit_branch(self, index: int, plans: Sequence[Plan], budget: float) -> None:
        plan, drafts = plans[index], list(plans[index].drafts)
        references = [Reference(index, draft.index) for draft in drafts]
        for child, other in enumerate(plans):
            if other.parent == index:
                name = f"number of {other.name or 'rows'}"
                while any(draft.name == name for draft in (*drafts, *other.drafts)):
                    name += "'"
                drafts.append(count_draft(name, other.least_rows))
                references.append(Reference(index, child, "children"))
        for place, draft in enumerate(drafts):
            draft.index = place
        caps: tuple[int, ...] = ()
        count, sources, inherited, cut_by = 0, [], [], None
        if plan.parent is not None:
            parent, above = self.parts[plan.parent], self._views[plan.parent]
            count = above.columns.index(Reference(plan.parent, index, "children"))
            counts = parent.blend.marginal([count]) * parent.rows
            room = max(1, MAX_CHILDREN // above.rows_per_person)
            caps = (*above.caps, plan.cap or min(choose_cap(parent.codecs[count], counts), room))
            sources = _worth_inheriting(parent, count, plan.needs)
            if cuts_rows(parent.codecs[count], counts, caps[-1]):
                cut_by = sources.index(count)
            prefix = f"{plans[plan.parent].name}." if plan.name else ""
            inherited = [
                msgspec.structs.replace(
                    parent.fields[c], name=prefix + parent.names[c], role="inherited"
                )
                for c in sources
            ]
            references += [above.columns[column] for column in sources]
        view = View(index, tuple(references), caps)
        rows = self.curator.view(view)
        one_each = (
            self.curator.view(replace(view, caps=(1,) * len(caps)))
            if view.rows_per_person > 1
            else rows
        )
        part, columns = self._fit(plan, rows, one_each, drafts, inherited, budget, cut_by)
        self.parts.append(replace(part, parent=plan.parent, count=count, inherited=tuple(sources)))
        self._views.append(replace(view, columns=tuple(references[column] for column in columns)))

    def _fit(
        self,
        plan: Plan,
        rows: Curator,
        one_each: Curator,
        drafts: list[ColumnDraft],
        inherited: list[Feature],
        budget: float,
        cut_by: int | None = None,
    ) -> tuple[TableModel, list[int]]:
        """One part, and which of the curator's columns it models. Discovery asks `one_each`, so
        that its thresholds do not grow with the rows that a person keeps. `cut_by` is which of
        `inherited` is the number of rows, if the cap leaves many out."""
        reserved = rows.remaining - budget
        width = sum(not (draft.is_key or isinstance(draft.column, Identifier)) for draft in drafts)
        discovery = Discovery(one_each, budget, width, copy.copy(plan.total))
        explore(discovery, drafts)
        for draft in drafts:
            if draft.role == "count":
                settle_count(draft, discovery.total.rows)
        modelled = [draft for draft in drafts if not isinstance(draft.column, Identifier)]
        fields, one_way = measure_one_way_marginals(discovery, rows, modelled)
        self.notes += discovery.notes
        fields += inherited
        if not fields:
            size = Total([rows.size(rows.remaining - reserved)]).rows
            return TableModel((), Blend.of(_core.Network([], [])), size, ()), []
        columns = [
            *(draft.index for draft in modelled),
            *range(len(drafts), len(drafts) + len(inherited)),
        ]
        codecs = [field.codec for field in fields]
        curator = rows.encoded(dict(zip(columns, codecs, strict=True)))
        given = range(len(modelled), len(fields))
        if inherited:
            one_way += curator.measure(
                [(c,) for c in given],
                budget * ONE_WAY_SHARE * len(given) / len(fields),
                "counting each column",
            )
        names, sizes = [field.name for field in fields], [codec.size for codec in codecs]
        target = names.index(plan.target) if plan.target in names else None
        task = Task(
            names,
            codecs,
            sizes,
            curator.remaining - reserved,
            one_way,
            self._rng,
            target=target,
            given=frozenset(given),
        )
        add_hints(curator, task, plan.rules, self.notes)
        if cut_by is not None:
            _measure_tilts(curator, task, given[cut_by])
        self._note_noise(plan, task, curator)
        # With only inherited columns there is nothing to learn.
        blend = (plan.method if modelled else Independent()).fit(curator, task)
        measurements: tuple[Measurement, ...] = (*one_way, *task.released)
        return TableModel(tuple(fields), blend, task.total.rows, measurements, plan.rules), columns

    def _note_noise(self, plan: Plan, task: Task, curator: Curator) -> None:
        sigma = curator.noise_scale(task.cost, 2 * len(task.sizes)).sigma
        if task.total.rows < 15 * sigma:
            place = f" in {plan.name}" if plan.name else ""
            self.notes.append(
                f"Noise dominates{place}: counts are off by about {sigma:,.0f}, among about "
                f"{task.total.rows:,.0f} rows. More rows, fewer columns or a larger epsilon would "
                "help."
            )

    def slots(
        self, table: Table, drafts: Sequence[ColumnDraft], homes: Sequence[int]
    ) -> dict[str, OutputColumn]:
        """A table's output columns by name, given which part holds each."""
        slots = {}
        for label, storage, draft, home in zip(
            table.labels, table.storages, drafts, homes, strict=True
        ):
            source = (
                draft.column
                if isinstance(draft.column, Identifier)
                else self.parts[home].names.index(draft.name)
            )
            if not draft.is_unnamed:
                slots[draft.name] = OutputColumn(label, storage, home, source)
        return slots

    def release(self, layouts: Sequence[Layout], method: str, key: str | None = None) -> Release:
        """`key` names the column that was taken for a person's, if the caller did not name one."""
        unit = "each row" if key is None else "each person, using at most 1 of their rows"
        if self._views:
            caps = ", ".join(
                f"{view.rows_per_person} of {layout.name or 'their rows'}"
                for layout in layouts
                if (view := self._views[layout.part]).caps
            )
            unit = f"each person, using at most {caps}" if caps else "each person"
        if key is not None:
            unit += f", with {key!r} as the person's key"
        private = self.insecure_seed is None
        receipt = Receipt(
            float(self.epsilon), float(self.delta), private, method, unit, self.curator.steps
        )
        for note in self.notes:
            warnings.warn(note, QualityWarning, stacklevel=3)
        return Release(tuple(self.parts), tuple(layouts), receipt, tuple(self.notes))


def _measure_tilts(curator: Curator, task: Task, count: int) -> None:
    """A cap tilts each column toward people with few rows. Sampling given the number of rows undoes
    that only where the model has seen the pair, so the columns that depend on it most are measured.
    """
    own = [column for column in task.columns if column not in task.given]
    pairs = [(column, count) for column in own if task.cells((column, count)) <= _MOST_TILT_CELLS]
    if not pairs:
        return
    shares = task.counts(count) / task.counts(count).sum()
    estimates = np.concatenate([np.outer(task.counts(c), shares).ravel() for c, _ in pairs])
    cost, picks = task.cost * _TILT_SHARE, -(-len(pairs) // _COLUMNS_PER_TILT)
    slack = curator.noise_scale(cost, picks).sigma
    places = curator.select(pairs, estimates.astype(np.float32), cost / 6, slack=slack, picks=picks)
    task.hints += task.record(curator.measure([pairs[place] for place in places], cost * 5 / 6))
    task.cost -= cost


def _worth_inheriting(parent: TableModel, count: int, needs: set[str]) -> list[int]:
    variety = [
        1 - float(parent.blend.marginal([column]).max()) for column in range(len(parent.fields))
    ]
    varied = sorted(
        (c for c, own in enumerate(variety) if own > _LEAST_VARIETY), key=lambda c: -variety[c]
    )
    needed = (column for column, name in enumerate(parent.names) if name in needs)
    return sorted({count, *varied[:_MOST_INHERITED], *needed})
