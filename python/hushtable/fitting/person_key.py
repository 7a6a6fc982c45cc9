"""Which column identifies a person, when the caller does not say."""

import re
from collections.abc import Sequence
from typing import Any

from hushtable.base.options import position

# Those whom a table is about come before those who serve them.
_PEOPLE = (
    "patient|pat|subject|subj|usubj|participant|respondent|resp|beneficiary|bene|enrollee|donor",
    "person|individual|indiv|citizen|resident|taxpayer|voter|student|pupil|child|applicant|"
    "candidate|claimant|borrower|policyholder|cardholder|accountholder|insured|tenant",
    "customer|cust|client|member|subscriber|guest|passenger|buyer|shopper|visitor|player",
    "user|employee|emp|worker|staff",
)
_KEY = "id|identifier|key|no|nr|nbr|num|number|ref|uuid|guid"
_PERSONAL_NUMBER = r"mrn|ssn|nino|nhs ?(no|number)|medical record (no|number)|personnummer|bsn"
_PATTERNS = [
    re.compile(rf"(^| )(({people})s? ?({_KEY})|id ?({people})|{_PERSONAL_NUMBER})( hash(ed)?)?$")
    for people in _PEOPLE
]


def named_as_person(names: Sequence[str]) -> int | None:
    """The first column with a name such as `patient_id`, `customer_no` or `MEMBERID`."""
    words = [
        " ".join(re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))
        for name in names
    ]
    matches = (place for key in _PATTERNS for place, own in enumerate(words) if key.search(own))
    return next(matches, None)


def find_person(person: Any, names: Sequence[str]) -> int | None:
    """The place of the column that `fit`'s `person` means."""
    if person is False:
        return None
    return named_as_person(names) if person is None else position(person, names, "person")
