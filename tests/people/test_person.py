"""`person=`: several rows for each person, in one table."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import hushtable as ht
from hushtable.methods import METHODS
from privacy.audit import saved

fit = partial(ht.fit, epsilon=5, person="patient", method="mst", insecure_seed=1)


@pytest.mark.parametrize("method", METHODS)
def test_people_come_back_with_fresh_keys_and_their_real_number_of_rows(visits, method):
    sample = fit(visits, method=method, max_rows=2).sample(seed=0)
    assert list(sample) == list(visits)
    assert not set(sample.patient) & set(visits.patient)
    assert len(sample) == pytest.approx(len(visits), rel=0.05)
    assert (sample.patient.value_counts() == 8).mean() == pytest.approx(0.2, abs=0.03)
    assert sample.groupby("patient").sex.nunique().max() == 1
    assert sample.groupby("patient").days.nunique().mean() > 1.5


@pytest.mark.parametrize("method", METHODS)
def test_the_cap_does_not_tilt_values_toward_people_with_few_rows(visits, method):
    """Among capped rows 24% are emergencies; among all rows, 45%."""
    sample = fit(visits, method=method, max_rows=1).sample(seed=0)
    real = (visits.ward == "emergency").mean()
    assert (sample.ward == "emergency").mean() == pytest.approx(real, abs=0.04)


def test_the_cap_is_chosen_and_stated(visits):
    assert "at most 3 of their rows" in fit(visits, max_rows=3).receipt.unit
    pairs = visits.groupby("patient").head(2)
    assert "at most 2 of" in fit(pairs).receipt.unit
    assert "at most 1 of" in fit(visits.drop_duplicates("patient")).receipt.unit


def test_constant_columns_are_found_or_declared_and_get_less_noise(visits):
    model = fit(visits, max_rows=4)
    assert model.schema.constant == ("sex",)
    sex, ward = (
        min(m.sigma.min() for m in model.measurements if m.index.names == [name])
        for name in ("sex", "ward")
    )
    assert sex < ward / 2
    declared = fit(visits, schema=ht.Schema(constant=["days"]))
    assert declared.sample(seed=0).groupby("patient").days.nunique().max() == 1
    assert fit(visits, schema=model.schema).schema == model.schema


@pytest.mark.parametrize("max_rows", [None, 5_000])
def test_one_person_with_thousands_of_rows_leaves_no_trace(visits, max_rows):
    secret = pd.DataFrame({"patient": "x", "sex": "X", "ward": "secret", "days": [7777] * 5_000})
    model = fit(pd.concat([visits, secret]), epsilon=1, max_rows=max_rows)
    sample = model.sample(seed=0)
    assert b"secret" not in saved(model)
    assert sample.days.max() < 100
    assert sample.patient.value_counts().max() < 100


def test_label_thresholds_do_not_grow_with_the_cap(visits):
    def noises(max_rows):
        steps = fit(visits, max_rows=max_rows).receipt.steps
        return [step.noise for step in steps if step.mechanism == "threshold"]

    assert noises(1) == noises(50) != []


def test_rows_with_no_key_are_dropped_with_a_note(visits):
    nobody = pd.DataFrame({"patient": [None, "", "NA"] * 500, "sex": "X", "ward": "X", "days": 1})
    model, clean = fit(pd.concat([visits, nobody.astype(visits.dtypes)])), fit(visits)
    assert model.sample(seed=0).equals(clean.sample(seed=0))
    assert ("empty key" in str(model.notes), clean.notes) == (True, ())


def test_spellings_of_one_number_are_one_person():
    table = pd.DataFrame({"patient": [s for n in range(1, 3000) for s in (n, f"{n}.000", f" {n}")]})
    sample = fit(table).sample(seed=0)
    assert sample.patient.value_counts().mean() == pytest.approx(3, abs=0.1)


def test_every_type_of_column(visits):
    rng, number = np.random.default_rng(1), visits.patient.str[1:].astype(int)
    table = visits.assign(
        email=visits.patient + "@example.org",
        visit_id=np.arange(len(visits)),
        born=pd.Timestamp("1960-01-01") + pd.to_timedelta(number, "D"),
        fee=np.where(rng.random(len(visits)) < 0.3, np.nan, rng.gamma(3, 9, len(visits)).round(2)),
        paid=rng.random(len(visits)) < 0.5,
        ward=visits.ward.astype("category"),
    )
    sample = fit(table, schema={"email": ht.Identifier()}).sample(seed=0)
    assert sample.dtypes.astype(str).equals(table.dtypes.astype(str))
    assert sample.visit_id.is_unique
    assert sample.groupby("patient").born.nunique().max() == 1
    assert sample.fee.isna().mean() == pytest.approx(0.3, abs=0.04)


def test_rules_targets_and_settings_can_name_constant_columns(visits):
    rule = ht.Forbidden({"sex": "F", "days": 5})
    method = ht.AIM(workload=[("sex", "days"), ("ward",)])
    sample = fit(visits, schema=ht.Schema(rules=[rule]), target="sex", method=method).sample(seed=0)
    assert set(sample[sample.days == 5].sex) == {"M"}


def test_given_values_and_exact_sizes(visits):
    model = fit(visits)
    sample = model.sample(1001, seed=0, given={"sex": "F", "ward": "clinic"})
    assert (len(sample), set(sample.sex), set(sample.ward)) == (1001, {"F"}, {"clinic"})
    assert model.sample(0).empty
    assert model.marginal(["sex", "ward"]).sum() == pytest.approx(model.rows)


def test_save_load_and_write(visits, tmp_path):
    model = fit(visits)
    model.save(tmp_path / "model")
    loaded = ht.load(tmp_path / "model")
    assert (loaded.schema, loaded.receipt) == (model.schema, model.receipt)
    loaded.write(tmp_path / "out.parquet", seed=4)
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out.parquet"), model.sample(seed=4))


def test_keys_stay_apart_across_written_batches(visits, tmp_path, monkeypatch):
    monkeypatch.setattr("hushtable.release.batches._MOST_BATCH_ROWS", 500)
    fit(visits).write(tmp_path / "out.csv", 4_000, seed=0)
    written = pd.read_csv(tmp_path / "out.csv")
    assert len(written) == 4_000
    assert written.groupby("patient").sex.nunique().max() == 1


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("rows", [0, 1, 40])
def test_too_few_people_give_a_small_table_and_a_note(visits, rows, method):
    model = fit(visits[:rows], epsilon=0.5, method=method)
    assert model.sample(500, seed=0).patient.value_counts().max() <= 2
    assert any("Noise dominates" in note for note in model.notes)


def test_noise_is_not_taken_for_people_with_many_rows():
    table = pd.DataFrame({"patient": np.arange(60) // 2})
    for seed in range(150):
        model = fit(table, epsilon=1, method="independent", insecure_seed=seed)
        assert model.release.rows_per_person(1) < 20


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("columns", [["patient"], ["patient", "sex"]])
def test_a_table_in_which_nothing_varies(visits, columns, method):
    assert len(fit(visits[columns], method=method).sample(seed=0)) == pytest.approx(
        len(visits), rel=0.05
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"person": "patent"}, "did you mean 'patient'"),
        ({"max_rows": 0}, "max_rows must be"),
        ({"person": None, "max_rows": 2}, "need person="),
        ({"target": "patient"}, "target names"),
    ],
)
def test_bad_options_are_refused_free_of_charge(visits, options, cause):
    with pytest.raises(ht.OptionError, match=cause):
        fit(visits, accountant=(accountant := ht.Accountant(9, 1e-6)), **options)
    assert not accountant.entries
