import subprocess
import sys
from dataclasses import replace

import msgspec
import numpy as np
import pandas as pd
import pytest

import hushtable as ht
from hushtable.reports import charts, shareable


def fit(table, epsilon=2.0, method="mst", **options):
    return ht.fit(table, epsilon, method=method, insecure_seed=0, **options)


@pytest.fixture(scope="module")
def model(people):
    """With no formula, so that its charts show just what `marginal` gives."""
    return fit(people.drop(columns=["tax", "interviewed"]))


@pytest.mark.parametrize("dtype", ["str", "category"])
def test_a_rare_label_and_an_outlier_are_absent(page, dtype):
    colours = pd.Series(["teal", "ochre"] * 1_000 + ["vermilion"], dtype=dtype)
    table = pd.DataFrame({"colour": colours, "size": [*range(10)] * 200 + [864_213]})
    source = page(fit(table).report).source
    assert "teal" in source
    assert "ochre" in source
    assert not any(secret in source for secret in ("vermilion", "864,213", "864213", "2,001"))
    assert "vermilion" in page(ht.evaluate(table, table).to_html).text


def test_a_saved_model_gives_the_same_report(model, page, tmp_path):
    model.save(tmp_path / "m.model")
    assert page(ht.load(tmp_path / "m.model").report).source == page(model.report).source


def test_the_report_imports_nothing_that_reads_rows():
    code = "import sys, hushtable.reports.shareable; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "hushtable.reports.shareable" in modules
    assert not {f"hushtable.{name}" for name in ("evaluation", "reading", "curator")} & set(modules)


def test_the_stamp_follows_the_receipt(model, page):
    seeded = page(model.report).text
    assert "NOT PRIVATE" in seeded
    assert "safe to share" not in seeded
    receipt = msgspec.structs.replace(model.receipt, private=True)
    private = page(ht.Model(replace(model.release, receipt=receipt)).report).text
    assert "NOT PRIVATE" not in private
    assert receipt.guarantee in private
    assert "factor of at most 7.39," in private


def test_a_selection_shows_no_count_noise(model, page):
    line = page(model.report).text.split("choosing marginals")[1].splitlines()[1]
    assert line == "no count released"


def test_bars_show_the_model_and_the_weighted_measurements(model):
    repeats = [m for m in model.measurements if m.index.names == ["housing"]]
    precision = sum(m["sigma"] ** -2 for m in repeats)
    counts = sum(m["count"] * m["sigma"] ** -2 for m in repeats) / precision
    shares, rows = model.marginal("housing") / model.rows, model.release.tables[0].rows
    bars = shareable._section(model.release, 0).columns[2].chart.bars
    assert len(repeats) > 1
    assert len(bars) == 3
    for name, *found in bars:
        expected = [shares[name], counts[name] / rows, 2 * precision[name] ** -0.5 / rows]
        assert found == pytest.approx(expected)


def test_noisy_columns_are_flagged_and_clear_ones_are_not(page):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"coarse": rng.integers(2, size=3_000), "fine": rng.integers(200, size=3_000)}
    )
    schema = {"coarse": ht.Categorical([0, 1]), "fine": ht.Categorical(list(range(200)))}
    text = page(fit(table, 1.0, "independent", schema=schema).report).text
    assert "fine: single cells" in text
    assert "coarse: " not in text
    assert "never measured together: 1 of 1." in text


def test_a_model_that_departs_from_its_counts_is_flagged(model, page):
    part = model.release.tables[0]
    moved = [
        replace(m, counts=m.counts[::-1]) if m.columns == (2,) else m for m in part.measurements
    ]
    release = replace(model.release, tables=(replace(part, measurements=tuple(moved)),))
    assert "housing: the model is" in page(ht.Model(release).report).text
    assert "more than noise explains" not in page(model.report).text


@pytest.mark.parametrize("method", ["auto", "aim", "mwem", "privbayes"])
def test_the_strongest_link_is_drawn_under_every_method(method, page):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({name: rng.choice(["x", "y"], 2_000) for name in "ab"})
    model = fit(table.assign(c=table["a"]), method=method)
    names, links = shareable._section(model.release, 0).structure
    first, second, strength = links[-1]
    assert {names[first], names[second]} == {"a", "c"}
    assert strength > 0.7
    assert page(model.report).tags.count("path") == len(links)


def test_pooled_person_and_linked_models(people, model, page):
    pooled = page(ht.combine([model, model]).report)
    assert "at site 2" in pooled.text
    assert "path" in pooled.tags
    assert 'class="reference"' not in pooled.source
    visits = people.assign(who=np.arange(3_000) // 2, town=np.resize(["n", "n", "s", "s"], 3_000))
    text = page(fit(visits, 8.0, person="who").report).text
    assert "town" in text.split("Columns: People")[1].split("Columns: Their rows")[0]
    tables = {"users": visits[["who", "town"]][::2], "visits": visits[["who", "pets"]]}
    links = [ht.Link("visits.who", "users.who")]
    database = ht.fit_tables(
        tables, 8.0, person_table="users", links=links, method="mst", insecure_seed=0
    )
    assert "pets" in page(database.report).text.split("Columns: visits")[1]


@pytest.mark.parametrize("rows", [0, 2_000])
def test_empty_and_constant_columns(rows, page):
    table = pd.DataFrame({"empty": [np.nan] * rows, "same": 4, "word": "k"})
    written = page(fit(table).report)
    assert written.tags.count("h3") == 3
    assert "nan" not in written.source


def test_users_text_stays_text(hostile, page):
    table = pd.DataFrame(hostile)
    for write in (fit(table).report, ht.evaluate(table, table).to_html):
        written = page(write)
        assert written.is_inert
        assert "1337" not in written.text
        assert all(text in written.text for text in (*table, *table.iloc[:6, 0]))


def test_a_page_never_replaces_an_input(people, tmp_path):
    people.to_csv(path := tmp_path / "people.csv", index=False)
    for write in (fit(path).report, ht.evaluate(people, path).to_html):
        with pytest.raises(ht.OutputError, match="also an input"):
            write(path)


def test_a_histograms_areas_are_shares_and_a_spike_gets_a_bar():
    lows = np.array([0, 10, 20, 30, 40, 60, 80, 100, 140, 180.0])
    highs, shares = np.array([0, *(lows[2:] - 0.01), 259.99]), np.array([0.4, *[0.06] * 10])
    chart = charts.distribution(charts.Axis(["?"], lows, highs), shares, shares, 0 * shares)
    assert [bar.name for bar in chart.bars] == ["0", "?"]
    assert [step.left for step in chart.steps] == pytest.approx((lows[1:] - 10) / 250)
    assert [step.width * step.per_share for step in chart.steps] == pytest.approx([1 / 1.5] * 9)


def test_the_worst_of_many_labels_keeps_its_bar():
    real = np.arange(40.0, 0, -1) / 820
    synthetic = np.where(np.arange(40) == 33, 0.3, real)
    axis = charts.Axis([f"l{i}" for i in range(40)], np.zeros(0), np.zeros(0))
    bars = charts.distribution(axis, synthetic, real, 0 * real).bars
    assert [bar.name for bar in bars[-2:]] == ["l33", "(29 more)"]
    assert sum(bar.reference for bar in bars) == pytest.approx(1)


def test_strong_links_join_neighbours():
    strengths = {(0, 3): 0.9, (3, 4): 0.8, (4, 5): 0.2, (0, 2): 0.7}
    assert "".join(charts.arcs("abcdef", strengths).names) in ("cadefb", "fedacb")
