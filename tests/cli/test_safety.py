"""The commands harm neither a ledger nor a terminal."""

import csv
import io
import json
import os
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

import click
import numpy as np
import pandas as pd
import pytest

import hushtable as ht
from hushtable.accounting import Cost

QUICK = "--epsilon 9 --method mst --insecure-seed 1"
ODD = "a\x1b[2J\x9b\u202e\u2028\r\nz"
SHOWN = r"a\x1b[2J\x9b\u202e\u2028\r\nz"


def assert_tame(text):
    assert text.replace(os.linesep, "").replace("\n", "").isprintable()


@pytest.fixture
def odd(run):
    """A table and its model, with control characters in names and labels."""
    labels = np.tile([ODD, "plain"], 500)
    text = [f"some free text of many words, number {n}" for n in range(1000)]
    table = pd.DataFrame({ODD: labels, "same": labels, f"text{ODD}": text})
    table.to_parquet("odd.parquet")
    assert run(f"fit odd.parquet -o odd.model {QUICK}")[0] == 0


@pytest.mark.parametrize(
    "line",
    [
        f"synth odd.parquet -o out.csv {QUICK}",
        f"fit odd.parquet -o out.model {QUICK}",
        "sample odd.model -o out.csv",
        "inspect odd.model",
        "check odd.parquet",
        "evaluate odd.parquet odd.parquet",
        "sweep odd.parquet --epsilons 9 --method mst",
        f"check {ODD}.csv",
        f"inspect {ODD}",
        f"budget {ODD}",
        f"inspect odd.model {ODD}",
    ],
    ids=ascii,
)
def test_control_characters_are_shown_as_text(run, odd, line):
    shown = "".join(run(line)[1:])
    assert SHOWN in shown
    assert_tame(shown)
    assert "\nz" not in shown


def test_a_ledgers_labels_are_shown_as_text(run, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    ht.Accountant(1, 0, "ledger.db").parallel(ODD, ODD).charge(Cost.pure(0.5), ODD)
    assert run("budget ledger.db")[1].count(SHOWN) == 3


def test_a_tables_name_is_shown_as_text(run):
    people = pd.DataFrame({"id": range(500), "kind": ["a", "b"] * 250})
    tables = {"people": people, ODD: people.rename(columns={"id": "owner"})}
    links = [ht.Link(f"{ODD}.owner", "people.id", 1)]
    ht.fit_tables(tables, 9, person_table="people", links=links, method="mst").save("m")
    for line in ("inspect m", "inspect m --toml"):
        shown = run(line)[1]
        assert SHOWN in shown
        assert "\nz" not in shown
        assert_tame(shown)


def test_data_on_standard_output_keeps_its_meaning(run, odd):
    toml = run("inspect odd.model --toml")[1]
    assert ODD in tomllib.loads(toml)["columns"][ODD]["labels"]
    scores = run("evaluate odd.parquet odd.parquet --json")[1]
    assert ODD in [column["name"] for column in json.loads(scores)["columns"]]
    assert_tame(toml + scores)


@pytest.mark.parametrize(
    ("is_terminal", "label"), [(False, ODD), (True, SHOWN)], ids=["pipe", "tty"]
)
def test_rows_are_exact_unless_they_go_to_a_terminal(run, odd, is_terminal, label, monkeypatch):
    sink = io.BytesIO()
    with monkeypatch.context() as patch:
        stdout = SimpleNamespace(buffer=sink, flush=sink.flush, isatty=lambda: is_terminal)
        patch.setattr(sys, "stdout", stdout)
        run("sample odd.model -o -")
    header, *rows = csv.reader(io.StringIO(sink.getvalue().decode(), newline=""))
    assert header[0] == label
    assert label in {row[0] for row in rows}


def test_the_letters_of_any_script_are_shown_as_they_are(run):
    name = "می\u200cخواهم\u00a0年齢"
    assert name in run(f"check {name}.csv")[2]


@pytest.mark.parametrize(
    "line",
    ["fit -o other.csv", "synth -o other.csv", "synth -o out.csv --report other.csv"],
)
def test_a_ledger_that_the_command_does_not_name_is_kept(run, line):
    charged, other = ht.Accountant(20, 1e-6, "ledger.db"), ht.Accountant(1, 0, "other.csv")
    code, _, message = run(f"{line} people.csv --ledger ledger.db {QUICK}")
    assert (code, "is a ledger" in message) == (1, True)
    assert charged.entries == other.entries == []


def test_a_glob_stays_one_argument_on_windows(run, monkeypatch):
    Path("people2.csv").write_bytes(Path("people.csv").read_bytes())
    monkeypatch.setattr(click.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    assert "6,000 rows" in run("check people*.csv")[1]


@pytest.mark.parametrize("source", ["parts", "parts/*.csv", "parts/**/*.csv"])
@pytest.mark.parametrize("output", ["parts/out.csv", "parts/people.csv"])
def test_an_output_among_its_inputs_is_refused(run, source, output):
    Path("parts").mkdir()
    Path("people.csv").rename("parts/people.csv")
    assert "input" in run(f"synth {source} -o {output} {QUICK}")[2]
    assert [path.name for path in Path("parts").iterdir()] == ["people.csv"]
    assert run(f"synth {source} -o out.csv --report parts/report.html {QUICK}")[0] == 0


def test_rows_can_be_protected_alone(run):
    Path("visits.csv").write_text("patient_id,days\n" + "1,2\n" * 999)
    assert "each person" in run("synth visits.csv -o a.csv --epsilon 1")[2]
    assert "each row" in run("synth visits.csv -o a.csv --no-person --epsilon 1")[2]
    assert run(f"synth visits.csv -o a.csv --no-person --person days {QUICK}")[0] == 2
