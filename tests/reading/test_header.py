import pytest

from hushtable.errors import InputError
from hushtable.io.reading import ReadOptions, open_exactly

HEADLESS = {
    "numbers": "Secret,31\nBo,45\nCy,28\n",
    "one record": "Secret,31\n",
    "dates": "Secret,2020-01-02\nBo,2021-03-04\n",
    "markers": "Secret,NA,?,31\nBo,1,2,45\nCy,3,4,28\n",
    "an odd cell": "Secret,abc,1.5\nBo,1,2.5\nCy,3,4.5\n",
    "keys": "Secret,k001\nBo,k002\nCy,k003\n",
    "addresses": "Secret,a@example.org\nBo,b.c@example.com\n",
    "flags": "Secret,TRUE\nBo,FALSE\n",
    "a year": "Secret,Lee,1984\nBo,Ray,1990\n",
    "under a title": "Residents\n\nSecret,31\nBo,45\n",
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
    "numbered questions": "Q001,Q002\n1,2\n",
    "spaces in names": "first name,home town\nAnn Lee,Rome\n",
    "decimal commas": "price\n1,5\n2,25\n",
    "mostly missing": "a,b,c,d\n" + "1,,,\n" * 5,
}


@pytest.mark.parametrize("case", HEADLESS)
def test_a_first_record_never_becomes_the_names(case, save):
    with pytest.raises(InputError, match="no header") as caught:
        open_exactly(save(HEADLESS[case]))
    assert "Secret" not in str(caught.value)
    assert "header_row" not in str(caught.value)


@pytest.mark.parametrize("case", HEADED)
def test_ordinary_headers_are_found(case, save, records):
    lines = HEADED[case].splitlines()
    width = lines[0].count(",") + 1
    header, *rows = (line.split(",", width - 1) for line in lines)
    assert records(save(HEADED[case])) == [dict(zip(header, row, strict=True)) for row in rows]


def test_header_row_overrides(save, records):
    path = save('a "stray\n\n2019,2020\n1,2\n')
    assert records(path, header_row=3) == [{"2019": "1", "2020": "2"}]
    for blank in (2, 9):
        with pytest.raises(InputError, match=f"no names in row {blank}"):
            records(path, header_row=blank)


def test_unnamed_columns(save):
    assert open_exactly(save(",age\n0,31\n1,45\n")).names == ("column_1", "age")
    assert open_exactly(save(",age,,pay\n,1,2,3\n,4,5,6\n")).names == ("age", "column_3", "pay")


@pytest.mark.parametrize(
    ("text", "cause"), [("", "empty"), ("\n \n", "empty"), ("a,b, a\n1,2,3\n", "1 and 3")]
)
def test_unusable_headers(text, cause, save):
    with pytest.raises(InputError, match=cause):
        open_exactly(save(text))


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
    table = open_exactly(shared / "data/raw" / name, ReadOptions(header_row=header_row))
    assert (sum(map(len, table.batches())), len(table.names)) == shape
