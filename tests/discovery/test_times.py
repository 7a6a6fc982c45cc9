"""Times of day, months, declared formats, and dates and times packed as digits."""

import datetime as dt

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import hushtable as ht
from hushtable.evaluation.checking import describe
from hushtable.features.cells import Cells
from hushtable.features.scale import Scale

ROWS = 6_000


@pytest.fixture
def moments(rng):
    """From 07:00 to 19:00, in three years."""
    seconds = rng.integers(0, 1_100, ROWS) * 86_400 + rng.integers(7 * 3_600, 19 * 3_600, ROWS)
    return pd.Series(pd.Timestamp("2021-03-01") + pd.to_timedelta(seconds, "s"))


def packed(moments, form):
    return moments.dt.strftime(form).astype("int64")


def parsed(column, form):
    return pd.to_datetime(column.astype(str), format=form)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("31JAN2024", "2024-01-31"),
        ("31jan24", "2024-01-31"),
        ("31JAN2024:14:05:09", "2024-01-31 14:05:09"),
        ("2024年1月31日", "2024-01-31"),
        ("2024年01月31日 14:05", "2024-01-31 14:05"),
        ("2024년 1월 31일", "2024-01-31"),
        *((text, "2024-03-01") for text in ("2024-03", "2024年3月")),
        *(
            (text, None)
            for text in ("31FEB2024", "2024-13", "1234-05", "2024-3", "Mar-2024", "3A4")
        ),
    ],
)
def test_spellings_of_dates(text, expected):
    seconds = Scale("datetime").read(Cells(pa.array([text])))[0]
    assert np.isnan(seconds) if expected is None else seconds == pd.Timestamp(expected).timestamp()


def test_spellings_of_times():
    texts = ["14:05", "14:05:09", "2:05 PM", "12:05am", "9:30", "24:00", "25:10", "3:1", "1:60"]
    expected = [50_700, 50_709, 50_700, 300, 34_200, 0, np.nan, np.nan, np.nan]
    np.testing.assert_array_equal(Scale("time").read(Cells(pa.array(texts))), expected)


@pytest.mark.parametrize("delta", [0, 1e-9])
@pytest.mark.parametrize(
    ("form", "written"),
    [("%H:%M", "%H:%M"), ("%H:%M:%S", "%H:%M:%S"), ("%I:%M %p", "%H:%M"), ("%Y-%m", "%Y-%m")],
)
def test_written_times_and_months(fit, moments, form, written, delta):
    real = moments.dt.strftime(form)
    rows = fit({"x": real}, as_text=True, delta=delta).sample(seed=0)
    gap = parsed(rows["x"], written).mean() - parsed(real, form).mean()
    assert abs(gap) < pd.Timedelta("30D" if form == "%Y-%m" else "20min")
    assert rows["x"].nunique() > 30


@pytest.mark.parametrize(
    "labels",
    [["2009-10", "2010-11", "2011-12", "2012-13"], ["1:10", "1:20", "1:40", "1:80"]],
    ids=["seasons", "dilutions"],
)
def test_codes_that_only_partly_look_like_times_stay_labels(fit, rng, labels):
    model = fit({"x": rng.choice(labels, ROWS)}, as_text=True)
    assert list(model.schema["x"].labels) == labels


def test_periods(fit, moments):
    model = fit({"x": moments.dt.to_period("M")})
    assert set(model.sample(5, given={"x": pd.Period("2022-05")})["x"]) == {"2022-05"}


@pytest.mark.parametrize("kind", [pa.time32("s"), pa.time64("ns"), None])
def test_typed_times(fit, moments, kind):
    real = moments.dt.time.astype(object if kind is None else pd.ArrowDtype(kind))
    model = fit({"x": real})
    rows = model.sample(200, seed=0, given={"x": ht.Range(dt.time(9), "10:30")})
    assert rows["x"].dtype == real.dtype
    assert all(dt.time(9) <= time <= dt.time(10, 30) for time in rows["x"])
    assert model.schema["x"].grain == "second"


