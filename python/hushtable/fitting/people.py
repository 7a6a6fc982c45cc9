"""Splits one table with several rows a person into a table of people and one of their rows."""

from collections.abc import Iterable
from dataclasses import replace

from hushtable.discovery.people import count_people, find_constants
from hushtable.fitting.plan import Plan
from hushtable.privacy import Curator

# In deviations of the noise that the whole budget would put on one count.
_FEW_PEOPLE = 40


def has_several_rows(curator: Curator, plan: Plan, key: str, notes: list[str]) -> bool:
    """Whether noisy counts show any person with several rows, under a key that was guessed."""
    plan.total, has_several = count_people(curator)
    if plan.total.rows < _FEW_PEOPLE * curator.noise_scale(curator.budget).sigma:
        notes.append(
            f"Column {key!r} is taken for a person's key, and has few different values: if it is "
            "not one, pass person=False."
        )
    return has_several


def split_by_person(
    curator: Curator, plan: Plan, constant: Iterable[str], cap: int | None
) -> list[Plan]:
    """The people get the `constant` columns, and those that noisy counts show to be so."""
    # A column that a rule determines stays with the rows, since the others may vary.
    constant = set(constant)
    decided = constant.union(*(rule.determined for rule in plan.rules))
    undecided = [own.name for own in plan.drafts if own.is_modelled and own.name not in decided]
    constant.update(find_constants(curator, undecided, curator.remaining))
    people = replace(
        plan,
        drafts=[draft for draft in plan.drafts if draft.name in constant],
        method=plan.method.unnamed(),
        rules=tuple(rule for rule in plan.rules if constant.issuperset(rule.columns)),
    )
    rows = replace(
        plan,
        drafts=[draft for draft in plan.drafts if draft.name not in constant],
        rules=tuple(rule for rule in plan.rules if rule not in people.rules),
        parent=0,
        cap=cap,
        least_rows=1,
        needs={draft.name for draft in plan.drafts if draft.is_needed},
    )
    return [people, rows]
