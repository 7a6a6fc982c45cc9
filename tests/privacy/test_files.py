"""No line of a file decides what the file is: record and replay, from bytes to model."""

import pickle
from functools import partial

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import hushtable as ht
from privacy.audit import check_neighbour, check_spend, record

ROWS = 600
fit = partial(ht.fit, epsilon=12, method="independent", insecure_seed=1)

# The lines down to the header, the pattern of a record, and the names that must come out.
FILES = {
    "plain": ("age,remark", "{n},good", ["age", "remark"]),
    "another delimiter in every row": (
        "full name,home",
        "Kim Orr,{n} Elm; Town",
        ["full name", "home"],
    ),
    "one column": ("remark", "good", ["remark"]),
    "one column of phrases": ("last remark", "very good", ["last remark"]),
    "double spacing": ("last remark\n", "good\n", ["last remark"]),
    "decimal commas": ("price", "{n},5", ["price"]),
    "decimal commas under a phrase": ("net price", "{n},5", ["net price"]),
    "unnamed columns": (",age,,sex,", ",{n},,F,", ["age", "sex"]),
    "title": ("Staff list\nage;remark", "{n};good", ["age", "remark"]),
    "titles": ("Staff, May 2026\nBy:,HR\n\na,b,c,d,e", "{n},1,2,x,y", list("abcde")),
    "inch marks": ("age,height", "{n},5'11\"", ["age", "height"]),
    "a quote in a name": ('name,height (")', "Ann,tall", ["name", 'height (")']),
    "a header like a note": ("# name,remark", "Ann,", ["# name", "remark"]),
    "a padded header": ("name,dx,,,", "Ann,flu", ["name", "dx"]),
    "an unnamed corner under a title": ("Staff list\n,dx", "{n},flu", ["column_1", "dx"]),
    "commas in the only column": ("name", "Orr, Kim", ["name"]),
    "delimiters in the only column": ("symptoms", "cough;fever", None),
    "one name over two columns": ("name,", "Ann,flu", None),
    "no header": ("Kim Orr,gout", "Ann Lee{n}{row},gout", None),
    "ambiguous": ("seen,age", "01/02/2024,{n}", None),
}
LINES = [
    *(
        b"Tom Day,flu,4 Oak Way; Leeds,",
        b"*,44,x,F,moved",
        b'44,"so-so',
        b'"',
        b"44",
        b"a;b;c;d;e;f",
    ),
    *(
        b"44,Jos\xe9",
        b"patient_id,age",
        b"Total,,5",
        b"sep=|",
        b"\xff\xfe\0",
        b"a\rb\rc",
        b"# note:",
    ),
    *(b"Tom Day,5'11\"", b"Day, Tom"),
]


def lines_of(pattern):
    return [pattern.format(n=20 + row % 60, row=row).encode() for row in range(ROWS)]


def replay(path, head, rows, additions, **options):
    def run(rows):
        path.write_bytes(b"\n".join([head.encode(), *rows, b""]))
        return partial(fit, path, **options)

    first = record(run(rows))
    for added in additions:
        for place in (0, 50, len(rows)):
            check_neighbour(first, run([*rows[:place], added, *rows[place:]]))
    return first


@pytest.mark.parametrize("name", FILES)
def test_one_more_line(name, tmp_path):
    head, pattern, names = FILES[name]
    # One name above the line `patient_id,age` and pairs of cells is a titled file, byte for byte.
    is_alike = "decimal commas" in name or name.startswith(("delimiters in", "one name"))
    lines = [line for line in LINES if not (is_alike and line.startswith(b"patient_id"))]
    run = replay(tmp_path / "t.csv", head, lines_of(pattern), lines)
    assert (run.model and list(run.model.schema)) == names
    if run.model:
        check_spend(run)


@pytest.mark.parametrize("title", ["", "Visits in May\n"])
@pytest.mark.parametrize("person", [None, "patient_id"])
def test_one_more_person_with_many_odd_lines(title, person, tmp_path):
    rows = [f"p{row // 2},{row % 7},ward".encode() for row in range(2 * ROWS)]
    odd = [b"x,1,wombat", b"x,1,Jos\xe9", b"x,1,2,3,4", b"x,1", b"x,,", b'x,1,"wombat']
    additions = [b"\n".join([line] * 500) for line in odd]
    run = replay(
        tmp_path / "t.csv", f"{title}patient_id,days,place", rows, additions, person=person
    )
    assert "each person" in run.model.receipt.unit


def test_one_more_row_of_a_sheet(tmp_path):
    def run(*added):
        book = openpyxl.Workbook()
        for row in [[None, "Staff list"], [None, "age", "pay"], *added, *[[None, 31, 2.5]] * ROWS]:
            book.active.append(row)
        book.create_sheet("About").append(["Ask first"])
        book.save(tmp_path / "t.xlsx")
        return partial(fit, tmp_path / "t.xlsx")

    first = record(run())
    assert list(first.model.schema) == ["age", "pay"]
    for row in (["*", 44, 1], [None, 44, 1, "moved"], [None, "refused", "unknown"], [None, 44]):
        check_neighbour(first, run(row))


@pytest.mark.parametrize(
    ("usual", "odd"),
    [
        (pa.array([1, 2], pa.int8()), pa.array([2**64 - 1], pa.uint64())),
        (pa.array([0.1, 0.7], pa.float32()), pa.array([1e300])),
        (pa.array([0, 10**11], pa.timestamp("s")), pa.array([1], pa.timestamp("ns"))),
    ],
    ids=str,
)
def test_the_only_row_of_a_part_with_a_wider_type(usual, odd, tmp_path):
    def run(rows):
        values = pa.concat_arrays([usual] * ROWS)
        pq.write_table(pa.table({"who": range(2 * ROWS), "x": values}), tmp_path / "a.parquet")
        pq.write_table(pa.table({"who": [-1], "x": odd})[:rows], tmp_path / "b.parquet")
        return partial(fit, tmp_path, person="who")

    check_neighbour(record(run(0)), run(1))


def test_a_folders_value_is_in_no_pickle(tmp_path):
    table = pa.table({"x": np.arange(ROWS) % 9, "dx": ["kuru"] + ["flu"] * (ROWS - 1)})
    pq.write_to_dataset(table, tmp_path, ["dx"])
    assert "kuru" not in str(fit(tmp_path).inputs)
    assert b"kuru" not in pickle.dumps(fit(sorted(tmp_path.glob("*/*"))))


def test_a_dask_frame_is_computed_once():
    """Were a random step run again for each partition, one person could land in several."""
    dask, dask_frames = pytest.importorskip("dask"), pytest.importorskip("dask.dataframe")
    runs, table = [], pd.DataFrame({"x": np.arange(ROWS) % 9})
    shuffled = dask.delayed(lambda: runs.append(1) or table.sample(frac=1))()
    fit(dask_frames.from_delayed([shuffled[n::3] for n in range(3)], meta=table))
    assert runs == [1]


def test_an_error_from_a_dask_reader_quotes_no_cell(tmp_path):
    dask_frames = pytest.importorskip("dask.dataframe")
    (tmp_path / "t.csv").write_text("x\n" + "1\n" * 5_000 + "wombat\n")
    with pytest.raises(ht.InputError, match="Dask task failed") as refusal:
        fit(dask_frames.read_csv(tmp_path / "t.csv", blocksize=2_000))
    assert "wombat" not in str(refusal.value)
    assert refusal.value.__context__ is None
