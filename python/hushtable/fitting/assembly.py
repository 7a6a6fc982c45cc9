"""Puts a release together from the fitted tables: their layouts, and what is protected."""

from collections.abc import Sequence

from hushtable.fitting.plan import Plan
from hushtable.privacy import PrivateTable
from hushtable.release.layout import Layout, OutputColumn
from hushtable.release.table_model import TableModel
from hushtable.schema import Identifier


def layouts_of(
    plans: Sequence[Plan], models: Sequence[TableModel], tables: Sequence[PrivateTable]
) -> list[Layout]:
    """One for each table that was read. A foreign key has the same source as the key it names."""
    found: list[dict[str, OutputColumn]] = []
    layouts = {}
    for index, (plan, model) in enumerate(zip(plans, models, strict=True)):
        source = plan.source
        described = dict(
            zip(source.names, zip(source.labels, source.storages, strict=True), strict=True)
        )
        columns = {
            draft.name: OutputColumn(
                *described[draft.name],
                index,
                draft.column
                if isinstance(draft.column, Identifier)
                else model.places[draft.quantity],
            )
            for draft in plan.drafts
            if not draft.is_unnamed
        }
        if plan.parent is not None and not plan.name:
            columns |= found[plan.parent]  # people and their rows are one table again
        elif plan.parent is not None:
            key, name = found[plan.parent][tables[index].parent_key], tables[index].foreign_key
            columns[name] = OutputColumn(*described[name], key.table, key.source)
        found.append(columns)
        ordered = tuple(columns[name] for name in source.names if name in columns)
        layouts[plan.name] = Layout(plan.name, index, ordered)
    return list(layouts.values())


def unit_of(layouts: Sequence[Layout], caps: Sequence[int], guessed_key: str | None) -> str:
    """What the guarantee protects, in words. `caps` are by table model."""
    if len(caps) == 1 and not (layouts[0].name or guessed_key):
        return "each row"
    used = [
        f"{caps[layout.table]} of {layout.name or 'their rows'}"
        for layout in layouts
        if layout.table or not layout.name
    ]
    unit = f"each person, using at most {', '.join(used)}" if used else "each person"
    return unit if guessed_key is None else f"{unit}, with {guessed_key!r} as the person's key"
