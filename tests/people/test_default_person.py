"""Each person is counted once, as themselves, even where no one has said who they are."""

from decimal import Decimal
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import hushtable as ht
from hushtable.features.cells import Cells, keys_of
from hushtable.fitting.person_key import named_as_person

fit = partial(ht.fit, epsilon=2, method="mst", insecure_seed=1)
PEOPLE = 4_000


def table_of(keys):
    return pd.DataFrame({"patient_id": keys, "dx": np.resize(["flu", "gout"], len(keys))})


@pytest.mark.parametrize(
    "name",
    [
        "patient_id",
        "customer_no",
        "MEMBERID",
        "Patient Nbr",
        "userId",
        "id_client",
        "src.MRN",
        "USUBJID",
    ],
)
def test_names_of_a_persons_key(name):
    assert named_as_person(["id", "order_id", name]) == 2


def test_other_names():
    names = ["id", "patient", "number_of_patients", "outpatient_no", "user_id_type", "member_since"]
    assert named_as_person(names) is None
    assert named_as_person(["employee_id", "patient_id"]) == 1


def test_one_patients_rows_do_not_release_their_label():
    table = pd.concat([table_of(range(PEOPLE)), table_of([7] * 500).assign(dx="wombat")])
    model, by_row = fit(table), fit(table, person=False)
    assert model.schema["dx"].labels == ("flu", "gout")
    assert "each person" in model.receipt.unit
    assert "'patient_id'" in model.receipt.unit
    assert ("wombat" in by_row.schema["dx"].labels, by_row.receipt.unit) == (True, "each row")


def test_people_with_several_rows_come_back_with_several():
    sample = fit(table_of(np.arange(3 * PEOPLE) // 3)).sample(seed=0)
    assert sample.patient_id.value_counts().mean() == pytest.approx(3, abs=0.1)


@pytest.mark.parametrize(
    "keys", [range(PEOPLE), [f"P{n}" for n in range(PEOPLE)], [None] * PEOPLE], ids=repr
)
def test_one_row_a_person_is_modelled_as_before(keys):
    table = table_of(keys)
    model = fit(table)
    assert model.rows == pytest.approx(PEOPLE, rel=0.02)
    completed = ht.combine([model, model]).sample(given=table[["dx"]][:9])
    assert completed.dx.equals(table.dx[:9])
    assert (completed.patient_id.dtype.kind == "i") == isinstance(keys, range)
    assert model.receipt.shares()["row count"] < 0.01


def test_a_name_that_misleads_names_the_remedy():
    table = table_of(np.arange(PEOPLE) % 5)
    assert "person=False" in str(fit(table).notes)
    with pytest.raises(ht.OptionError, match="person=False"):
        fit(table, target="patient_id")


def test_keys_are_exact():
    def keys(values):
        return keys_of(Cells(pa.array(values))).to_pylist()

    long = 410_000_000_000_000_001
    assert keys([Decimal(f"{long}.00"), Decimal("0.00"), None]) == [str(long), "0", None]
    assert keys([f"{long}.0", "7.000", "+7", "70e-1", "-7.", "-0"]) == [
        str(long),
        *"777",
        "-7",
        "0",
    ]
    same = ["007", "1.10", "1.1", "1,000", "1e999", "9" * 99, "-"]
    assert keys([*same, "NA", ""]) == [*same, None, None]
    assert keys([7.0, 1e17, np.nan]) == ["7", str(10**17), None]


def test_long_decimal_keys_of_a_public_table(tmp_path):
    keys = pa.array([Decimal(41 * 10**16 + n) for n in (1, 2)], pa.decimal128(20, 1))
    tables = {
        "people": pa.table({"shop": keys.take([0, 1, 1, 1] * 999)}),
        "shops": pa.table({"id": keys}),
    }
    options = {"links": [ht.Link("people.shop", "shops.id")], "public": "shops", "insecure_seed": 1}
    ht.fit_tables(tables, 2, person_table="people", **options).save(tmp_path / "model")
    ht.load(tmp_path / "model").write(tmp_path / "out")
    shops, people = (
        pd.read_csv(tmp_path / f"out/{name}.csv", dtype=str) for name in ("shops", "people")
    )
    assert list(map(Decimal, shops.id)) == keys.to_pylist()
    assert (people.shop.map(Decimal) == keys[1].as_py()).mean() == pytest.approx(0.75, abs=0.03)


def test_a_persons_equal_rows_are_sampled_at_their_rate():
    flags = np.random.default_rng(0).random(20 * PEOPLE) < 0.1
    table = pd.DataFrame({"who": np.arange(len(flags)) // 20, "flag": flags})
    sample = fit(table, epsilon=9, person="who", max_rows=2).sample(seed=0)
    assert sample.flag.mean() == pytest.approx(0.1, abs=0.015)
