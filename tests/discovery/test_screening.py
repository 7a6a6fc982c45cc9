"""Files as people save them fit like clean ones, or are refused by name for a small charge."""

from datetime import date

import numpy as np
import openpyxl
import pandas as pd
import pytest

import hushtable as ht
from hushtable.accounting import fit_cost

ROWS = 4_000
rng = np.random.default_rng(0)
RECORDS = [f"{rng.choice(['north', 'Évry'])},{20 + n % 60},{1000 + n}" for n in range(ROWS)]
HEAD = "region,age,pay"


@pytest.fixture
def fit(tmp_path):
    def fit(*lines, saved_as="utf-8", epsilon=1, **options):
        (path := tmp_path / "t.csv").write_text("\n".join(lines), saved_as)
        return ht.fit(path, epsilon, method="independent", insecure_seed=1, **options)

    return fit


@pytest.fixture
def column(fit):
    def column(cells, **options):
        return fit("x\ty", *(f"{cell}\ta" for cell in cells), **options).sample(seed=0).x

    return column


def dates(start, days, spelling):
    moments = pd.Timestamp(start) + pd.to_timedelta(np.arange(ROWS) * days // ROWS, "D")
    return moments, moments.strftime(spelling)


@pytest.mark.parametrize("rows", [20, ROWS])
@pytest.mark.parametrize(
    "title",
    ["Staff list\n", "Staff list\nMarch 2026\n", "Staff list,,", "# Staff", "Staff,,\nBy:,HR,"],
)
def test_a_title_that_is_set_off_is_skipped_however_few_the_rows(fit, title, rows):
    assert list(fit(title, HEAD, *RECORDS[:rows]).schema) == HEAD.split(",")


@pytest.mark.parametrize("title", ["Staff\n", "Staff list", "Staff; as of May"])
def test_any_other_title_needs_enough_rows_or_a_named_column(fit, title):
    assert list(fit(title, HEAD, *RECORDS).schema) == HEAD.split(",")
    assert list(fit(title, HEAD, *RECORDS[:20], target="pay").schema) == HEAD.split(",")


def test_a_title_with_a_comma_above_decimal_commas(fit):
    assert list(fit("Staff, in May", "name;mark", *["Ann;1,5"] * ROWS).schema) == ["name", "mark"]


def test_a_mistyped_option_costs_nothing_under_a_header_that_could_be_a_title(fit):
    with pytest.raises(ht.OptionError, match="did you mean"):
        fit(
            "home region,age,pay",
            *RECORDS,
            target="pey",
            accountant=(spent := ht.Accountant(2, 1e-6)),
        )
    assert not spent.entries


REFUSED = {
    "unclear whether line 1": (["Staff list", HEAD, *RECORDS[:20]], {}),
    "encoding=": ([HEAD, *RECORDS], {"saved_as": "cp1252"}),
    "delimiter=": ([HEAD, *(record.replace(",", ";") for record in RECORDS)], {}),
    "more or fewer cells": ([HEAD, *(f"{record},000" for record in RECORDS)], {}),
    "names are common values": (["north,old,low", *RECORDS], {}),
    "many records equal": (["north,old", *["north,old", "south,young"] * ROWS], {}),
    "the day or the month": (["seen", *["01/02/2024"] * ROWS], {}),
    "the day or the year": (["seen", *dates("2020", 1_500, "%y/%m/%d")[1]], {}),
    "a point or a comma": (["pay;age", *["72.057;31"] * ROWS], {}),
    "cannot be discovered": ([HEAD, *RECORDS], {"delta": 0}),
    "comma marks decimals": (["pay|age", *["1,250|31"] * ROWS], {"delta": 0}),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_costs_under_a_twentieth(fit, cause):
    (lines, options), accountant = REFUSED[cause], ht.Accountant(1, 1e-6)
    with pytest.raises(ht.Error, match=cause):
        fit(*lines, accountant=accountant, **options)
    spent, whole = accountant.spent, fit_cost(1, options.get("delta", 1e-9))
    assert 0 < (spent.epsilon or spent.rho) < 0.05 * (whole.epsilon or whole.rho)


def test_a_fit_in_two_steps_is_one_whole_charge(fit):
    fit(HEAD, *RECORDS, accountant=(accountant := ht.Accountant(1, 1e-9)))
    assert [entry.cost for entry in accountant.entries] == [fit_cost(1, 1e-9)]


def test_one_column_may_hold_its_own_name(fit):
    assert list(fit("unit,MDC", *["a,MDC", "b,other"] * ROWS).schema) == ["unit", "MDC"]
    assert list(fit("MDC,n", *["MDC,1", "other,2"] * ROWS, header_row=1).schema) == ["MDC", "n"]


@pytest.mark.parametrize(
    ("line", "note", "is_kept"),
    [
        ("north,31", "fewer cells", True),
        ("north,31,2,000", "too many cells", False),
        ('north,31,"5', "never closes", True),
        ("Subtotal,,55000", "look like totals", False),
    ],
)
def test_many_malformed_lines_give_a_note_and_one_gives_none(fit, line, note, is_kept):
    model = fit(HEAD, *RECORDS, *[line] * 600, epsilon=3)
    assert note in str(model.notes)
    assert model.rows == pytest.approx(ROWS + 600 * is_kept, abs=50)
    assert fit(HEAD, line, *RECORDS, epsilon=3).notes == ()


def test_a_declared_label_is_never_a_total(fit):
    schema = {"loss": ht.Categorical(["Total", "Partial"])}
    sample = fit("loss,paid", *["Total,900", "Partial,100"] * ROWS, schema=schema).sample(seed=0)
    assert (sample.loss == "Total").mean() == pytest.approx(0.5, abs=0.02)


def test_an_unnamed_column_is_kept_if_it_has_values(fit):
    model = fit(",,age", *(f"{row},,{row % 50}" for row in range(ROWS)))
    assert list(model.sample(1)) == ["column_1", "age"]


@pytest.mark.parametrize("schema", [None, {"pay": ht.Integer()}])
def test_a_decimal_comma_speaks_for_the_other_columns(fit, schema):
    model = fit("pay;mark", *(f"{50 + n % 20}.057;1,7" for n in range(ROWS)), schema=schema)
    assert model.sample(seed=0).pay.mean() == pytest.approx(59_557, rel=0.02)


@pytest.mark.parametrize("spelling", ["({})", "{}-", "(${})", "$({})", "{}- €", "-{}"])
def test_negative_numbers(column, spelling):
    cells = [spelling.format("1,212.50"), "30.25"] * ROWS
    assert column(cells).quantile([0.25, 0.75]).tolist() == [-1212.5, 30.25]


def test_a_few_codes_among_amounts_are_markers(column):
    amounts = rng.normal(4_000, 900, 3 * ROWS).round().astype(int)
    sample = column(np.where(np.arange(len(amounts)) % 25, amounts.astype(str), "E42"))
    assert pd.to_numeric(sample, errors="coerce").mean() == pytest.approx(4_000, rel=0.02)
    assert (sample == "E42").mean() == pytest.approx(0.04, abs=0.01)


@pytest.mark.parametrize(
    "labels", [["428", "414", "786", "276", "V57"], ["4100000000000000011", "4100000000000000012"]]
)
def test_numbers_that_are_codes_stay_labels(column, labels):
    assert set(column(labels * ROWS)) == set(labels)


@pytest.mark.parametrize(
    "cells",
    [
        10**17 + np.arange(ROWS) * 10**13,
        [10**24 + n * 10**20 for n in range(ROWS)],
        ["1e24", "3e24"] * ROWS,
    ],
    ids=["18 digits", "25 digits", "exponents"],
)
def test_large_numbers(column, cells):
    assert column(cells).astype(float).mean() == pytest.approx(
        np.mean(list(map(float, cells))), rel=0.05
    )


THIS_YEAR = date.today().year


@pytest.mark.parametrize(
    ("start", "years", "spelling", "options"),
    [
        (THIS_YEAR - 92, 60, "%m/%d/%y", {}),
        (THIS_YEAR - 98, 97, "%d-%b-%y", {}),
        (THIS_YEAR - 3, 15, "%m/%d/%y", {}),
        (1905, 20, "%m/%d/%y", {"schema": {"x": ht.Datetime("1900-01-01", "1950-01-01")}}),
        (2020, 4, "%y/%m/%d", {"day_first": False}),
        (2020, 4, "%d.%m.%y", {"day_first": True}),
        (1970, 25, "%y-%m-%d", {}),
    ],
)
def test_years_of_two_digits(column, start, years, spelling, options):
    real, cells = dates(str(start), 365 * years, spelling)
    sample = column(cells, epsilon=3, **options)
    assert abs(sample.mean() - real.mean()).days < 15 * years


def test_numbers_in_a_workbook_ignore_the_decimal_mark(tmp_path):
    book = openpyxl.Workbook()
    for row in [["stored", "typed"], *[[2.5, "1,5"], [1.125, "1.250"]] * 600]:
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    sample = ht.synthesize(tmp_path / "t.xlsx", 9, decimal=",", insecure_seed=1)
    assert (set(sample.stored), set(sample.typed)) == ({2.5, 1.125}, {1.5, 1250})


@pytest.mark.parametrize(
    "levels",
    [
        [1, 2],
        ["1", "2"],
        [0.5, 2.0],
        [False, True],
        ["a", "b"],
        list(pd.to_datetime(["2020-01-01", "2020-01-02"])),
    ],
)
def test_a_categorys_levels_keep_their_kind(levels):
    table = pd.DataFrame({"x": pd.Categorical(levels * ROWS)})
    assert ht.synthesize(table, 1, insecure_seed=1).x.dtype == table.x.dtype


def test_noise_refuses_no_small_table_of_plain_numbers():
    table = pd.DataFrame({name: np.arange(40).astype(str) for name in "abcdefgh"})
    for seed in range(150):
        assert len(ht.synthesize(table, 1, method="independent", insecure_seed=seed, n=1)) == 1
