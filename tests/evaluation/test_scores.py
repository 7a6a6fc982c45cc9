import json
import re
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import hushtable as ht
from hushtable.demo import residents
from hushtable.evaluation import marginals, rows


def linked(count, seed):
    rng = np.random.default_rng(seed)
    a = rng.integers(4, size=count)
    table = pd.DataFrame({"a": a, "b": a + rng.integers(3, size=count), "d": rng.poisson(1, count)})
    return table.assign(c=rng.choice(np.array(["x", "y", None]), count, p=[0.6, 0.3, 0.1]))


def shuffled(table):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {name: rng.permutation(column.to_numpy()) for name, column in table.items()}
    )


def variation(first, second, names):
    ours, theirs = (
        t[list(names)].fillna("?").value_counts(normalize=True) for t in (first, second)
    )
    return ours.sub(theirs, fill_value=0).abs().sum() / 2


def is_perfect(result):
    return all(summary.largest.synthetic == 0 for summary in result.scores.summaries.values())


@pytest.mark.parametrize("chunk", [50, 1 << 20])
def test_scores_agree_with_pandas_and_scipy(monkeypatch, chunk):
    monkeypatch.setattr(marginals, "_CHUNK_CELLS", chunk)
    real, synthetic = linked(900, 1), shuffled(linked(700, 2))
    real["d"], synthetic["d"] = real["d"].clip(0, 3), synthetic["d"].clip(0, 3)
    scores = ht.evaluate(real, synthetic).scores
    for width, summary in enumerate([scores.one_way, scores.two_way, scores.three_way], 1):
        errors = [variation(real, synthetic, names) for names in combinations(real, width)]
        assert summary.scored == len(errors)
        assert summary.mean.synthetic == pytest.approx(np.mean(errors))
        assert summary.largest.synthetic == pytest.approx(max(errors))
    real, synthetic = real.fillna("?"), synthetic.fillna("?")
    for column in scores.columns:
        counts = [table[column.name].value_counts().sort_index() for table in (real, synthetic)]
        assert column.kl.synthetic == pytest.approx(stats.entropy(*counts))
        assert column.error.synthetic == pytest.approx(variation(real, synthetic, [column.name]))
    for pair in scores.pairs:
        crossed = (pd.crosstab(*(t[name] for name in pair.names)) for t in (real, synthetic))
        found = [pair.real_association, pair.synthetic_association]
        assert found == pytest.approx(list(map(stats.contingency.association, crossed)))


def test_query_errors_agree_with_pandas(monkeypatch):
    real, synthetic = linked(900, 1)[["a", "b"]], shuffled(linked(700, 2))[["a", "b"]]
    monkeypatch.setattr(marginals.Comparison, "draw_query", lambda _: [(0, 1, 2), (1, 2, 4)])
    ours, theirs = ((t["a"].between(1, 2) & t["b"].between(2, 4)).mean() for t in (real, synthetic))
    found = ht.evaluate(real, synthetic).scores.queries.mean.synthetic
    assert found == pytest.approx(abs(ours - theirs))


def test_yardsticks_match_a_shuffle_and_a_fresh_draw():
    real = linked(20_000, 1)
    broken = ht.evaluate(real, shuffled(real)).scores
    assert broken.two_way.largest.independent == pytest.approx(
        broken.pairs[0].error.synthetic, 0.05
    )
    assert broken.queries.mean.synthetic > 2 * broken.queries.mean.resample
    fresh = ht.evaluate(real, linked(500, 2)).scores.three_way.mean
    assert fresh.resample == pytest.approx(fresh.synthetic, 0.25)


def test_the_one_lost_pair_comes_first():
    rng = np.random.default_rng(0)
    # The wide columns have more error by chance than the lost pair has in all.
    real = pd.DataFrame({f"c{i}": rng.integers(2 + 18 * (i < 3), size=1_000) for i in range(12)})
    real["c9"] = np.where(rng.random(1_000) < 0.5, real["c7"], real["c9"])
    result = ht.evaluate(real, shuffled(real))
    assert result.scores.pairs[0].names == ("c7", "c9")
    assert str(result).split("\nPair ")[1].splitlines()[1].startswith("c7 × c9")


def test_a_bad_column_does_not_hide_a_lost_pair():
    real = linked(5_000, 1)
    scores = ht.evaluate(real, shuffled(real).assign(d=99)).scores
    assert (scores.columns[0].name, scores.columns[0].error.synthetic) == ("d", 1)
    assert scores.pairs[0].names == ("a", "b")


def test_constant_and_empty_columns_are_not_applicable(page):
    real = linked(300, 1).assign(same="k", empty=np.nan, stuck=5)
    result = ht.evaluate(real, real.assign(stuck=[5, 5, 6] * 100))
    columns = {column["name"]: column for column in result.to_dict()["columns"]}
    for name in ("same", "empty"):
        assert columns[name] == {"name": name, "error": None, "kl": None}
    assert columns["stuck"]["error"]["synthetic"] == pytest.approx(1 / 3)
    assert {p.real_association for p in result.scores.pairs if "stuck" in p.names} == {None}
    assert result.scores.one_way.scored == 5
    assert page(result.to_html).text.count("Not applicable") == 2
    nothing = ht.evaluate(real[["same"]], real[["same"]])
    assert set(nothing.scores.summaries.values()) == {None}
    assert "n/a" in str(nothing)
    assert "n/a" in page(nothing.to_html).text


