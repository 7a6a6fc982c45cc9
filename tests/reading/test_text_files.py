import bz2
import csv
import gzip
import io
import lzma
import random
import zipfile

import pyarrow as pa
import pytest

from hushtable.errors import InputError, LimitError, OptionError
from hushtable.reading import ReadOptions, open_table, text_stream
from hushtable.storage import Storage

CLEAN = "name,age,code\nZoë,31,007\nNA,45,070\nNone,28,7\n"
RECORDS = [
    {"name": "Zoë", "age": "31", "code": "007"},
    {"name": "NA", "age": "45", "code": "070"},
    {"name": "None", "age": "28", "code": "7"},
]
DIALECTS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "byte-order mark": "\ufeff" + CLEAN,
    "mark before a quote": "\ufeff" + CLEAN.replace("name", '"name"'),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no final line end": CLEAN.rstrip(),
    "empty lines": "\n" + CLEAN.replace("\n", "\n\n"),
    "rows of separators": CLEAN.replace("\n", "\n, ,\n"),
    "lines of spaces": CLEAN.replace("\n", "\n  \n"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing separator on the header": CLEAN.replace("\n", ",\n", 1),
    "trailing separators on records": CLEAN.replace("7\n", "7,\n").replace("0\n", "0,\n"),
    "one trailing separator": CLEAN.replace("070", "070,"),
    "empty first column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "sep line": "sep=^\n" + CLEAN.replace(",", "^"),
    "title": "Residents\n\n" + CLEAN,
    "padded title": "Residents,,\nExported:,today,\n,,\n" + CLEAN,
    "title with a comma": "Residents, all\n" + CLEAN.replace(",", ";"),
    "spaces around names": CLEAN.replace("age", " age "),
    "space before a quote": CLEAN.replace(",45", ', "45"'),
}


def zipped(*members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for index, member in enumerate(members):
            archive.writestr(f"{index}.csv", member)
    return buffer.getvalue()


@pytest.mark.parametrize("dialect", DIALECTS)
def test_dialects_give_the_clean_records(dialect, save, records):
    assert records(save(DIALECTS[dialect])) == RECORDS


@pytest.mark.parametrize(
    ("suffix", "compress"),
    [
        ("csv.gz", gzip.compress),
        ("CSV.BZ2", bz2.compress),
        ("csv.xz", lzma.compress),
        ("txt.zst", lambda data: pa.compress(data, "zstd", asbytes=True)),
        ("zip", zipped),
    ],
)
def test_compressed_files_are_read_and_truncated_ones_refused(suffix, compress, save, records):
    assert records(save(compress(CLEAN.encode()), f"a.{suffix}")) == RECORDS
    long = compress((CLEAN + "".join(f"x,{i},y\n" for i in range(20_000))).encode())
    with pytest.raises(InputError, match="cut short"):
        records(save(long[:-20], f"b.{suffix}"))


def test_an_archive_must_hold_one_file(save):
    with pytest.raises(InputError, match="exactly one"):
        open_table(save(zipped(CLEAN, CLEAN), "a.zip"))


@pytest.mark.parametrize("encoding", ["cp1252", "gb18030", "utf-16", "utf-16-le"])
def test_other_encodings_need_naming(encoding, save, records):
    path = save(CLEAN.encode(encoding))
    with pytest.raises(InputError, match=r"encoding=.*--encoding"):
        records(path)
    assert records(path, encoding=encoding) == RECORDS


def test_decimal_commas_are_not_delimiters(save, records):
    assert records(save("a;b\n1,5;2,5\n3,5;4,5\n"))[1] == {"a": "3,5", "b": "4,5"}


def test_blank_rows_are_the_same_whichever_columns_are_read(save, records):
    path = save("a,b\n1,\n,\n,2\n")
    assert records(path, ["b"]) == [{"b": ""}, {"b": "2"}]
    assert [len(batch) for batch in open_table(path).partitions[0].batches([])] == [2]


@pytest.mark.parametrize("text", ["a,b", "a,b\n", "a,b\n\n\n"])
def test_a_header_alone_is_a_table_with_no_rows(text, save, records):
    table = open_table(save(text))
    assert (table.names, table.storages) == (("a", "b"), (Storage(), Storage()))
    assert records(table.paths) == []


@pytest.mark.parametrize("piece", [1, 7, 50, 10_000])
def test_records_do_not_depend_on_where_the_file_is_cut(piece, save, records, monkeypatch):
    monkeypatch.setattr(text_stream, "PIECE_CHARACTERS", piece)
    generator = random.Random(1)
    rows = [[str(i), "".join(generator.choices('é,"\n\rx', k=i % 7))] for i in range(60)]
    text = io.StringIO()
    csv.writer(text).writerows([["n", "note"], *rows])
    read = records(save(text.getvalue() + "60,5'11\"\n"))
    assert [list(record.values()) for record in read] == [*rows, ["60", "5'11\""]]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (b"secret,1,2,3\n", "more or fewer cells"),
        (b"secret\n", "more or fewer cells"),
        (b"secret,\xe9,1\n", "--encoding"),
        (b'x,1,"secret\n', "never closed"),
    ],
)
def test_a_late_broken_row_is_refused_without_a_trace_of_it(row, cause, save, records):
    path = save(CLEAN.encode() + b"x,1,2\n" * 4321 + row + b"x,1,2\n")
    assert open_table(path).names == ("name", "age", "code")
    with pytest.raises(InputError, match=cause) as caught:
        records(path)
    message = str(caught.value).replace(str(path), "")
    assert "secret" not in message
    assert "432" not in message
    assert caught.value.__context__ is None


def test_limits(save, records, monkeypatch):
    def wide(count):
        return save(",".join(f"c{i}" for i in range(count)) + "\n" + ",".join("1" * count))

    assert len(records(wide(3000))[0]) == 3000
    with pytest.raises(LimitError, match="columns"):
        open_table(wide(17_000))
    path = save("a,b\n1," + "x" * 4_000_000)
    assert len(records(path)[0]["b"]) == 4_000_000
    monkeypatch.setattr(text_stream, "MAX_RECORD_CHARACTERS", 1000)
    with pytest.raises(LimitError, match="record"):
        open_table(path)


@pytest.mark.parametrize(
    "option",
    [
        {"encoding": "nonsense"},
        {"encoding": "base64"},
        {"delimiter": ";;"},
        {"delimiter": '"'},
        {"header_row": 0},
        {"header_row": True},
        {"sheet": 0},
    ],
)
def test_bad_options_are_refused(option):
    with pytest.raises(OptionError, match=next(iter(option))):
        ReadOptions(**option)


def test_a_delimiter_can_be_given(save, records):
    assert records(save(CLEAN.replace(",", "\t"), "a.data"), delimiter="tab") == RECORDS
