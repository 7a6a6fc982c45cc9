import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hushtable.errors import InputError, OptionError
from hushtable.io.reading import open_exactly, parquet, table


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
            open_exactly([first, odd])


def test_parts_may_differ_in_width_or_hold_only_nulls(part, records):
    paths = [
        part("1.parquet", a=pa.array([1], pa.int8()), b=[None]),
        part("2.parquet", a=[300], b=[1.5]),
    ]
    opened = open_exactly(paths)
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
    partitions = open_exactly(path).partitions
    batches = [batch for partition in partitions for batch in partition.batches()]
    assert len(partitions) == 3
    assert max(map(len, batches)) <= 25
    assert pa.types.is_dictionary(batches[0]["label"].type)
    assert records(path) == [{"n": i, "label": f"x{i % 3}"} for i in range(95)]


def test_a_saved_index_is_not_a_column(tmp_path):
    pd.DataFrame({"a": [1, 2, 3]}, index=[7, 3, 9]).to_parquet(tmp_path / "a.parquet")
    assert open_exactly(tmp_path).names == ("a",)


def test_parquet_with_no_rows(part, records):
    assert records(part("a.parquet", a=pa.array([], pa.string()))) == []


def test_delta_encoded_text(tmp_path, records):
    for encoding in ("DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"):
        options = {"use_dictionary": ["b"], "column_encoding": {"a": encoding}}
        pq.write_table(pa.table({"a": ["x"], "b": ["y"]}), tmp_path / "a.parquet", **options)
        assert records(tmp_path) == [{"a": "x", "b": "y"}]


def test_a_glob_skips_hidden_folders_below_its_root(tmp_path, part, records):
    (tmp_path / "_data/_temporary/0").mkdir(parents=True)
    part("_data/a.parquet", a=[1]), part("_data/_temporary/0/a.parquet", a=[1])
    assert records(tmp_path / "_data/**/*.parquet") == [{"a": 1}]


@pytest.mark.parametrize("log", ["_delta_log/0.json", "metadata/v1.metadata.json", ".hoodie/x"])
@pytest.mark.parametrize("source", ["", "data", "**/*.parquet"])
def test_a_table_that_keeps_replaced_files_is_refused(tmp_path, part, log, source):
    for folder in ("data", log):
        (tmp_path / folder).mkdir(parents=True)
    part("data/old.parquet", a=[1]), part("data/new.parquet", a=[2])
    with pytest.raises(InputError, match="count people twice"):
        open_exactly(tmp_path / source)


def test_an_empty_part_is_skipped_and_no_folders_value_is_quoted(tmp_path, save, records):
    (tmp_path / "dx=kuru").mkdir()
    save("a\n1\n", "dx=kuru/1.csv"), save("", "dx=kuru/0.csv")
    assert records(tmp_path) == [{"a": "1", "dx": "kuru"}]
    save("junk", "dx=kuru/2.parquet")
    with pytest.raises(InputError, match=r"dx=….2\.parquet"):
        records(tmp_path)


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
            open_exactly(source)
    with pytest.raises(OptionError, match="no column 'b'"):
        records(save("a\n1\n"), ["b"])