def test_a_table_reversed_and_reindexed_is_perfect(people):
    other = people.iloc[::-1, ::-1].set_axis(np.arange(len(people)) * 3)
    result = ht.evaluate(people, other)
    assert is_perfect(result)
    assert {column.kl.synthetic for column in result.scores.columns} == {0}
    assert result.to_dict() == ht.evaluate(people, other).to_dict()


def test_a_file_equals_the_typed_frame(people, tmp_path):
    table = people.assign(
        owns=people["housing"] == "owned",
        housing=people["housing"].astype("category"),
        pets=people["pets"].where(people["age"] > 30),
        ratio=(people["age"] / 7).astype("float32"),
        code=np.resize(["007", "070", "7", "NA", "None"], len(people)),
        seen=pd.date_range("2020-03-01", periods=len(people), freq="37min", tz="Asia/Tokyo"),
    )
    table.to_csv(path := tmp_path / "table.csv", index=False)
    assert is_perfect(ht.evaluate(table, path))
    assert is_perfect(ht.evaluate(path, table))
    merged = table.assign(code=table["code"].replace({"007": "7", "NA": "None"}))
    assert ht.evaluate(path, merged).scores.columns[0].error.synthetic == pytest.approx(0.4)


def test_read_options_are_for_the_real_file_unless_read_alike(tmp_path):
    table = pd.DataFrame({"größe": [1.125, 2.375] * 20, "ort": ["Köln", "Ulm"] * 20})
    table.to_csv(odd := tmp_path / "odd.csv", sep=";", decimal=",", encoding="cp1252", index=False)
    options = {"encoding": "cp1252", "decimal": ","}
    for synthetic, more in ((table, {}), (odd, {"read_alike": True})):
        scores = ht.evaluate(odd, synthetic, **options, **more).scores
        assert (scores.one_way.scored, scores.one_way.largest.synthetic) == (2, 0)
    with pytest.raises(ht.InputError, match="two ways: pass decimal"):
        ht.evaluate(odd, table, encoding="cp1252")


def test_numbers_are_binned_on_the_real_table():
    values = np.arange(1_000) + 0.5
    real = pd.DataFrame({"even": values, "spiky": np.where(values < 800, 0, values)})
    synthetic = pd.DataFrame({"even": values + 250, "spiky": real["spiky"].replace(0, 0.01)})
    errors = {c.name: c.error.synthetic for c in ht.evaluate(real, synthetic).scores.columns}
    assert errors == pytest.approx({"even": 0.25, "spiky": 0.8})


def test_keys_and_lone_columns_are_left_out_with_a_note(people):
    count = len(people)
    real = people.assign(
        code=[f"k{i}" for i in range(count)], row=range(count), user_id=np.arange(count) // 3
    )
    result = ht.evaluate(real, real.drop(columns="pets").assign(code="new"), ignore="age")
    assert {column.name for column in result.scores.columns} == {
        "income",
        "housing",
        "moved_in",
        "tax",
        "interviewed",
    }
    assert result.scores.notes == [
        "Left out, being in one table only: 'pets'.",
        "Left out, as keys or free text: 'code', 'row', 'user_id'.",
    ]


def test_a_long_table_is_sampled_evenly(monkeypatch, tmp_path):
    monkeypatch.setattr(rows, "MOST_ROWS", 2_000)
    real = pd.DataFrame({"part": np.arange(20_000) // 2_000})
    for number, part in real.groupby("part"):
        part.to_parquet(tmp_path / f"{number}.parquet", index=False)
    scores = ht.evaluate(tmp_path, real[::20]).scores
    assert scores.notes == ["Scored 2,000 random rows of the real table's 20,000."]
    assert scores.rows["real"] == 20_000
    assert 0 < scores.one_way.mean.synthetic < 0.05


@pytest.mark.parametrize("most", [10, 100])
def test_a_wide_table_gets_random_triples(monkeypatch, most):
    monkeypatch.setitem(marginals._LIMITS, 3, (most, 1e9))
    real = pd.DataFrame(np.random.default_rng(0).integers(3, size=(100, 12)))
    scores = ht.evaluate(real, real).scores
    assert (scores.two_way.scored, scores.three_way.scored) == (66, most)
    assert scores.notes == [f"Scored {most} random triples of columns out of 220."]


def test_extreme_values_give_valid_json_and_a_page(page):
    values = [*np.linspace(0, 1, 60), 1e308, -1e308, np.inf, np.nan]
    real = pd.DataFrame({"x": values, "y": [1e308, -1e308] * 32})
    result = ht.evaluate(real, real.assign(x="abc")[:1])
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["private"] is False
    assert result.scores.columns[0].error.synthetic == 1
    assert not re.search(r"\b(nan|inf)\b", page(result.to_html).source)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: t[:0], {}, "synthetic table has no rows"),
        (lambda t: t.add_prefix("x"), {}, "no column in common"),
        (lambda t: t, {"target": "housng"}, "did you mean 'housing'"),
        (lambda t: t, {"ignore": ["pet"]}, "did you mean 'pets'"),
        (lambda t: t, {"holdout": residents(9)[["age"]]}, "holdout table lacks 'housing'"),
        (lambda t: t, {"bins": 1}, "bins must be"),
        (lambda t: t, {"epsilon": 1}, "no option 'epsilon'"),
        (lambda t: 7, {}, "cannot read a int"),
    ],
)
def test_bad_input_is_named(people, change, options, message):
    with pytest.raises(ht.Error, match=message):
        ht.evaluate(people, change(people), **options)
