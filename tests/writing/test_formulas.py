import csv

import pandas as pd
import pyarrow as pa
import pytest

import hushtable as ht
from hushtable.io.writing import write_table

RUN = [
    "=1+1",
    "@SUM(A1)",
    "+cmd|' /C calc'!A0",
    "-2+3",
    " =1",
    "\t=1",
    "\r\n=1",
    '=A("b",1)',
    "-A1",
]
RUN += ["-5\n+A1", "--1", "-1e", "=5"]
KEPT = [
    "-5",
    "-",
    "+1.5",
    "A+",
    "+/-",
    "--",
    "-1e-07",
    "-1,234.50",
    "-$3",
    "-5 %",
    "a=b",
    "'a",
    "=",
]


@pytest.mark.parametrize(("name", "delimiter"), [("a.csv", ","), ("a.tsv", "\t")])
@pytest.mark.parametrize("kind", [pa.string(), pa.large_string()])
def test_only_what_a_spreadsheet_would_run_is_marked_as_text(name, delimiter, kind, tmp_path):
    text = pa.array([*RUN, *KEPT, None], kind)
    table = pa.table({"=a": text, "-1": text.dictionary_encode(), "n": [-2.5] * len(text)})
    write_table(tmp_path / name, lambda _: table, 1, len(table))
    with (tmp_path / name).open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file, delimiter=delimiter)
    assert header == ["'=a", "-1", "n"]
    assert rows == [[cell, cell, "-2.5"] for cell in [*(f"'{c}" for c in RUN), *KEPT, ""]]


def test_evaluate_matches_marked_text_with_its_original(tmp_path):
    real = pd.DataFrame({"=a": ["=1+1", "-2+3", "'=x", "'y", "y"] * 40, "b": ["@b", "-"] * 100})
    real.to_csv(tmp_path / "real.csv", index=False)
    write_table(tmp_path / "out.csv", lambda _: pa.table(real), 1, len(real))
    for original in (real, tmp_path / "real.csv"):
        scores = ht.evaluate(original, tmp_path / "out.csv").scores
        assert {c.name: c.error.synthetic for c in scores.columns} == {"=a": 0, "b": 0}