def test_typed_times_can_still_be_seconds(fit, moments):
    table = {"x": moments.dt.time.astype(pd.ArrowDtype(pa.time64("us")))}
    for schema in (None, {"x": ht.Real(0, 86_400)}):
        model = fit(table, schema=schema)
        assert model.count({"x": ht.Range(high=13 * 3_600)}) == pytest.approx(ROWS / 2, rel=0.1)


@pytest.mark.parametrize("storage", ["int64", "float64", "str", "csv"])
@pytest.mark.parametrize("form", ["%Y%m", "%Y%m%d", "%Y%m%d%H%M%S", "%H%M", "%H%M%S"])
def test_packed_columns_come_back_in_their_own_form(fit, moments, form, storage):
    real = moments.dt.strftime(form).astype("str" if storage == "csv" else storage)
    if storage == "float64":
        real[::5] = np.nan
    model = fit({"x": real}, as_text=storage == "csv", delta=1e-9 * (storage == "str"))
    made = model.sample(seed=0)["x"]
    assert storage == "csv" or made.dtype == real.dtype
    assert made.isna().mean() == pytest.approx(real.isna().mean(), abs=0.03)
    width = len(moments[0].strftime(form))
    if storage in ("int64", "float64"):
        made = made.dropna().astype("int64").astype(str).str.zfill(width)
    assert (parsed(made, form).dt.strftime(form) == made.astype(str)).all()
    times = parsed(moments.dt.strftime(form), form)
    assert abs(parsed(made, form).median() - times.median()) < 0.03 * (times.max() - times.min())


NOT_PACKED = {
    "ages": lambda rng: rng.integers(18, 60, ROWS),
    "years": lambda rng: rng.integers(2000, 2025, ROWS),
    "birth years": lambda rng: rng.integers(1920, 1960, ROWS),
    "counts": lambda rng: rng.geometric(0.05, ROWS),
    "amounts": lambda rng: rng.integers(100, 2_400, ROWS),
    "rents": lambda rng: rng.integers(6, 47, ROWS) * 50,
    "salaries": lambda rng: rng.integers(4, 40, ROWS) * 5_000,
    "rooms": lambda rng: rng.integers(1, 12, ROWS) * 100 + rng.integers(1, 25, ROWS),
    "postcodes": lambda rng: rng.integers(10_000, 99_999, ROWS),
    "weeks": lambda rng: rng.integers(2019, 2024, ROWS) * 100 + rng.integers(1, 53, ROWS),
    "eight digits": lambda rng: rng.integers(20_200_000, 20_250_000, ROWS),
    "padded codes": lambda rng: [f"{code:04}" for code in rng.choice([110, 275, 1390], ROWS)],
}


@pytest.mark.parametrize("name", NOT_PACKED)
def test_other_numbers_are_not_packed(fit, rng, name):
    column = fit({"x": NOT_PACKED[name](rng)}).schema["x"]
    assert not isinstance(column, ht.Datetime | ht.Time)


def test_a_declared_integer_is_not_packed(fit, moments):
    model = fit({"x": packed(moments, "%Y%m%d")}, schema={"x": ht.Integer()})
    assert isinstance(model.schema["x"], ht.Integer)


@pytest.mark.parametrize("unknown", [0, 99_999_999])
def test_a_packed_column_keeps_its_number_for_unknown(fit, moments, unknown):
    real = packed(moments, "%Y%m%d").where(np.arange(ROWS) % 5 > 0, unknown)
    model = fit({"x": real})
    made = model.sample(seed=0)["x"]
    assert made.dtype == "int64"
    assert not model.schema["x"].missing
    assert parsed(made[made != unknown], "%Y%m%d").dt.year.between(2020, 2024).all()
    assert model.count({"x": unknown}) == pytest.approx(ROWS / 5, rel=0.1)


