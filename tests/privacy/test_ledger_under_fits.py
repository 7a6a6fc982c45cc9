"""Real fits in other processes, killed or racing, leave a ledger that tells the truth."""

import subprocess
import sys
from contextlib import ExitStack

import pandas as pd
import pytest

import hushtable as ht
from hushtable.accounting import fit_cost
from hushtable.io.reading.table import Partition

# The child stops at the named progress message, and goes on when it is sent a line.
FIT = """
import sys, pandas as pd, hushtable as ht
from hushtable.base import progress
ledger, model, pause = sys.argv[1:]
fit, accountant = ht.fit, ht.Accountant.open(ledger)
def listen(message):
    if message == pause:
        print("waiting", flush=True)
        input()
progress.listener.set(listen)
listen("start")
try:
    table = pd.DataFrame({"a": [0, 1] * 2000, "b": [1, 0] * 2000})
    fit(table, 0.3, delta=0, method="mst", accountant=accountant).save(model)
except ht.BudgetExceeded:
    sys.exit(3)
"""


def start(ledger, model, pause):
    command = [sys.executable, "-c", FIT, ledger, model, pause]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


@pytest.mark.parametrize("pause", ["Reading", "Choosing pairs"])
def test_a_killed_fit_stays_spent(tmp_path, pause):
    accountant = ht.Accountant(1, 0, ledger := tmp_path / "ledger.db")
    with start(ledger, tmp_path / "model", pause) as child:
        assert child.stdout.readline() == "waiting\n"
        child.kill()
    assert [entry.cost for entry in accountant.entries] == [fit_cost(0.3, 0)]
    assert not (tmp_path / "model").exists()


def test_of_eight_racing_fits_exactly_those_that_fit_the_cap_release(tmp_path):
    accountant = ht.Accountant(1, 0, ledger := tmp_path / "ledger.db")
    with ExitStack() as stack:
        children = [
            stack.enter_context(start(ledger, tmp_path / f"{n}.model", "start")) for n in range(8)
        ]
        for child in children:
            child.stdout.readline()
        for child in children:
            print(file=child.stdin, flush=True)
    assert sorted(child.returncode for child in children) == [0] * 3 + [3] * 5
    released = [ht.load(path).receipt.epsilon for path in tmp_path.glob("*.model")]
    assert released == [entry.cost.epsilon for entry in accountant.entries] == [0.3] * 3


def test_a_refused_fit_reads_no_row(monkeypatch):
    monkeypatch.delattr(Partition, "batches")
    table, accountant = pd.DataFrame({"who": [1, 1], "x": [2, 3]}), ht.Accountant(0.5, 1e-6)
    for options in ({}, {"person": "who"}):
        with pytest.raises(ht.BudgetExceeded):
            ht.fit(table, 1, accountant=accountant, **options)
    with pytest.raises(ht.BudgetExceeded):
        ht.fit_tables({"people": table}, 1, person_table="people", accountant=accountant)
    assert not accountant.entries
