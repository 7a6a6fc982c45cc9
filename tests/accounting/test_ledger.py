import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from click.testing import CliRunner

import hushtable as ht
from hushtable.accounting import Cost, fit_cost
from hushtable.cli.budget import budget

PRELUDE = "import sys, hushtable as ht; from hushtable.accounting import Cost; path = sys.argv[1]\n"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a ledger?#.db"


@pytest.fixture
def format_1(path):
    shutil.copy(Path(__file__).parents[1] / "fixtures" / "ledger-format-1.db", path)
    return path


def start(code, path):
    command = [sys.executable, "-c", PRELUDE + code, path]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def test_a_killed_process_leaves_its_charge_spent(path):
    code = "ht.Accountant(1, 0, path).charge(Cost.pure(0.75), 'lost'); print(flush=True); input()"
    with start(code, path) as child:
        child.stdout.readline()
        child.kill()
    assert ht.Accountant.open(path).remaining.epsilon == 0.25


def test_a_process_killed_while_it_holds_the_lock_blocks_no_one(path):
    accountant = ht.Accountant(1, 0, path)
    code = """
import sqlite3
database = sqlite3.connect(path)
database.execute("BEGIN EXCLUSIVE")
database.execute("UPDATE cap SET epsilon = 9")
print(flush=True); input()
"""
    with start(code, path) as child:
        child.stdout.readline()
        child.kill()
    accountant.charge(Cost.pure(1), "after")
    assert ht.Accountant.open(path).remaining.epsilon == 0


def test_racing_processes_create_one_ledger_and_cannot_overspend(path):
    code = """
import time
from hushtable.accounting import ledger
# Dawdle between the check and the insert, where a rival would slip in if the lock lapsed.
ledger._row = lambda entry, row=ledger._row: time.sleep(0.02) or row(entry)
print(flush=True); input()
accountant = ht.Accountant(1, 0, path)
for _ in range(10):
    try:
        accountant.charge(Cost.pure(0.04), "race")
        print("admitted")
    except ht.BudgetExceeded:
        print("refused")
"""
    with ExitStack() as stack:
        children = [stack.enter_context(start(code, path)) for _ in range(8)]
        for child in children:
            child.stdout.readline()
        for child in children:
            print(file=child.stdin, flush=True)
        outcomes = [word for child in children for word in child.stdout.read().split()]
    assert (outcomes.count("admitted"), outcomes.count("refused")) == (25, 55)
    assert len(ht.Accountant.open(path).entries) == 25


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_cannot_spend_its_parents_memory(path):
    code = """
import os
accountant = ht.Accountant(1)
if os.fork() == 0:
    try:
        accountant.charge(Cost.pure(1), "child")
    except ht.LedgerError as error:
        print(error)
"""
    with start(code, path) as child:
        assert "share it with path=" in child.stdout.read()


def test_a_format_1_ledger_still_opens(format_1):
    accountant = ht.Accountant(3, 1e-6, format_1)
    labels = [(entry.label, entry.group) for entry in accountant.entries]
    assert labels == [("fit", None), ("count", None), ("mean", ("region", "north"))]
    assert accountant.spent.rho == pytest.approx(fit_cost(1, 1e-9).rho + 0.02 + 0.005)
    assert accountant.spent.threshold_delta == pytest.approx(2e-10, rel=1e-12, abs=0)
    accountant.charge(Cost.pure(0.1), "new")
    assert len(ht.Accountant.open(format_1).entries) == 4


def test_the_cap_cannot_be_restated(format_1):
    with pytest.raises(ht.LedgerError, match=r"has the cap ε=3\.0, δ=1e-06"):
        ht.Accountant(4, 1e-6, format_1)


def test_a_missing_ledger_is_never_recreated_empty(path):
    accountant = ht.Accountant(1, 0, path)
    path.unlink()
    for call in (lambda: ht.Accountant.open(path), lambda: accountant.charge(Cost.pure(1), "late")):
        with pytest.raises(ht.LedgerError, match="there is no ledger"):
            call()
    assert not path.exists()
    with pytest.raises(ht.LedgerError, match="writable"):
        ht.Accountant(1, 0, path / "in no folder.db")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("PRAGMA user_version = 2", "format 2; upgrade"),
        ("PRAGMA application_id = 0", "not a ledger"),
        ("DELETE FROM cap", "damaged"),
        ("UPDATE cap SET renyi_order = 1", "damaged"),
        ("UPDATE cap SET epsilon = 30", "replaced"),
        ("UPDATE entries SET rho = -1", "damaged"),
        ("UPDATE entries SET epsilon = 'none'", "damaged"),
        ("DROP TABLE entries", "intact"),
    ],
)
def test_a_damaged_ledger_admits_nothing(format_1, change, cause):
    accountant = ht.Accountant.open(format_1)
    with closing(sqlite3.connect(format_1)) as database, database:
        database.execute(change)
    with pytest.raises(ht.LedgerError, match=cause):
        accountant.charge(Cost.pure(0.1), "step")


def test_another_kind_of_file_is_left_alone(path):
    path.write_text("age,pay\n" * 100)
    with pytest.raises(ht.LedgerError, match="not a ledger"):
        ht.Accountant(1, 0, path)
    assert path.read_text() == "age,pay\n" * 100


def run(*arguments):
    return CliRunner().invoke(budget, list(map(str, arguments)), env={"COLUMNS": "120"})


def test_the_command_creates_and_shows_a_ledger(path):
    assert "Left   ε=2 for one pure release" in run(path, "--epsilon", 2).stdout
    accountant = ht.Accountant(2, 1e-6, path)
    accountant.parallel("region", "north").charge(Cost.pure(0.5), "[bold]pay")
    shown = run(path).stdout
    for text in ("[bold]pay", "region=north", "Spent  ε=0.5", "Left   ε=1.5", "fit at δ=1e-09"):
        assert text in shown


def test_the_command_does_not_guess_a_cap(path):
    assert isinstance(run(path).exception, ht.LedgerError)
    assert "give --epsilon too" in run(path, "--delta", 0).stderr
    assert not path.exists()


@pytest.mark.parametrize("on_disk", [False, True])
def test_a_charge_in_two_steps_is_one_entry(path, on_disk):
    accountant = ht.Accountant(1, 0, path if on_disk else None)
    with pytest.raises(ht.BudgetExceeded):
        accountant.charge_in_two_steps(Cost.pure(1.5), 0.1, "too much")
    finish = accountant.charge_in_two_steps(Cost.pure(0.5), 0.25, "fit")
    overtaken = accountant.charge_in_two_steps(Cost.pure(0.75), 0.25, "rival")
    assert accountant.spent.epsilon == 0.3125
    finish()
    with pytest.raises(ht.BudgetExceeded):
        overtaken()
    assert [(e.label, e.cost.epsilon) for e in accountant.entries] == [
        ("fit", 0.5),
        ("rival", 0.1875),
    ]
