import datetime

import openpyxl
import pytest

from hushtable.errors import InputError


@pytest.fixture
def workbook(tmp_path):
    def write(**sheets):
        book = openpyxl.Workbook()
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "a.xlsx")
        return tmp_path / "a.xlsx"

    return write


def test_cells_become_text_one_by_one(workbook, records):
    cells = [3.0, 2.5, "007", True, datetime.date(1961, 12, 31), datetime.datetime(2020, 1, 2, 3)]
    path = workbook(data=[["n", "cell"], *enumerate(cells)])
    texts = ["3", "2.5", "007", "True", "1961-12-31", "2020-01-02T03:00:00"]
    assert [record["cell"] for record in records(path)] == texts


def test_titles_margins_and_blank_rows(workbook, records):
    path = workbook(
        data=[[], [None, "Residents"], [], [None, "age", "pay"], [None, 1, 2], [], [None, 3, 4]]
    )
    expected = [{"age": "1", "pay": "2"}, {"age": "3", "pay": "4"}]
    assert records(path) == records(path, header_row=4) == expected


def test_several_sheets_need_a_choice(workbook, records):
    path = workbook(one=[["a"], [1]], two=[["b"], [2]])
    with pytest.raises(InputError, match="--sheet"):
        records(path)
    assert records(path, sheet="two") == records(path, sheet=3) == [{"b": "2"}]
    with pytest.raises(InputError, match="no sheet 'three'"):
        records(path, sheet="three")


def test_a_sheet_of_notes_is_passed_over(workbook, records):
    path = workbook(notes=[["Read me"], ["Ask first"]], data=[["a", "b"], [1, 2]])
    assert records(path) == [{"a": "1", "b": "2"}]


@pytest.mark.parametrize(("number", "style"), [(1e10, "[h]:mm:ss"), (-1e300, "yyyy-mm-dd")])
def test_an_absurd_date_costs_its_row(workbook, records, number, style):
    book = openpyxl.load_workbook(path := workbook(data=[["a", "b"], [number, 1], [2, 3]]))
    book["data"]["A2"].number_format = style
    book.save(path)
    assert records(path)[-1] == {"a": "2", "b": "3"}


def test_unusable_workbooks(workbook, save, records):
    with pytest.raises(InputError, match="empty"):
        records(workbook())
    with pytest.raises(InputError, match="no header"):
        records(workbook(data=[["Ann", 31], ["Bo", 45]]))
    with pytest.raises(InputError, match="damaged"):
        records(save("a,b\n", "b.xlsx"))