@pytest.mark.parametrize("odd", ["01 APR\u0130L 2024", "01 Augu\u017ft 2024", "01 April 2024\0x"])
def test_an_odd_cell_under_a_format_changes_no_other(odd):
    cells, scale = ["01 April 2024"] * 99, Scale("datetime", format="%d %B %Y")
    seconds = scale.read(Cells(pa.array([odd, *cells])))
    assert np.isnan(seconds[0])
    assert (seconds[1:] == pd.Timestamp("2024-04-01").timestamp()).all()


def test_conditions_on_packed_columns(fit, moments):
    table = {"day": packed(moments, "%Y%m%d"), "at": packed(moments, "%H%M")}
    rule = ht.Forbidden({"at": ht.Range(1200, 1299), "day": ht.Range(high=20219999)})
    model = fit(table, 5, schema=ht.Schema({}, [rule]))
    rows = model.sample(seed=0)
    assert not (rows["at"].between(1200, 1259) & (rows["day"] < 20220000)).any()
    one = model.sample(9, seed=0, given={"day": 20230131, "at": "1405"})
    assert set(one["day"]) == {20230131}
    assert set(one["at"]) == {1405}
    ranges = (20220000, 20229999), ("2022-01-01", "2022-12-31"), (dt.date(2022, 1, 1), 20221231)
    counts = {model.count({"day": ends}) for ends in ranges}
    assert len(counts) == 1
    assert counts.pop() == pytest.approx(ROWS / 3, rel=0.1)
    assert model.count({"day": 20220230}) == 0
    assert model.count({"at": (0, 2400)}) == pytest.approx(model.rows)
    partial = pd.DataFrame({"at": [905, 1730]})
    assert model.sample(given=partial)["at"].tolist() == [905, 1730]
    assert 20210000 < model.marginal("day").index[1].left < 20220000


def test_an_order_between_packed_and_plain_numbers_still_holds(fit, moments, rng):
    table = {"a": packed(moments, "%H%M"), "b": rng.integers(1_000, 3_000, ROWS)}
    rows = fit(table, schema=ht.Schema({}, [ht.Ordered("a", "b")])).sample(seed=0)
    assert (rows["a"] <= rows["b"]).all()


@pytest.mark.parametrize(
    ("kind", "form"),
    [
        *((ht.Datetime, form) for form in ("%y|%j", "%d/%m/%Y", "%b-%y", "%d%m%Y")),
        *((ht.Datetime, form) for form in ("%Y.%m.%d %H.%M.%S.%f", "%d %B %Y, %I:%M %p")),
        *((ht.Time, form) for form in ("%Hh%M", "%I.%M %p")),
    ],
)
def test_declared_formats(fit, moments, kind, form):
    real = moments.dt.strftime(form)
    model = fit({"x": real}, as_text=True, schema={"x": kind(format=form)})
    made, times = parsed(model.sample(seed=0)["x"], form), parsed(real, form)
    assert abs(made.mean() - times.mean()) < (times.max() - times.min()) / 20
    assert set(model.sample(5, given={"x": real[0]})["x"]) == {real[0]}
    assert model.schema["x"].format == form


def test_a_format_of_digits_on_numbers(fit, moments):
    real = packed(moments, "%d%m%Y")
    made = fit({"x": real}, schema={"x": ht.Datetime(format="%d%m%Y")}).sample(seed=0)["x"]
    assert made.dtype == "int64"
    assert parsed(made.astype(str).str.zfill(8), "%d%m%Y").dt.year.between(2020, 2024).all()


def test_short_years_in_a_format_follow_the_bounds(fit, moments):
    real = (moments - pd.DateOffset(years=90)).dt.strftime("%y|%j")
    model = fit({"x": real}, schema={"x": ht.Datetime("1900-01-01", "1999-12-31", format="%y|%j")})
    assert model.count({"x": ("1931-01-01", "1934-12-31")}) > 0.95 * ROWS


