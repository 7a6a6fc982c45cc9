import bz2
import csv
import gzip
import io
import lzma
import random
import zipfile

import pyarrow as pa
import pytest

from hushtable import _core
from hushtable.errors import InputError, LimitError, OptionError
from hushtable.io.reading import ReadOptions, open_exactly, text_stream
from hushtable.io.storage import Storage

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
    "CR and a wrapped name": CLEAN.replace("\n", "\r").replace("age", '"age\n"'),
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
        open_exactly(save(zipped(CLEAN, CLEAN), "a.zip"))


@pytest.mark.parametrize("encoding", ["cp1252", "gb18030", "utf-16-le", "utf-32"])
def test_an_encoding_can_be_named(encoding, save, records):
    assert records(save(CLEAN.encode(encoding)), encoding=encoding) == RECORDS


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_is_honoured(encoding, save, records):
    assert records(save(f"\ufeff{CLEAN}".encode(encoding))) == RECORDS


@pytest.mark.parametrize("content", [CLEAN.encode("utf-16-le"), "âge,b\n1,2".encode("cp1252")])
def test_a_header_that_does_not_decode_is_refused(content, save):
    with pytest.raises(InputError, match=r"encoding=.*--encoding"):
        open_exactly(save(content))


def test_decimal_commas_are_not_delimiters(save, records):
    assert records(save("a;b\n1,5;2,5\n3,5;4,5\n"))[1] == {"a": "3,5", "b": "4,5"}


def test_blank_rows_are_the_same_whichever_columns_are_read(save, records):
    path = save("a,b\n1,\n,\n,2\n")
    assert records(path, ["b"]) == [{"b": ""}, {"b": "2"}]
    assert [len(batch) for batch in open_exactly(path).partitions[0].batches([])] == [2]


@pytest.mark.parametrize("text", ["a,b", "a,b\n", "a,b\n\n\n"])
def test_a_header_alone_is_a_table_with_no_rows(text, save, records):
    table = open_exactly(save(text))
    assert (table.names, table.storages) == (("a", "b"), (Storage(), Storage()))
    assert records(table.sources) == []


@pytest.mark.parametrize("piece", [1, 7, 50, 10_000])
def test_records_do_not_depend_on_where_the_file_is_cut(piece, save, records, monkeypatch):
    monkeypatch.setattr(text_stream, "PIECE_BYTES", piece)
    generator = random.Random(1)
    rows = [[str(i), "".join(generator.choices('é,"\n\rx', k=i % 7))] for i in range(60)]
    text = io.StringIO()
    csv.writer(text).writerows([["n", "note"], *rows])
    read = records(save(text.getvalue() + "60,5'11\"\n"))
    assert [list(record.values()) for record in read] == [*rows, ["60", "5'11\""]]


@pytest.mark.parametrize("piece", [5, 10_000])
@pytest.mark.parametrize(
    ("line", "read"),
    [
        (b"a,1,2,3", None),
        (b"a", ["a", "", ""]),
        (b"a,\xe9,1", ["a", "\ufffd", "1"]),
        (b'a,1,"so-so', ["a", "1", '"so-so']),
        (b'"a,1,2', ['"a', "1", "2"]),
        (b'"Big" Al,1,2', ["Big Al", "1", "2"]),
        (b"a\rb,1,\0", ["a\rb", "1", "\0"]),
        (b"name,age,code", None),
    ],
)
@pytest.mark.parametrize("later", [b'z,1,"fine"', b"z,1,5'11\"", b'"z","1","2"', b'z,1,"a\nb"'])
def test_a_malformed_line_costs_at_most_itself(
    line, read, later, piece, save, records, monkeypatch
):
    monkeypatch.setattr(text_stream, "PIECE_BYTES", piece)
    rest = b"x,1,2\n" * 3 + later + b"\nx,1,2\n"
    expected = records(save(CLEAN.encode() + rest))
    expected[3:3] = [dict(zip(RECORDS[0], read, strict=True))] if read else []
    assert records(save(CLEAN.encode() + line + b"\n" + rest)) == expected


def test_an_address_on_two_lines_is_one_cell(save, records):
    assert len(records(save('age, home\n41, "3 Elm St\nSpringfield, IL 62704"\n'))) == 1


def test_a_long_quoted_text_is_one_cell(save, records):
    note = "Seen today, and well.\n" * 2_000
    assert records(save(f'age,note\n31,"{note}"\n')) == [{"age": "31", "note": note}]


@pytest.mark.parametrize(
    "line",
    [
        *("Total,104,77", "TOTAL:,,77", ",Grand total,1.2", "Summe,-,7"),
        *("North,Subtotal,77", ",Subtotal,5", "North Total,,77", "Total for May,,€77"),
        *("(3 rows affected)", "Total: 3 people,,"),
    ],
)
def test_totals_are_dropped(line, save, records):
    assert records(save(CLEAN + line)) == RECORDS


@pytest.mark.parametrize(
    "line", ["Total knee,67,5", "Ann,Total,5", "17,Total,", "Total,67,flu", "Total knee,,5"]
)
def test_records_that_mention_a_total_are_kept(line, save, records):
    assert len(records(save(CLEAN + line))) == 4


def test_limits(save, records):
    def wide(count):
        return save(",".join(f"c{i}" for i in range(count)) + "\n" + ",".join("1" * count))

    assert len(records(wide(3000))[0]) == 3000
    with pytest.raises(LimitError, match="columns"):
        open_exactly(wide(17_000))
    for extra, kept in [(0, 2), (1, 1), (_core.MAX_RECORD_BYTES, 1)]:
        path = save("a,b\n1," + "x" * (_core.MAX_RECORD_BYTES - 2 + extra) + "\n2,y\n")
        assert len(records(path)) == kept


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
