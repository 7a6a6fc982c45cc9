import json
import re
import sys
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

import hushtable as ht
from hushtable import reports
from hushtable.cli import hushtable


@pytest.fixture
def run(people, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    people.to_csv("real.csv", index=False)
    people[:500].to_parquet("other.parquet")
    return lambda line: CliRunner().invoke(hushtable, line.split(), catch_exceptions=False)


def test_evaluate_prints_json_or_a_summary(run):
    done = run("evaluate real.csv other.parquet --json --ignore pets -o page.html")
    expected = ht.evaluate("real.csv", "other.parquet", ignore="pets")
    assert json.loads(done.stdout) == expected.to_dict()
    assert "NOT PRIVATE" in Path("page.html").read_text("utf-8")
    assert run("evaluate real.csv other.parquet").stdout.startswith("NOT PRIVATE")
    with pytest.raises(ht.OutputError, match="also an input"):
        run("evaluate real.csv other.parquet -o real.csv")


def test_synth_writes_the_report(run):
    run("synth real.csv -o out.csv --epsilon 1 --method mst --insecure-seed 1 --report r.html")
    assert "Where the budget went" in Path("r.html").read_text("utf-8")


def test_sweep_shows_error_falling(run):
    done = run("sweep real.csv --epsilons 10,0.1 --method mst --insecure-seed 1 --json -o s.html")
    low, high = json.loads(done.stdout)["fits"]
    assert (low["epsilon"], high["epsilon"], low["private"]) == (0.1, 10, False)
    assert low["two_way"]["mean"]["synthetic"] > 2 * high["two_way"]["mean"]["synthetic"]
    page = Path("s.html").read_text("utf-8")
    assert "NOT PRIVATE" in page
    assert "stand-in" in page
    points = re.findall(r'<polyline points="\S+,(\S+) \S+,(\S+) "[^>]*dasharray="none"', page)
    assert len(points) == 4
    assert all(8 <= float(a) < float(b) <= 168 for a, b in points)
    assert run("sweep real.csv --epsilons 1;2").exit_code == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"epsilons": []}, "one or more"),
        ({"epsilons": 1}, "one or more"),
        ({"epsilons": [1, -1]}, "epsilon"),
        ({"epsilon": 1}, "takes epsilons"),
        ({"accountant": None}, "not private"),
    ],
)
def test_sweep_checks_options_before_reading(options, message):
    with pytest.raises(ht.OptionError, match=message):
        ht.sweep("absent.csv", **options)


def test_scores_need_no_extra(people, monkeypatch, tmp_path):
    for module in ("jinja2", "sklearn", "sklearn.ensemble"):
        monkeypatch.setitem(sys.modules, module, None)
    reports.page._environment.cache_clear()
    result = ht.evaluate(people, people, holdout=people)
    assert result.to_dict()["two_way"]["scored"] == 21
    assert result._repr_html_() is None
    for action in (
        reports.page.require_report_extra,
        lambda: result.to_html(tmp_path / "page.html"),
        lambda: ht.evaluate(people, people, "age"),
    ):
        with pytest.raises(ht.MissingExtra, match="'report' extra"):
            action()


def test_notebook_and_terminal_keep_names_as_text():
    table = pd.DataFrame({'"><script>\x1b[2J': [1, 2]})
    result = ht.evaluate(table, table)
    assert "\x1b" not in str(result)
    assert r"\x1b[2J" in str(result)
    view = result._repr_html_()
    assert "NOT PRIVATE" in view
    assert re.findall("<[^ >]*", view) == ["<iframe", "</iframe"]