@pytest.mark.parametrize(
    "declare",
    [
        *(
            lambda form=form: ht.Datetime(format=form)
            for form in (
                5,
                "",
                "yyyy-mm-dd",
                "%Y",
                "%m-%d",
                "%Y-%m-%Q",
                "%Y %y %m",
                "%Y-%m-%",
                "%Y-%m %H",
            )
        ),
        lambda: ht.Time(format="%Y-%m-%d"),
        lambda: ht.Time(format="%I:%M"),
        lambda: ht.Time(grain="day"),
        lambda: ht.Time(grain="second", format="%H%M"),
        lambda: ht.Time("noon"),
        lambda: ht.Time("17:00", "9:00"),
        lambda: ht.Time(step=15),
    ],
)
def test_bad_declarations(declare):
    with pytest.raises(ht.SchemaError):
        declare()


@pytest.mark.parametrize("column", [ht.Time(), ht.Datetime(format="%Y-%m-%d")])
def test_numbers_need_a_format_of_digits(fit, column):
    accountant = ht.Accountant(1, 1e-6)
    with pytest.raises(ht.SchemaError, match="give a format"):
        fit({"x": [1405]}, schema={"x": column}, accountant=accountant, insecure_seed=None)
    assert not accountant.entries


@pytest.fixture
def every_kind(moments):
    forms = {"month": "%Y-%m", "brief": "%H:%M", "padded": "%H%M"}
    table = {name: moments.dt.strftime(form) for name, form in forms.items()}
    table |= {"day": packed(moments, "%Y%m%d"), "at": packed(moments, "%H%M")}
    return pd.DataFrame(table | {"time": moments.dt.time})


def test_what_was_found_can_be_saved_and_declared(fit, every_kind, tmp_path):
    model = fit(every_kind, 3)
    model.schema.save(tmp_path / "schema.toml")
    model.save(tmp_path / "a.model")
    rows = model.sample(seed=0)
    assert ht.load(tmp_path / "a.model").sample(seed=0).equals(rows)
    again = fit(every_kind, 3, schema=tmp_path / "schema.toml")
    assert again.schema == model.schema
    assert again.sample(seed=0).dtypes.equals(every_kind.dtypes)
    for name in every_kind:
        bins = model.marginal(name)
        assert model.count({name: bins.index[2]}) == pytest.approx(bins.iloc[2], abs=1)
    assert ht.combine([model, again]).schema == model.schema


@pytest.mark.parametrize("ending", ["csv", "parquet", "xlsx"])
def test_written_files_score_and_fit_again(fit, every_kind, tmp_path, ending):
    model, path = fit(every_kind, 3), tmp_path / f"rows.{ending}"
    model.write(path, seed=0)
    again = ht.fit(path, 3, method="independent", insecure_seed=1)
    assert [(type(c), c.format) for c in again.schema.values()] == [
        (type(c), c.format) for c in model.schema.values()
    ]
    errors = ht.evaluate(every_kind, path).scores.columns
    assert len(errors) == len(every_kind.columns)
    assert max(own.error.synthetic for own in errors) < 0.1


def test_check_and_the_report_name_times(fit, every_kind, tmp_path):
    text = describe(every_kind)
    assert "6,000 time of day" in text
    assert "dates, in the format %Y%m%d" in text
    fit(every_kind[["time"]], 3).report(tmp_path / "report.html")
    assert " to 12:" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_site_that_found_packed_dates_combines_with_one_that_did_not(fit, moments):
    table = {"x": packed(moments, "%Y%m%d")}
    found, plain = fit(table), fit(table, schema={"x": ht.Integer()})
    for sites in ([found, plain], [plain, found]):
        model = ht.combine(sites)
        assert isinstance(model.schema["x"], ht.Integer)
        assert model.count({"x": (20220000, 20229999)}) == pytest.approx(2 * ROWS / 3, rel=0.1)
