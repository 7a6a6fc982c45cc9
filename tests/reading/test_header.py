import pytest

from hushtable.errors import InputError
from hushtable.reading import ReadOptions, open_table

WORDS = [first + last for first in ("Al", "Bo", "Cy", "Di") for last in ("na", "rin", "mund")]
HEADLESS = {
    "numbers": "Secret,31\nBo,45\nCy,28\n",
    "one record": "Secret,31\n",
    "dates": "Secret,2020-01-02\nBo,2021-03-04\n",
    "markers": "Secret,NA,?,31\nBo,1,2,45\nCy,3,4,28\n",
    "an odd cell": "Secret,abc,1.5\nBo,1,2.5\nCy,3,4.5\n",
    "the record recurs": "Secret,red\nBo,blue\nSecret,red\n",
    "a label recurs": "Secret,red\nBo,red\nCy,red\nDi,blue\n",
    "keys": "Secret,k001\nBo,k002\nCy,k003\n",
    "addresses": "Secret,a@example.org\nBo,b.c@example.com\n",
    "full names": "Secret Lee,Rome\nBo Ray,Oslo\nCy Fox,Lima\n",
    "like every column": "Secret,Rome\n" + "".join(f"{word},{word}ia\n" for word in WORDS),
    "under a title": "Residents\n\nSecret,31\nBo,45\n",
    "sparse first record": "Secret,,\nBo,45,1\nCy,28,2\n",
}
HEADED = {
    "an odd first cell": "age,pay\nabc,1\n3,4\n5,6\n",
    "an odd cell in the only column": "age\nabc\n3\n4\n",
    "markers in the first record": "age,pay\nNA,?\n3,4\n5,6\n",
    "a cell equal to its name": "colour\nred\ncolour\nblue\n",
    "a delimiter in one cell": "colour\nred\ngreen;blue\nblue\n",
    "labels": "colour,size\n" + "red,small\nblue,large\n" * 10,
    "keys": "key\n" + "".join(f"k{i:03}\n" for i in range(20)),
    "few words": "a,b\nx,y\n",
    "a year among names": "age,pay,2019\n1,2,3\n4,5,6\n",
    "mostly missing": "a,b,c,d\n" + "1,,,\n" * 5,
}


@pytest.mark.parametrize("case", HEADLESS)
def test_a_first_record_never_becomes_the_names(case, save):
    with pytest.raises(InputError, match=r"no header.*header_row=") as caught:
        open_table(save(HEADLESS[case]))
    assert "Secret" not in str(caught.value)


@pytest.mark.parametrize("case", HEADED)
def test_ordinary_headers_are_found(case, save, records):
    header, *rows = (line.split(",") for line in HEADED[case].splitlines())
    assert records(save(HEADED[case])) == [dict(zip(header, row, strict=True)) for row in rows]


def test_header_row_overrides(save, records):
    path = save('a "stray\n\n2019,2020\n1,2\n')
    assert records(path, header_row=3) == [{"2019": "1", "2020": "2"}]
    for blank in (2, 9):
        with pytest.raises(InputError, match=f"no names in row {blank}"):
            records(path, header_row=blank)


def test_two_headers_are_unclear(save, records):
    path = save(",X1,X2\nid,age,pay\n1,31,5\n2,45,6\n")
    with pytest.raises(InputError, match=r"header_row=2 \(--header-row 2\)"):
        open_table(path)
    assert records(path, header_row=2)[0] == {"id": "1", "age": "31", "pay": "5"}


def test_unnamed_columns(save):
    assert open_table(save(",age\n0,31\n1,45\n")).names == ("column_1", "age")
    path = save("age,,pay\n1,2,3\n4,5,6\n")
    with pytest.raises(InputError, match=r"column 2 .* has no name"):
        open_table(path)
    assert open_table(path, ReadOptions(header_row=1)).names == ("age", "column_2", "pay")


@pytest.mark.parametrize(
    ("text", "cause"), [("", "empty"), ("\n \n", "empty"), ("a,b, a\n1,2,3\n", "1 and 3")]
)
def test_unusable_headers(text, cause, save):
    with pytest.raises(InputError, match=cause):
        open_table(save(text))


@pytest.mark.parametrize(
    ("name", "shape", "header_row"),
    [
        ("adult.csv.gz", (32_561, 15), None),
        ("acs2019.csv.gz", (27_253, 24), None),
        ("bank.csv.gz", (45_211, 17), None),
        ("credit.csv.gz", (30_000, 25), 2),
        ("diabetes.csv.gz", (101_766, 50), None),
        ("flights.csv.gz", (336_776, 19), None),
        ("airlines.csv", (16, 2), None),
        ("real-estate.xlsx", (414, 8), None),
    ],
)
def test_real_tables(name, shape, header_row, shared):
    table = open_table(shared / "data/raw" / name, ReadOptions(header_row=header_row))
    assert (sum(map(len, table.partitions[0].batches())), len(table.names)) == shape
