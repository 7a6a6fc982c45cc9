import errno
import os
import sys

import pyarrow as pa
import pytest

from hushtable.errors import MissingExtra, OutputError
from hushtable.writing import atomic_path, check_output, write_table

FULL_DISK = OSError(errno.ENOSPC, "full")


@pytest.fixture
def old(tmp_path):
    path = tmp_path / "old.csv"
    path.write_text("old")
    return path


def test_a_file_is_replaced_only_at_the_end_and_keeps_its_mode_and_links(old, tmp_path):
    old.chmod(0o600)
    link = tmp_path / "link.csv"
    link.symlink_to(old)
    with atomic_path(link) as temporary:
        temporary.write_text("new")
        assert old.read_text() == "old"
    assert (old.read_text(), old.stat().st_mode & 0o777) == ("new", 0o600)
    assert set(tmp_path.iterdir()) == {old, link}


@pytest.mark.parametrize("name", ["old.csv", "a.parquet", "a.xlsx", "parts/"])
@pytest.mark.parametrize(
    ("error", "raised"), [(FULL_DISK, OutputError), (KeyboardInterrupt(), KeyboardInterrupt)]
)
def test_a_failure_part_way_leaves_nothing(name, error, raised, old, tmp_path):
    def make_batch(index):
        if index == 5:
            assert list(tmp_path.glob("[!.]*")) == [old]  # what a kill would leave
            raise error
        return pa.table({"n": [index]})

    with pytest.raises(raised):
        write_table(f"{tmp_path}/{name}", make_batch, 8, 8)
    assert list(tmp_path.iterdir()) == [old]
    assert old.read_text() == "old"


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.xlsx", "parts/"])
@pytest.mark.parametrize("rows", [1, 5000])
def test_a_disk_that_takes_no_more(name, rows, tmp_path):
    resource = pytest.importorskip("resource")
    table = pa.table({"n": range(rows), "x" * 300: range(rows)})
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (200, before[1]))
    try:
        with pytest.raises(OutputError, match="cannot write") as caught:
            write_table(f"{tmp_path}/{name}", lambda _: table, 1, rows)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert ".partial" not in str(caught.value)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_an_input_is_never_the_output(link, old, tmp_path):
    link(old, tmp_path / "link.csv")
    for path in (old, tmp_path / "link.csv"):
        with pytest.raises(OutputError, match="also an input"):
            check_output(path, [old])


@pytest.mark.parametrize(
    ("name", "table", "cause"),
    [
        ("absent/a.csv", True, "does not exist"),
        ("a.json", True, "no known format"),
        ("a.parquet.gz", True, "no known format"),
        ("", True, "not an empty folder"),
        ("old.csv/", True, "not an empty folder"),
        ("", False, "name a file"),
    ],
)
def test_hopeless_outputs_are_refused_up_front(name, table, cause, old, tmp_path):
    with pytest.raises(OutputError, match=cause):
        check_output(f"{tmp_path}/{name}", table=table)


def test_a_check_that_passes_changes_nothing(old, tmp_path):
    check_output(old)
    check_output(tmp_path / "a.model", [old], table=False)
    assert list(tmp_path.iterdir()) == [old]


def test_a_missing_extra_is_found_up_front(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "xlsxwriter", None)
    with pytest.raises(MissingExtra, match="excel"):
        check_output(tmp_path / "a.xlsx")
