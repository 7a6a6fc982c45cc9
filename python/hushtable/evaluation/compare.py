"""`evaluate`: any two tables in, scores out."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from hushtable.base.options import check_whole, position, whole
from hushtable.base.progress import announce
from hushtable.errors import InputError, OptionError
from hushtable.evaluation.coding import MOST_LABELS, Coded, Coding, choose_coding, is_key
from hushtable.evaluation.prediction import require_learner
from hushtable.evaluation.result import Evaluation
from hushtable.evaluation.rows import read_sample
from hushtable.evaluation.scoring import score
from hushtable.evaluation.values import Values
from hushtable.fitting.options import Conventions, conventions
from hushtable.io.reading import ReadOptions, Table, open_exactly
from hushtable.io.storage import is_text
from hushtable.io.writing.formulas import guarded, unguarded


def evaluate(
    real: Any,
    synthetic: Any,
    target: Any = None,
    holdout: Any = None,
    *,
    ignore: Iterable[Any] | str = (),
    bins: int = 20,
    seed: int = 0,
    read_alike: bool = False,
    decimal: str | None = None,
    day_first: bool | None = None,
    **reading: Any,
) -> Evaluation:
    """Score a synthetic table against the real one. The result is NOT private.

    Args:
        real: The real table, in any form that `fit` takes.
        synthetic: The synthetic table, likewise.
        target: A column to predict, to compare models trained on each table.
        holdout: Real rows that the fit never saw. They test those models, and show whether
            synthetic rows lie closer to the rows that it did see.
        ignore: Columns to leave out, such as keys.
        bins: How many bins a column of numbers or dates is compared in, from 2 to 100.
        seed: Seeds the samples and splits that the scores use.
        read_alike: Whether `reading` applies to the synthetic file too.
        decimal: The decimal mark of numbers written as text: "." or ",".
        day_first: Whether 01/02/2024 is the first of February.
        reading: `fit`'s encoding, delimiter, header_row and sheet, for the real and holdout files.

    Example:
        >>> from hushtable.demo import residents
        >>> real = residents(5_000)
        >>> evaluation = ht.evaluate(real, ht.synthesize(real, epsilon=1))
        >>> evaluation.to_dict()["private"]
        False
    """
    whole("bins", bins, 2, 100)
    check_whole("seed", seed, 0, 2**64)
    if unknown := reading.keys() - vars(ReadOptions()):
        raise OptionError(f"evaluate has no option {min(unknown)!r}: see help(ht.evaluate)")
    spelling, options = conventions(decimal, day_first), ReadOptions(**reading)
    tables = {
        "real": open_exactly(real, options),
        "synthetic": open_exactly(synthetic, options if read_alike else ReadOptions()),
    }
    if holdout is not None:
        is_file = isinstance(holdout, str | os.PathLike | list | tuple)
        tables["holdout"] = open_exactly(holdout, options if is_file else ReadOptions())
    notes: list[str] = []
    headers = {role: _header(table, tables["real"].names) for role, table in tables.items()}
    names = _shared_names(headers, [ignore] if isinstance(ignore, str | int) else ignore, notes)
    if target is not None:
        target = names[position(target, names, "target")]
        require_learner()

    rng, coded = np.random.default_rng(seed), {}
    for role, table in tables.items():
        announce(f"Reading the {role} table")
        rows, total = read_sample(table, [headers[role][name] for name in names], role, rng)
        rows = pa.table([unguarded(c) if is_text(c.type) else c for c in rows.columns], names)
        if role == "real":
            codings = _choose_codings(rows, target, bins, spelling, notes)
        coded[role] = _encode(rows, total, codings, target, spelling)
        if len(rows) < total:
            notes.append(f"Scored {len(rows):,} random rows of the {role} table's {total:,}.")
        del rows
    inputs = [path for table in tables.values() for path in table.sources]
    return Evaluation(*score(coded, codings, target, notes, rng), inputs)


def _listed(names: Iterable[str]) -> str:
    shown = list(map(repr, names))
    return ", ".join(shown[:10]) + f" and {len(shown) - 10:,} more" * (len(shown) > 10)


def _header(table: Table, real: Sequence[str]) -> dict[str, str]:
    """The table's names, each under the real table's name for it, from before a CSV guarded it."""
    written = guarded(pa.array(real, pa.string())).to_pylist()
    originals = {own: name for own, name in zip(written, real, strict=True) if own not in real}
    return {originals.get(name, name): name for name in table.names}


def _shared_names(
    headers: Mapping[str, Mapping[str, str]], ignore: Iterable[Any], notes: list[str]
) -> list[str]:
    real, synthetic = headers["real"], headers["synthetic"]
    everything = list(dict.fromkeys([*real, *synthetic]))
    ignored = {everything[position(name, everything, "ignore")] for name in ignore}
    shared = set(real) & set(synthetic)
    if lone := [name for name in everything if name not in shared and name not in ignored]:
        notes.append(f"Left out, being in one table only: {_listed(lone)}.")
    if not (names := [name for name in real if name in shared and name not in ignored]):
        raise InputError("the tables have no column in common to score: check their headers")
    if "holdout" in headers and (absent := set(names) - set(headers["holdout"])):
        raise InputError(f"the holdout table lacks {_listed(sorted(absent))}: add or ignore them")
    return names


def _choose_codings(
    rows: pa.Table, target: str | None, bins: int, spelling: Conventions, notes: list[str]
) -> dict[str, Coding]:
    codings = {}
    for name in rows.column_names:
        values = Values(name, rows[name], spelling)
        if name == target or not is_key(values):
            codings[name] = choose_coding(values, bins)
    if not codings:
        raise InputError("every shared column is a key or free text: there is nothing to score")
    if keys := [name for name in rows.column_names if name not in codings]:
        notes.append(f"Left out, as keys or free text: {_listed(keys)}.")
    if cut := [name for name, coding in codings.items() if len(coding.keys) == MOST_LABELS]:
        notes.append(f"Labels past the {MOST_LABELS} commonest count as one in {_listed(cut)}.")
    return codings


def _encode(
    rows: pa.Table,
    total: int,
    codings: Mapping[str, Coding],
    target: str | None,
    spelling: Conventions,
) -> Coded:
    shape, numbers = (len(codings), len(rows)), None
    codes, positions = np.empty(shape, np.uint16), np.empty(shape, np.int16)
    for column, (name, coding) in enumerate(codings.items()):
        values = Values(name, rows[name], spelling)
        codes[column], positions[column] = coding.encode(values)
        if name == target and coding.bins:
            numbers = coding.numbers(values)[values.of_rows]
    return Coded(codes, positions, total, numbers)
