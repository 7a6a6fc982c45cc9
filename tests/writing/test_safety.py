import errno
import os
import sys
from pathlib import Path
from unittest.mock import Mock

import pyarrow as pa
import pytest

import hushtable as ht
from hushtable.demo import residents
from hushtable.errors import MissingExtra, OutputError
from hushtable.io.writing import atomic_path, check_output, write_table

FULL_DISK = OSError(errno.ENOSPC, "full")
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes and links")


@pytest.fixture
def old(tmp_path):
    path = tmp_path / "old.csv"
    path.write_text("old")
    return path


@pytest.fixture(scope="module")
def model():
    return ht.fit(residents(2_000), 2, method="independent")


@posix_only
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


@pytest.mark.parametrize("link", [pytest.param(os.symlink, marks=posix_only), os.link])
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


@posix_only
@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.xlsx", "parts"])
def test_a_replacement_is_never_open_to_others(name, tmp_path):
    path, modes = tmp_path / name, []
    path.touch(0o600) if path.suffix else path.mkdir(0o700)
    mode = path.stat().st_mode

    def make_batch(index):
        modes.extend(hidden.stat().st_mode & 0o077 for hidden in tmp_path.glob(".*"))
        return pa.table({"n": [index]})

    umask = os.umask(0)
    try:
        write_table(path, make_batch, 8, 8)
        write_table(tmp_path / "new.csv", lambda _: pa.table({"n": [1]}), 1, 1)
    finally:
        os.umask(umask)
    assert modes == [0] * 8
    assert path.stat().st_mode == mode
    assert (tmp_path / "new.csv").stat().st_mode & 0o777 == 0o666
    assert len(list(tmp_path.iterdir())) == 2


@posix_only
@pytest.mark.parametrize("is_member", [True, False])
def test_a_groups_rights_do_not_pass_to_another_group(is_member, old, monkeypatch):
    own = old.stat().st_gid
    others = set(os.getgroups() if os.geteuid() else [own + 1]) - {own}
    if not others:
        pytest.skip("this user has one group")
    os.chown(old, -1, group := others.pop())
    old.chmod(0o640)
    if not is_member:
        monkeypatch.setattr(os, "chown", Mock(side_effect=PermissionError))
    with atomic_path(old) as temporary:
        temporary.write_text("new")
    found = old.stat().st_gid, old.stat().st_mode & 0o777
    assert found == ((group, 0o640) if is_member else (own, 0o600))


def test_an_empty_folder_is_replaced_where_a_rename_cannot_do_it(tmp_path, monkeypatch):
    def replace_as_windows_does(source, target, replace=Path.replace):
        if target.is_dir():
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", replace_as_windows_does)
    (folder := tmp_path / "parts").mkdir()
    write_table(folder, lambda _: pa.table({"n": [1]}), 1, 1)
    assert [part.name for part in folder.iterdir()] == ["part-00000.parquet"]


def test_a_folder_that_filled_up_meanwhile_is_kept(old, tmp_path):
    (folder := tmp_path / "parts").mkdir()

    def make_batch(_):
        old.rename(folder / old.name)
        return pa.table({"n": [1]})

    with pytest.raises(OutputError, match="cannot write"):
        write_table(folder, make_batch, 1, 1)
    assert list(tmp_path.rglob("*")) == [folder, folder / old.name]


@pytest.mark.parametrize("size", [None, 5_000], ids=["whole", "cut short"])
def test_no_output_replaces_a_ledger(size, model, tmp_path):
    ht.Accountant(1, 0, path := tmp_path / "ledger.csv")
    path.write_bytes(content := path.read_bytes()[:size])
    page = ht.evaluate(residents(100), residents(100)).to_html
    for write in (check_output, model.write, model.save, model.report, model.schema.save, page):
        with pytest.raises(OutputError, match="is a ledger"):
            write(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [content]


def test_a_tilde_is_the_home_folder(model, tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    model.save("~/m")
    model.schema.save("~/s.toml")
    assert ht.load("~/m").schema == ht.Schema.load("~/s.toml") == model.schema
    with pytest.raises(OutputError, match="also an input"):
        check_output(tmp_path / "m", [Path("~/m")], table=False)
