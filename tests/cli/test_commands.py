import io
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

import hushtable as ht
from hushtable.demo import residents

QUICK = "--epsilon 2 --method independent"


@pytest.fixture
def start(run):
    """Start a real process that samples for far longer than any test waits."""
    run(f"fit people.csv -o people.model {QUICK}")
    processes = []

    def start(output):
        line = f"-m hushtable sample people.model --rows 300000000 -o {output}".split()
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        processes.append(subprocess.Popen([sys.executable, *line], text=True, **pipes))
        return processes[-1]

    yield start
    for process in processes:
        with process:
            process.kill()


def test_synth_writes_the_same_columns_and_about_as_many_rows(run):
    code, output, messages = run(f"synth people.csv -o out.csv {QUICK}")
    rows = pd.read_csv("out.csv")
    assert (code, output) == (0, "")
    assert "Wrote out.csv. (ε=2, δ=1e-09)-differentially private" in messages
    assert "published as they stand: 'age', 'income'," in messages
    assert list(rows) == list(residents(1))
    assert len(rows) == pytest.approx(3_000, abs=200)


def test_standard_output_has_only_data_and_a_seed_repeats_it(run):
    first, second = (run(f"synth people.csv -o - --rows 9 --insecure-seed 1 {QUICK}") for _ in "12")
    assert first == second
    assert pd.read_csv(io.StringIO(first[1])).shape == (9, 7)
    assert "not private" in first[2]


def test_fit_inspect_edit_and_sample(run):
    run(f"fit people.csv -o first.model --insecure-seed 1 {QUICK}")
    shown = run("inspect first.model")[1]
    assert "Spent on" in shown
    assert "housing: Categorical(labels=('owned', 'rented', 'shared')" in shown
    toml = run("inspect first.model --toml")[1]
    Path("schema.toml").write_text(toml.replace('"shared",', '"shared", "boat",'))
    run(f"fit people.csv -o second.model --schema schema.toml {QUICK}")
    assert "boat" in ht.load("second.model").schema["housing"].labels
    assert run("sample second.model -o out.parquet --rows 50")[0] == 0
    assert pd.read_parquet("out.parquet").shape == (50, 7)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("synth people.csv -o out.csv", "Missing option '--epsilon'"),
        ("synth people.csv -o out.csv --epsilon 0", "epsilon"),
        ("synth people.csv -o out.csv --epsilon nan", "epsilon"),
        ("synth people.csv -o out.csv --epsilon 1 --method best", "privbayes"),
        ("synth people.csv -o out.csv --epsilon 1 --target agee", "did you mean 'age'"),
        ("synth people.csv -o out.csv --epsilon 1 --schema absent.toml", "absent.toml"),
        ("synth people.csv -o out.csv --epsilon 1 --delta 0", "declare"),
        ("synth people.csv -o out.csv --epsilon 1 --ledger absent.db", "absent.db"),
        ("synth absent.csv -o out.csv --epsilon 1", "absent.csv"),
        ("synth people.csv -o ./people.csv --epsilon 1", "also an input"),
        ("synth people.csv -o out.doc --epsilon 1", ".csv"),
        ("synth people.csv -o absent/out.csv --epsilon 1", "absent"),
        ("synth people.csv -o out.csv --epsilon 1 --format parquet", "suffix"),
        ("fit people.csv -o people.csv --epsilon 1", "also an input"),
        ("fit people.csv -o - --epsilon 1", "name a file"),
        ("sample people.csv -o out.csv", "not a hushtable model"),
        ("inspect absent.model", "cannot be read"),
        ("check absent.csv", "absent.csv"),
    ],
)
def test_an_error_is_one_line_and_changes_nothing(run, line, message):
    content = Path("people.csv").read_bytes()
    code, output, messages = run(line)
    assert (bool(code), output, messages.count("\n")) == (True, "", 1)
    assert message in messages
    assert [path.read_bytes() for path in Path().iterdir()] == [content]


def test_a_ledger_is_charged_only_by_fits_that_can_be_written(run):
    ht.Accountant(2.5, 1e-8, path="ledger.db")
    for output in (
        "absent/out.csv",
        "ledger.db",
        f"out.xlsx --rows {2**21}",
        "a.csv --rows 2" + "0" * 13,
    ):
        assert run(f"synth people.csv --ledger ledger.db {QUICK} -o {output}")[0]
    assert run(f"synth people.csv -o first.csv --ledger ledger.db {QUICK}")[0] == 0
    assert run(f"synth people.csv -o second.csv --ledger ledger.db {QUICK}")[0] == 1
    assert not Path("second.csv").exists()


def test_check_shows_how_cells_are_read(run):
    Path("odd.csv").write_text("day;pay\n01/02/2024;1,5\n03/04/2024;?\nTotal;1,5\n")
    shown = run("check odd.csv")[1]
    assert shown.startswith("NOT PRIVATE")
    for part in ("'1,5', read as 1.5", "pass --day-first or --month-first", "1 dropped as totals"):
        assert part in shown
    assert "read as 2024-02-01" in run("check odd.csv --day-first")[1]


def test_demo_shows_a_receipt_and_a_comparison(run):
    code, output, _ = run("demo")
    assert code == 0
    assert "differentially private" in output
    assert "Mean age" in output


def test_a_closed_pipe_ends_the_command_quietly(start):
    process = start("-")
    assert process.stdout.readline().startswith("age,")
    process.stdout.close()
    process.wait(60)
    assert process.stderr.read() == ""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_the_earlier_file_and_nothing_else(start, stop):
    Path("out.csv").write_text("earlier")
    before, process = set(Path().iterdir()), start("out.csv")
    while set(Path().iterdir()) == before and process.poll() is None:
        time.sleep(0.01)
    process.send_signal(stop)
    assert process.wait(60) == 130
    assert process.stderr.read().strip() == "Interrupted."
    assert set(Path().iterdir()) == before
    assert Path("out.csv").read_text() == "earlier"
