import datetime
import gzip
import pickle

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hushtable.errors import LimitError
from hushtable.io.reading import open_exactly
from hushtable.io.restoring import restore
from hushtable.io.storage import Storage
from hushtable.io.writing import write_table
from hushtable.io.writing.pipeline import in_order

MOMENT = datetime.datetime(2020, 1, 2, 3, 4, 5)


def write(path, *batches, **options):
    write_table(path, batches.__getitem__, len(batches), sum(map(len, batches)), **options)
    return path


def test_csv_looks_ordinary(tmp_path):
    table = pa.table(
        {
            "label": pa.array(["plain", 'a,"b"', None]).dictionary_encode(),
            "a,b": [12345678901.5, 1e-7, 1e300],
            "day": [datetime.date(1961, 12, 31), None, None],
            "at": [MOMENT, None, None],
            "zoned": pa.array([MOMENT, None, None], pa.timestamp("us", "UTC")),
            "note": ["two\nlines", "", None],
        }
    )
    assert write(tmp_path / "a.csv", table).read_text() == (
        'label,"a,b",day,at,zoned,note\n'
        'plain,12345678901.5,1961-12-31,2020-01-02 03:04:05,2020-01-02 03:04:05Z,"two\nlines"\n'
        '"a,""b""",0.0000001,,,,\n'
        ",1e+300,,,,\n"
    )


def test_one_column_keeps_its_missing_rows_and_fractions(tmp_path):
    table = pa.table({"at": [MOMENT.replace(microsecond=5000), None]})
    assert write(tmp_path / "a.csv", table).read_text() == 'at\n2020-01-02 03:04:05.005\n""\n'


@pytest.mark.parametrize(
    "name",
    [
        "a.csv",
        "a.TSV",
        "a.csv.gz",
        "a.tsv.bz2",
        "a.csv.xz",
        "a.csv.zst",
        "a.xlsx",
        "a.parquet",
        "a/",
    ],
)
@pytest.mark.parametrize("rows", [0, 3])
def test_batches_read_back_in_order(name, rows, tmp_path):
    batches = [
        pa.table({"n": pa.array([f"{i}\t{j}" for j in range(rows)], pa.string())}) for i in range(5)
    ]
    table = open_exactly(write(f"{tmp_path}/{name}", *batches))
    read = [n for part in table.partitions for b in part.batches() for n in b["n"].to_pylist()]
    assert table.names == ("n",)
    assert read == pa.concat_tables(batches)["n"].to_pylist()
    assert len(list(tmp_path.iterdir())) == 1


def test_compressed_output_is_ordinary_gzip(tmp_path):
    path = write(tmp_path / "a.csv.gz", pa.table({"n": [1]}), pa.table({"n": [2]}))
    assert gzip.decompress(path.read_bytes()) == b"n\n1\n2\n"


def test_standard_output(capsysbinary):
    write("-", pa.table({"n": [1]}), pa.table({"n": [2]}))
    assert capsysbinary.readouterr().out == b"n\n1\n2\n"


def test_parquet_labels_are_strings_unless_they_were_categories(tmp_path):
    labels = pa.DictionaryArray.from_arrays(pa.array([1, None, 0], pa.uint8()), ["x", "y"])
    moments = pa.array([MOMENT] * 3, pa.timestamp("us", "Asia/Tokyo"))
    storages = [
        Storage(),
        Storage("text", category=True),
        Storage("integer", form="int8", category=True),
        Storage("timestamp", zone="Asia/Tokyo", unit="ns"),
    ]
    batch = pa.table(
        restore([labels, labels, pa.array([3, 1, 3]), moments], storages), list("abcd")
    )
    read = pq.read_table(write(tmp_path / "a.parquet", batch, batch))
    category = pa.dictionary(pa.int32(), pa.string())
    assert read.schema.types == [pa.string(), category, pa.int8(), storages[3].arrow_type]
    assert read.to_pylist() == batch.to_pylist() * 2
    assert pd.read_parquet(tmp_path / "a.parquet")["b"].dtype == "category"


@pytest.mark.parametrize("name", ["a.parquet", "parts/"])
def test_a_late_value_too_wide_for_its_type_widens_the_whole_output(name, tmp_path):
    storages = [Storage("integer", form="int8")]
    batches = [pa.table(restore([pa.array([n])], storages), ["n"]) for n in (1, 300, 2)]
    assert pq.read_table(write(f"{tmp_path}/{name}", *batches)) == pa.table({"n": [1, 300, 2]})


def test_parts_can_be_written_elsewhere_and_twice(tmp_path):
    def run(function, items):
        shipped = pickle.loads(pickle.dumps(function))
        return [(shipped(item), shipped(item))[1] for item in items]

    write(tmp_path, pa.table({"n": [1]}), pa.table({"n": [2]}), run=run)
    assert sorted(p.name for p in tmp_path.iterdir()) == [f"part-0000{i}.parquet" for i in (0, 1)]
    assert pq.read_table(tmp_path)["n"].to_pylist() == [1, 2]


def test_text_in_a_workbook_stays_text(tmp_path):
    texts = ["=1+1", "{=A1}", "007", "https://example.org", "<r><t>x</t></r>", "<r>&</r>"]
    sheet = openpyxl.load_workbook(write(tmp_path / "a.xlsx", pa.table({"=A": texts}))).active
    assert [cell.value for cell in sheet["A"]] == ["=A", *texts]
    assert {(cell.data_type, cell.hyperlink) for cell in sheet["A"]} == {("s", None)}


def test_a_workbook_keeps_what_excel_would_change(tmp_path):
    cases = [
        (pa.array([5]), 5),
        (pa.array([True]), True),
        (pa.array([0.1], pa.float32()), 0.1),
        (pa.array([MOMENT]), MOMENT),
        (pa.array([2**60]), str(2**60)),
        (pa.array([float("inf")]), "inf"),
        (pa.array([datetime.date(1850, 1, 2)]), "1850-01-02"),
        (pa.array([MOMENT], pa.timestamp("us", "+01:00")), "2020-01-02 04:04:05+0100"),
    ]
    table = pa.table({f"c{i}": column for i, (column, _) in enumerate(cases)})
    sheet = openpyxl.load_workbook(write(tmp_path / "a.xlsx", table)).active
    assert [cell.value for cell in sheet[2]] == [value for _, value in cases]


def test_too_many_rows_for_a_workbook_are_refused_before_any_is_made(tmp_path):
    with pytest.raises(LimitError, match="1,048,575"):
        write_table(tmp_path / "a.xlsx", pytest.fail, 2, 1_048_576)


def test_makers_stay_a_bounded_way_ahead_of_the_writer():
    started = []
    for index in in_order(lambda i: started.append(i) or i, range(20), threads=2):
        assert max(started) <= index + 2
    assert sorted(started) == list(range(20))
