"""Conditions, files, schemas, reports and `combine`, on a model with derived columns."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import hushtable as ht
from hushtable.cli import models

ROWS = 20_000


def invoices(seed=0):
    rng = np.random.default_rng(seed)
    price, count, fee = (
        rng.gamma(3, 9, ROWS).round(2),
        rng.integers(1, 9, ROWS),
        rng.gamma(2, 4, ROWS).round(2),
    )
    sent = pd.Series(rng.choice(pd.bdate_range("2021-01-04", periods=700), ROWS))
    table = pd.DataFrame({"price": price, "count": count, "fee <b>": fee, "sent": sent})
    table["net"] = (price * count).round(2)
    table["due"] = (table["net"] + fee).round(2)
    table["paid_on"] = sent + pd.to_timedelta(rng.integers(0, 6, ROWS), "D")
    return table


def share_sound(rows):
    is_net = np.isclose(rows["net"], rows["price"] * rows["count"], atol=0.006)
    is_due = np.isclose(rows["due"], rows["net"] + rows["fee <b>"], atol=0.006)
    return (is_net & is_due & (rows["paid_on"] - rows["sent"]).dt.days.between(0, 6)).mean()


@pytest.fixture(scope="module")
def model(fit):
    return fit(invoices())


@pytest.fixture(scope="module")
def many(model):
    return model.sample(300_000, seed=0)


@pytest.mark.parametrize(
    ("column", "ends"),
    [
        ("due", (300, 10_000)),
        ("net", (50, 55)),
        ("paid_on", ("2022-03-01", "2022-03-10")),
        ("sent", ("2021-06-04", "2021-06-07")),
    ],
)
def test_a_condition_on_a_derived_column_acts_as_a_filter(model, many, column, ends):
    rows, filtered = model.sample(5_000, 0, {column: ends}), many[many[column].between(*ends)]
    assert rows[column].between(*ends).all()
    assert share_sound(rows) > 0.99
    for name in ("price", "count", column):
        assert abs(rows[name].mean() - filtered[name].mean()) < 0.15 * filtered[name].std()
    assert model.count({column: ends}) == pytest.approx(len(filtered) / 15, rel=0.15)


def test_one_exact_value_of_a_derived_column(model):
    rows = model.sample(200, 0, {"due": 57.13})
    assert (rows["due"] == 57.13).all()
    assert share_sound(rows) > 0.95


@pytest.mark.parametrize("columns", [["due"], ["paid_on", "price"], ["net", "count"]])
def test_sources_are_made_to_fit_given_results(model, columns):
    given = invoices(5)[columns][:2_000]
    rows = model.sample(given=given, seed=0)
    assert (rows[columns] == given).all(axis=None)
    assert share_sound(rows) > 0.95
    assert (rows["fee <b>"] >= 0).all()


def test_a_marginal_is_of_the_columns_own_values(model, many):
    counts = model.marginal("due")
    bins = pd.cut(many["due"], [-np.inf, *(own.left - 0.001 for own in counts.index[1:]), np.inf])
    assert (
        np.abs(counts.to_numpy() / model.rows - bins.value_counts(sort=False, normalize=True)).sum()
        < 0.02
    )


def test_it_is_saved_shown_and_reported_in_words(model, tmp_path):
    model.save(path := tmp_path / "invoices.model")
    assert ht.load(path).sample(500, 3).equals(model.sample(500, 3))
    assert (
        "net = price × count in 100% of rows"
        in CliRunner().invoke(models.inspect, [str(path)]).output
    )
    model.report(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "net = price × count in 100% of rows" in page
    assert "sent ≤ paid_on" in page
    assert "fee <b>" not in page


def test_what_was_found_can_be_declared_on_fewer_rows(model, tmp_path):
    model.schema.save(tmp_path / "schema.toml")
    assert ht.Schema.load(tmp_path / "schema.toml") == model.schema
    few = invoices(1)[:3_000].assign(ward="east")
    rows = ht.synthesize(few, 1, schema=tmp_path / "schema.toml", insecure_seed=1)
    assert np.isclose(rows["net"], rows["price"] * rows["count"], atol=0.006).all()
    assert (rows["paid_on"] >= rows["sent"]).all()
    assert (rows["sent"].dt.day_of_week < 5).mean() > 0.95


def test_each_site_keeps_its_own_structure(fit, model, tmp_path):
    other = invoices(1)
    other["due"] = np.random.default_rng(0).permutation(other["due"]) + 5_000
    ht.combine([model, fit(other)]).save(tmp_path / "both.model")
    both = ht.load(tmp_path / "both.model")
    rows = both.sample(seed=0)
    assert (rows["due"] > 4_000).mean() == pytest.approx(0.5, abs=0.02)
    assert share_sound(rows[rows["due"] < 4_000]) > 0.99
    assert np.isclose(rows["net"], rows["price"] * rows["count"], atol=0.006).mean() > 0.99
    assert [own.column for own in both.schema.rules if isinstance(own, ht.Computed)] == ["net"]


def test_a_child_depends_on_its_parents_derived_column():
    parents = invoices()[["price", "count", "net"]].assign(id=range(ROWS))
    notes = pd.DataFrame({"invoice": range(ROWS), "is_large": parents["net"] > 100})
    links = [ht.Link("notes.invoice", "invoices.id")]
    database = ht.fit_tables(
        {"invoices": parents, "notes": notes},
        3,
        person_table="invoices",
        links=links,
        insecure_seed=1,
    )
    tables = database.sample(seed=0)
    rows = tables["notes"].merge(tables["invoices"], left_on="invoice", right_on="id")
    assert np.isclose(rows["net"], rows["price"] * rows["count"], atol=0.006).mean() > 0.99
    assert (rows["is_large"] == (rows["net"] > 100)).mean() > 0.93
