import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hushtable.errors import InputError, OptionError
from hushtable.reading import open_table, parquet, table


@pytest.fixture
def part(tmp_path):
    def write(name, **columns):
        pq.write_table(pa.table(columns), tmp_path / name, row_group_size=10)
        return tmp_path / name

    return write


def test_folders_globs_and_lists_mean_the_same(save, records, tmp_path):
    paths = [save("a,b\n1,x\n", "1.csv"), save("b;a\ny;2\n", "2.csv")]
    save("", "_SUCCESS")
    save("junk", ".1.csv")
    for source in (tmp_path, f"{tmp_path}/*.csv", paths):
        assert open_table(source).paths == tuple(paths)
        assert records(source) == [{"a": "1", "b": "x"}, {"a": "2", "b": "y"}]


def test_parts_that_disagree_are_named(save, part):
    text, typed = save("a,b\n1,2\n", "1.csv"), part("1.parquet", a=[1], b=[2])
    for first, odd in [
        (text, save("a,c\n1,2\n", "odd.csv")),
        (text, save("1,2\n3,4\n", "headless.csv")),
        (text, typed),
        (typed, part("odd.parquet", a=["x"], b=[2])),
        (typed, save("not Parquet", "damaged.parquet")),
        (text, text),
    ]:
        with pytest.raises(InputError, match=odd.name):
            open_table([first, odd])


def test_parts_may_differ_in_width_or_hold_only_nulls(part, records):
    paths = [
        part("1.parquet", a=pa.array([1], pa.int8()), b=[None]),
        part("2.parquet", a=[300], b=[1.5]),
    ]
    opened = open_table(paths)
    assert [storage.arrow_type for storage in opened.storages] == [pa.int64(), pa.float64()]
    assert next(opened.partitions[0].batches(["b"])).schema.types == [pa.float64()]
    assert records(paths) == [{"a": 1, "b": None}, {"a": 300, "b": 1.5}]


def test_folders_named_for_a_value_give_a_column(tmp_path, records):
    pq.write_to_dataset(pa.table({"a": [1, 2], "town": ["x y", None]}), tmp_path, ["town"])
    assert records(tmp_path) == [{"a": 2, "town": None}, {"a": 1, "town": "x y"}]
    assert records(tmp_path, ["town"]) == [{"town": None}, {"town": "x y"}]


def test_big_parquet_files_are_split_and_batches_bounded(part, records, monkeypatch):
    monkeypatch.setattr(parquet, "PARTITION_ROWS", 40)
    monkeypatch.setattr(table, "BATCH_ROWS", 25)
    path = part("a.parquet", **{"n": range(95), " label ": [f"x{i % 3}" for i in range(95)]})
    partitions = open_table(path).partitions
    batches = [batch for partition in partitions for batch in partition.batches()]
    assert len(partitions) == 3
    assert max(map(len, batches)) <= 25
    assert pa.types.is_dictionary(batches[0]["label"].type)
    assert records(path) == [{"n": i, "label": f"x{i % 3}"} for i in range(95)]


def test_a_saved_index_is_not_a_column(tmp_path):
    pd.DataFrame({"a": [1, 2, 3]}, index=[7, 3, 9]).to_parquet(tmp_path / "a.parquet")
    assert open_table(tmp_path).names == ("a",)


def test_parquet_with_no_rows(part, records):
    assert records(part("a.parquet", a=pa.array([], pa.string()))) == []


def test_bad_sources(save, records, tmp_path):
    for source, cause in [
        (tmp_path, "holds no"),
        (tmp_path / "absent.csv", "does not exist"),
        (save("{}", "a.json"), "rename it"),
        ("", "empty"),
        ([1, 2], "cannot read a list"),
        (pd.Series([1]), "cannot read a Series"),
    ]:
        with pytest.raises(InputError, match=cause):
            open_table(source)
    with pytest.raises(OptionError, match="no column 'b'"):
        records(save("a\n1\n"), ["b"])
