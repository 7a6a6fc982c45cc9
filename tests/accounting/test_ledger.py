import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path, PureWindowsPath

import pytest
from click.testing import CliRunner

import hushtable as ht
from hushtable.accounting import Cost, fit_cost, ledger
from hushtable.accounting.cap import Cap
from hushtable.cli.budget import budget

FIXTURES = Path(__file__).parents[1] / "fixtures"
PRELUDE = "import sys, hushtable as ht; from hushtable.accounting import Cost; path = sys.argv[1]\n"


@pytest.fixture
def path(tmp_path):
    return tmp_path / f"a ledger%20#{'?' * (os.name == 'posix')}.db"


@pytest.fixture
def format_1(path):
    shutil.copy(FIXTURES / "ledger-format-1.db", path)
    return path


@pytest.fixture
def format_2(path):
    shutil.copy(FIXTURES / "ledger-format-2.db", path)
    return path


def execute(path, statement):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement).fetchall()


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
from hushtable.accounting import ledger_format
# Dawdle between the check and the insert, where a rival would slip in if the lock lapsed.
ledger_format._row = lambda entry, row=ledger_format._row: time.sleep(0.02) or row(entry)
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


@pytest.mark.parametrize("version", ["format_1", "format_2"])
def test_a_ledger_of_each_format_still_opens(version, request):
    path = request.getfixturevalue(version)
    accountant = ht.Accountant(3, 1e-6, path)
    labels = [(entry.label, entry.group) for entry in accountant.entries]
    assert labels == [("fit", None), ("count", None), ("mean", ("region", "north"))]
    assert accountant.spent.rho == pytest.approx(fit_cost(1, 1e-9).rho + 0.02 + 0.005)
    assert accountant.spent.threshold_delta == pytest.approx(2e-10, rel=1e-12, abs=0)
    accountant.charge(Cost.pure(0.1), "new")
    assert len(ht.Accountant.open(path).entries) == 4


def test_a_format_1_ledger_gains_a_checksum_with_its_first_charge(format_1):
    content = format_1.read_bytes()
    accountant = ht.Accountant(3, 1e-6, format_1)
    earlier = accountant.entries
    with pytest.raises(ht.BudgetExceeded):
        accountant.charge(Cost.pure(9), "refused")
    assert format_1.read_bytes() == content
    accountant.charge(Cost.pure(0.1), "new")
    assert execute(format_1, "PRAGMA user_version") == [(2,)]
    assert ht.Accountant.open(format_1).entries[:-1] == earlier
    execute(format_1, "DELETE FROM entries WHERE id = 1")
    with pytest.raises(ht.LedgerError, match="damaged"):
        ht.Accountant.open(format_1)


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
        ("PRAGMA user_version = 3", "format 3; upgrade"),
        ("PRAGMA user_version = 2", "damaged"),
        ("PRAGMA user_version = 0", "damaged"),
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
    execute(format_1, change)
    with pytest.raises(ht.LedgerError, match=cause):
        accountant.charge(Cost.pure(0.1), "step")


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE cap SET epsilon = 30",
        "UPDATE entries SET rho = rho / 2",
        "UPDATE entries SET group_name = 'south' WHERE id = 3",
        "DELETE FROM entries WHERE id = 3",
        "DELETE FROM entries",
        "DELETE FROM checksum",
        "DROP TABLE checksum",
        "PRAGMA user_version = 1",
    ],
)
def test_a_plausible_change_fails_the_checksum(format_2, change):
    execute(format_2, change)
    with pytest.raises(ht.LedgerError, match="damaged"):
        ht.Accountant.open(format_2)


def test_no_flipped_bit_changes_what_was_spent(format_2):
    def state(accountant):
        return accountant.epsilon, accountant.delta, accountant.entries[:3]

    content, whole = format_2.read_bytes(), state(ht.Accountant.open(format_2))
    # The middle of each page is unused, and all zeros.
    used = [at for at in range(len(content)) if any(content[max(at - 8, 0) : at + 8])]
    refused = 0
    for at in used:
        for bit in range(8) if at % 4096 < 120 else [at % 8]:
            damaged = bytearray(content)
            damaged[at] ^= 1 << bit
            with format_2.open("r+b") as file:
                file.write(damaged)
                file.truncate()
            try:
                accountant = ht.Accountant(3, 1e-6, format_2)
                assert state(accountant) == whole, (at, bit)
                accountant.charge(Cost.pure(0.1), "next")
                assert state(accountant) == whole, (at, bit)
            except ht.LedgerError:
                refused += 1
    assert refused > 1000


@pytest.mark.parametrize("size", [50, 4096, 8192, 12288, 16000])
def test_a_ledger_that_was_cut_short_is_refused(format_2, size):
    os.truncate(format_2, size)
    with pytest.raises(ht.LedgerError):
        ht.Accountant(3, 1e-6, format_2)


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_a_ledger_in_an_unreadable_folder(format_2):
    accountant, user = ht.Accountant.open(format_2), os.geteuid()
    format_2.parent.chmod(0)
    os.seteuid(user or 65534)  # root reads everything
    try:
        for call in (
            ht.Accountant.open,
            partial(ht.Accountant, 3, 1e-6),
            lambda _: accountant.spent,
        ):
            with pytest.raises(ht.LedgerError, match="readable and writable"):
                call(format_2)
    finally:
        os.seteuid(user)
        format_2.parent.chmod(0o700)


@pytest.mark.skipif(os.name != "posix", reason="needs symbolic links")
def test_a_path_that_leads_nowhere(path):
    path.symlink_to(path)
    for nowhere in (path, path.with_name("x" * 300), "~no such user/ledger.db"):
        with pytest.raises(ht.LedgerError):
            ht.Accountant.open(nowhere)


@pytest.mark.skipif(sys.platform != "linux", reason="needs //a/b to mean /a/b")
def test_sqlite_takes_a_unc_path(format_2):
    unc = PureWindowsPath(f"/{format_2}")
    assert unc.drive.startswith(r"\\")
    with ledger._connect(unc, "mode=rw") as database:
        assert database.execute("SELECT epsilon FROM cap").fetchall() == [(3,)]


def test_a_charge_is_flushed_past_the_drives_cache(path):
    with ledger.FileLedger(path, Cap.choose(1, 0))._transaction("rw", lock=True) as database:
        assert database.execute("PRAGMA fullfsync").fetchall() == [(1,)]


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
