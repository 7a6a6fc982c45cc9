from datetime import date

import numpy as np
import pandas as pd
import pytest

import hushtable as ht
from hushtable.demo import residents

EVERYTHING = ht.Schema(
    {
        "age": ht.Integer(np.int64(0), 120, missing=False, markers=["N"]),
        "pay": ht.Real(0, 1e6, decimals=2),
        "seen": ht.Datetime(date(2020, 1, 1), "2026-12-31T09:30+01:00", grain="hour"),
        "kind.of 名": ht.Categorical(["a", 1, 2.5, 'say "so"'], other=True),
        "alive": ht.Boolean(),
        "story": ht.Text(missing=True),
        7: ht.Identifier(integer=True),
    },
    rules=[
        ht.Forbidden({"age": ht.Range(high=np.int64(14)), "kind.of 名": ["a", None]}),
        ht.Forbidden({"seen": (pd.Timestamp("2020-03-01"), None), "pay": ht.Range(5, np.inf)}),
        ht.FixedBy("alive", by="age"),
        ht.Ordered("age", "pay"),
    ],
    constant=["age"],
)


def test_a_schema_comes_back_from_toml(tmp_path):
    EVERYTHING.save(tmp_path / "schema.toml")
    assert ht.Schema.load(tmp_path / "schema.toml") == EVERYTHING


def test_toml_dates_and_a_byte_order_mark_are_read(tmp_path):
    text = '\ufeff[columns]\nseen = { type = "datetime", low = 2020-01-01 }\n'
    (tmp_path / "schema.toml").write_text(text, encoding="utf-8")
    assert ht.Schema.load(tmp_path / "schema.toml")["seen"] == ht.Datetime("2020-01-01")


def test_a_type_needs_no_brackets_and_a_schema_can_be_extended():
    assert ht.Schema({"age": ht.Integer})["age"] == ht.Integer()
    more = ht.Forbidden({"age": 3})
    assert ht.Schema(EVERYTHING, [more]).rules == (*EVERYTHING.rules, more)


@pytest.mark.parametrize(
    ("declare", "message"),
    [
        (lambda: ht.Integer(5, 1), "above the high bound"),
        (lambda: ht.Integer(0, 1.5), "whole number"),
        (lambda: ht.Real(0, np.inf), "high must be a number"),
        (lambda: ht.Real(np.nan), "low must be a number"),
        (lambda: ht.Real(decimals=12), "from 0 to 9"),
        (lambda: ht.Real(missing="no"), "True, False"),
        (lambda: ht.Datetime("01/02/2024"), "write it as"),
        (lambda: ht.Datetime(grain="week"), "grain must be"),
        (lambda: ht.Categorical("abc"), "must be a list"),
        (lambda: ht.Categorical(["a", "a "]), "twice"),
        (lambda: ht.Categorical(["a", None]), "missing=True"),
        (lambda: ht.Categorical(range(10**12)), "at most 60,000"),
        (lambda: ht.Schema({"a": int}), "needs a type"),
        (lambda: ht.Schema(["a"]), "dict of columns"),
        (lambda: ht.Schema(rules=["a < b"]), "not a rule"),
        (lambda: ht.Schema(rules=[ht.Ordered("a", "a")]), "twice"),
        (lambda: ht.Schema(rules=[ht.FixedBy("a", "b"), ht.FixedBy("b", "a")]), "fix each other"),
        (lambda: ht.Forbidden({}), "at least one"),
        (lambda: ht.Forbidden({"a": ht.Range()}), "low or a high"),
        (lambda: ht.Forbidden({"a": len}), "cannot hold"),
        (lambda: ht.Schema.load("absent.toml"), "cannot be read"),
    ],
)
def test_a_bad_declaration_says_what_is_wrong(declare, message):
    with pytest.raises(ht.SchemaError, match=message):
        declare()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[columns.age]\ntype = 'integer'\nmax = 3", "unknown field `max`"),
        ("[columns.age]\ntype = 'int'", "Invalid value 'int'"),
        ("[columns.age]\ntype = 'integer'\nlow = 9\nhigh = 1", "above the high bound"),
        ("[columns", "not valid"),
    ],
)
def test_a_bad_file_says_what_is_wrong(tmp_path, text, message):
    (tmp_path / "schema.toml").write_text(text)
    with pytest.raises(ht.SchemaError, match=message):
        ht.Schema.load(tmp_path / "schema.toml")


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        (ht.Schema({"agee": ht.Integer()}), "did you mean 'age'"),
        (ht.Schema({"age": ht.Datetime()}), "stored as integer"),
        (ht.Schema(rules=[ht.Ordered("age", "moved_in")]), "two columns of numbers"),
        (ht.Schema(rules=[ht.Forbidden({"age": ht.Range(high="old")})]), "not a number"),
        (ht.Schema(rules=[ht.Forbidden({"moved_in": ht.Range(high=3)})]), "not a date"),
        (
            ht.Schema({"housing": ht.Categorical(["a"])}, [ht.Forbidden({"housing": (1, 2)})]),
            "list",
        ),
        (ht.Schema({"age": ht.Identifier()}, [ht.Forbidden({"age": 1})]), "is not modelled"),
    ],
)
def test_a_schema_that_does_not_fit_is_refused_before_any_charge(schema, message):
    accountant = ht.Accountant(1, 1e-9)
    with pytest.raises(ht.SchemaError, match=message):
        ht.fit(residents(50), 1, schema=schema, accountant=accountant)
    ht.fit(residents(50), 1, method="independent", accountant=accountant)


def test_a_discovered_schema_can_be_saved_and_passed_back(tmp_path):
    table = residents(8_000).assign(
        id=range(8_000),
        seen=pd.date_range("2024-01-01", periods=8_000, freq="h", tz="Europe/Oslo"),
        score=["?", "1", "2", "3"] * 2_000,
        owns=[True, False] * 4_000,
    )
    first = ht.fit(table, 3, method="independent", insecure_seed=1)
    first.schema.save(tmp_path / "schema.toml")
    second = ht.fit(
        table, 3, 0, schema=tmp_path / "schema.toml", method="independent", insecure_seed=2
    )
    assert second.schema == first.schema
    assert second.sample(10).dtypes.equals(table.dtypes)
    assert first.schema["score"] == ht.Integer(1, 3, missing=False, markers=["?"])
