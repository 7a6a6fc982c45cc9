"""Finds which columns are constant within a person, and how many rows each person keeps."""

from itertools import compress

import numpy as np

from hushtable.base.arrays import Floats
from hushtable.base.progress import announce
from hushtable.discovery.histogram import NoisyHistogram
from hushtable.discovery.questions import ColumnDraft
from hushtable.discovery.settings import SETTINGS
from hushtable.estimation.measurement import Measurement, Total
from hushtable.features.bucketizers import Intervals
from hushtable.features.codec import Codec
from hushtable.features.quantities import MAX_CHILDREN, ChildCount, Quantity, Varies
from hushtable.features.scale import Scale
from hushtable.io.storage import Storage
from hushtable.privacy import Curator, View
from hushtable.schema import Integer

_VARIES = Codec(labels=(False, True))
_HAS_SEVERAL = Intervals(Scale("integer"), np.array([1.0, 2.0, np.inf]), (1, 2))


def count_people(curator: Curator) -> tuple[Total, bool]:
    """How many people there are, and whether noisy counts show any with several rows."""
    people = curator.view(View(0, (ChildCount(1),)))
    seen = Measurement.of((), np.zeros(2), np.inf)
    for share in SETTINGS.several_rows_shares:
        (counts,), noise = people.histograms(
            {ChildCount(1): _HAS_SEVERAL}, curator.budget * share, "row count"
        )
        seen = seen.averaged(Measurement.of((), counts[:2], noise.sigma))
        noise, several = seen.noise_scale(noise.is_laplace), seen.counts[1]
        # A closer look is for small tables, where the noise could hide a good share of people.
        are_few = (
            several + noise.threshold(SETTINGS.hint_z) < SETTINGS.few_people * seen.counts.sum()
        )
        if are_few or several > noise.threshold(SETTINGS.ample_z):
            break
    return Total([seen]), bool(several > noise.threshold(SETTINGS.probable_z))


def find_constants(curator: Curator, columns: list[str], budget: float) -> list[str]:
    """The columns in which almost no person with several rows has different values."""
    announce("Discovering what is constant within a person")
    constant: list[str] = []
    for share in SETTINGS.constant_shares:
        if not columns:
            break
        bucketizers: dict[Quantity, Codec] = {Varies(1, column): _VARIES for column in columns}
        people = curator.view(View(0, tuple(bucketizers)))
        tables, noise = people.histograms(bucketizers, budget * share, "constant columns")
        same, varying = np.array(tables)[:, :2].T
        several = float(np.mean(same + varying))
        is_possible = varying < SETTINGS.few_people * several + noise.threshold(SETTINGS.likely_z)
        columns = list(compress(columns, is_possible))
        constant = columns if several > noise.threshold(SETTINGS.ample_z) else []
        if noise.sigma < several * SETTINGS.few_people / SETTINGS.likely_z:
            break
    return constant


def count_draft(name: str, table: int, least: int) -> ColumnDraft:
    """The column that says how many children each row has, before any cap."""
    column = Integer(least, MAX_CHILDREN, missing=False, step=1)
    return ColumnDraft(
        name, ChildCount(table), Storage("integer", nullable=False), column, is_needed=True
    )


def settle_count(draft: ColumnDraft, rows: float) -> None:
    """Guess a few children if their range is in doubt: a wrong one could sample a vast table."""
    if histogram := draft.histogram:
        sigma = histogram.variance[histogram.mass > 0].sum() ** 0.5
        # Counts that were kept for being high can add up to far more than the rows.
        if min(histogram.mass.sum(), rows) >= SETTINGS.sure_z * sigma:
            return
    draft.histogram = NoisyHistogram.flat(np.arange(draft.bounds[0], SETTINGS.guessed_children + 2))


def choose_cap(codec: Codec, counts: Floats) -> int:
    """A cap on children, from the noisy counts of the column that says how many each row has.

    Noise grows with the cap, so it stops at most of the rows, or before noise outgrows them.
    """
    children, people = _families(codec, counts)
    cap = 1
    while cuts_rows(codec, counts, cap):
        larger = max(cap + 1, int(cap * SETTINGS.cap_growth))
        if (
            people @ np.minimum(children, larger) / larger
            < SETTINGS.min_signal_share * people.sum()
        ):
            break
        cap = larger
    return cap


def cuts_rows(codec: Codec, counts: Floats, cap: int) -> bool:
    """Whether a cap leaves out more than a few of the children."""
    children, people = _families(codec, counts)
    return bool(people @ np.minimum(children, cap) < SETTINGS.kept_rows * (people @ children))


def _families(codec: Codec, counts: Floats) -> tuple[Floats, Floats]:
    """Each number of children, and how many rows have it. Rows with none are left out."""
    assert codec.bins is not None
    edges, shares, bins = codec.bins.pieces()
    children = (edges[:-1] + edges[1:] - 1) / 2
    return children, shares * counts.clip(0)[bins] * (children > 0)
