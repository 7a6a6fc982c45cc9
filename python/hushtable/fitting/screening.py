"""The first step of a fit: the noisy counts that can refuse an input, for a small charge."""

from collections.abc import Sequence

from hushtable.base.arrays import Floats
from hushtable.columns.types import Numeric
from hushtable.discovery.declared import check_labels
from hushtable.discovery.labels import look_for_labels
from hushtable.discovery.questions import ColumnDraft, Discovery
from hushtable.discovery.spelling import elect_convention, may_be_doubtful, share_conventions
from hushtable.discovery.types import FIRST_VOTE_PRICE, elect, has_a_vote, vote
from hushtable.errors import InputError
from hushtable.estimation.measurement import NoiseScale
from hushtable.features.bucketizers import Forms
from hushtable.features.cells import Form
from hushtable.fitting.plan import Plan, lineage
from hushtable.io.reading.delimited import undecoded
from hushtable.io.reading.faults import Fault
from hushtable.io.reading.header import no_header
from hushtable.privacy import Curator, View
from hushtable.schema import Categorical, Datetime, Identifier

_FAULT_SHARE = 0.003
_NOTE_Z, _REFUSAL_Z = 4.5, 5.5
_NAMESAKE_Z = 2.5
# A price that takes all that discovery has to give.
_ANY_PRICE = 1e3
# The share of rows past which a fault is the file's, and not some lines'.
_TOO_MANY = {Fault.UNDECODED: 0.01, Fault.LONG: 0.2, Fault.UNSPLIT: 0.5, Fault.HEADER: 0.1}
_NOTES = {
    Fault.SHORT: "have fewer cells than the header: the rest are missing",
    Fault.UNSPLIT: "have a single cell: check delimiter=",
    Fault.STRAY_QUOTE: "have a quote that never closes: it is read as text",
    Fault.UNDECODED: "have bytes that do not decode: check encoding=",
    Fault.TOTAL: "look like totals, and were dropped: if the word is a label, declare it",
    Fault.LONG: "have too many cells, and were dropped: quote cells, or check delimiter=",
    Fault.UNLISTED_KEY: "have a key that is not in the public table, and were dropped",
    Fault.ORPHAN: "have an empty key or one that matches no row, and were dropped",
}


def may_refuse(plan: Plan) -> bool:
    return plan.source.header is not None or any(map(has_a_vote, plan.drafts))


def screen(curator: Curator, plans: Sequence[Plan], may_drop_rows: bool) -> list[str]:
    """Refuse what noisy counts show to be misread, and hold the first vote. Returns notes."""
    notes, suspects = [], []
    if may_drop_rows or any(plan.source.header for plan in plans):
        faults, noise_scale = curator.faults(len(plans), curator.budget * _FAULT_SHARE)
        for plan, counts in zip(plans, faults, strict=True):
            notes += _judge_faults(plan, counts, noise_scale)
            suspects += [plan] * bool(counts[Fault.NAMESAKE] > noise_scale.threshold(_NAMESAKE_Z))
    voting = [index for index, plan in enumerate(plans) if any(map(has_a_vote, plan.drafts))]
    for done, index in enumerate(voting):
        plan, most = plans[index], curator.remaining / (len(voting) - done)
        quantities = tuple(draft.quantity for draft in plan.drafts)
        one_each = curator.view(View(index, quantities, (1,) * (len(lineage(plans, index)) - 1)))
        columns = sum(not isinstance(draft.column, Identifier) for draft in plan.drafts)
        discovery = Discovery(one_each, curator.budget / len(plans), columns, most=most)
        _hold_first_vote(discovery, plan, has_namesakes=plan in suspects)
    return notes


def _judge_faults(plan: Plan, counts: Floats, noise_scale: NoiseScale) -> list[str]:
    table, source = plan.source, ", ".join(map(str, plan.source.sources[:1]))
    shares = counts / max(counts[counts > noise_scale.threshold(2)].sum(), 1)
    for fault, most in _TOO_MANY.items() if table.header else ():
        if counts[fault] < noise_scale.threshold(_REFUSAL_Z) or shares[fault] < most:
            continue
        if fault in (Fault.LONG, Fault.UNSPLIT):
            raise InputError(
                f"many lines of {source} have more or fewer cells than its header: remove any "
                "title, quote cells that hold the delimiter, or set delimiter= (--delimiter)"
            )
        if fault == Fault.HEADER and table.header and not table.header.is_vouched:
            raise no_header(source, "many records equal its first line")
        # A named encoding may be right, and the text itself damaged long ago.
        if fault == Fault.UNDECODED and table.options.encoding is None:
            raise undecoded(source, None)
    title = f"table {plan.name!r}" if plan.name else "the table"
    return [
        f"Rows of {title} {problem}."
        if fault == Fault.ORPHAN  # a missing parent counts once, so this is no share of rows
        else f"About {max(shares[fault], 0.001):.1%} of the rows of {title} {problem}."
        for fault, problem in _NOTES.items()
        if counts[fault] > noise_scale.threshold(_NOTE_Z)
    ]


def _hold_first_vote(discovery: Discovery, plan: Plan, has_namesakes: bool) -> None:
    voters, header = list(filter(has_a_vote, plan.drafts)), plan.source.header
    vote(discovery, voters, FIRST_VOTE_PRICE)
    plan.total = discovery.total
    if has_namesakes and header and not header.is_vouched:
        _look_for_names(discovery, plan, voters)
    dialect = header.line.dialect if header else None
    has_semicolons = dialect is not None and dialect.delimiter == ";"
    share_conventions(voters, has_semicolons)
    vote(discovery, [draft for draft in voters if may_be_doubtful(discovery, draft)], _ANY_PRICE)
    share_conventions(voters, has_semicolons)
    for draft in voters:
        assert draft.votes is not None
        column = draft.public_column or elect(draft)
        if draft.is_unnamed and not Forms.totals(draft.votes)[Form.BLANK + 1 :].any():
            draft.column, draft.tally = Identifier(), None
            continue
        draft.is_unnamed = False
        if isinstance(column, Numeric) and not draft.is_key:
            elect_convention(discovery, draft, isinstance(column, Datetime))
        elif discovery.curator.is_pure and Forms.totals(draft.votes).argmax() >= Form.WORD:
            check_labels(draft.name, None if draft.is_key else column)


def _look_for_names(discovery: Discovery, plan: Plan, voters: list[ColumnDraft]) -> None:
    """An early look at the labels, so that a file with no header is refused for a small charge."""
    labelled = [d for d in voters if d.column is None and isinstance(elect(d), Categorical)]
    if discovery.curator.is_pure:
        return  # such a column is refused anyway, for want of declared labels
    sigma = look_for_labels(discovery, labelled, _ANY_PRICE)
    # A look that only one dominant label could pass says nothing about most columns.
    if discovery.total.rows > 20 * sigma:
        check_released_names(plan)
    for draft in labelled:
        draft.labels = {}


def check_released_names(plan: Plan) -> None:
    """Refuse a header whose names are among their own columns' labels. One such column is usual."""
    table, labelled = plan.source, [draft for draft in plan.drafts if draft.labels]
    source = ", ".join(map(str, table.sources[:1]))
    namesakes = sum(draft.name.lower() in map(str.lower, draft.labels) for draft in labelled)
    if table.header and not table.header.is_vouched and 2 * namesakes > len(labelled):
        raise no_header(source, "its names are common values of their own columns")
