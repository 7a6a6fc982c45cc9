"""People and linked tables from the command line."""

import pandas as pd
import pytest
from click.testing import CliRunner

import hushtable as ht
from hushtable.cli import hushtable

DESCRIPTION = """
person_table = "users"
links = [
    { child = "orders.user", parent = "users.id", max_rows = 2 },
    { child = "items.order", parent = "orders.id", max_rows = 1 },
    { child = "items.product", parent = "products.id" },
]
[tables]
users = { path = "users.csv", schema = "users.toml" }
orders = { path = "orders.csv", delimiter = "," }
items = { path = "items.csv" }
products = { path = "products.csv", public = true }
"""
FIT = ("--epsilon", 5, "--method", "mst", "--insecure-seed", 1)


def run(*arguments):
    return CliRunner().invoke(hushtable, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.fixture
def description(shop, tmp_path):
    for name, table in shop["tables"].items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    ht.Schema({"plan": ht.Categorical(["guest", "member", "staff"])}).save(tmp_path / "users.toml")
    (tmp_path / "shop.toml").write_text(DESCRIPTION)
    return tmp_path / "shop.toml"


def test_a_person_column(visits, tmp_path):
    visits.to_csv(source := tmp_path / "visits.csv", index=False)
    output = tmp_path / "out.csv"
    run("synth", source, "-o", output, "--person", "patient", "--max-rows", 2, *FIT)
    assert pd.read_csv(output).groupby("patient").sex.nunique().max() == 1


def test_synth_writes_a_folder_of_linked_tables(description, tmp_path):
    run("synth", description, "-o", tmp_path / "out", "--rows", 300, *FIT)
    tables = {path.stem: pd.read_csv(path) for path in (tmp_path / "out").iterdir()}
    assert len(tables["users"]) == 300
    joined = tables["items"].merge(tables["orders"], left_on="order", right_on="id")
    assert len(joined) == len(tables["items"]) > 300
    assert tables["products"].equals(pd.read_csv(tmp_path / "products.csv"))


def test_fit_inspect_and_sample(description, tmp_path):
    run("fit", description, "-o", model := tmp_path / "shop.model", *FIT)
    assert "'staff'" in run("inspect", model)
    assert ht.load(model).receipt.unit.endswith("2 of orders, 2 of items")
    run("sample", model, "-o", tmp_path / "out", "--format", "parquet")
    assert len(list((tmp_path / "out").glob("*.parquet"))) == 4


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("public = true", "shared = true", "unknown field `shared`"),
        ("items.csv", "lost.csv", "lost.csv"),
        ("max_rows = 2", "max_rows = 0", "max_rows must be"),
    ],
)
def test_a_bad_description_is_refused(description, tmp_path, old, new, cause):
    description.write_text(DESCRIPTION.replace(old, new))
    with pytest.raises(ht.Error, match=cause):
        run("synth", description, "-o", tmp_path / "out", *FIT)
    assert not (tmp_path / "out").exists()


def test_the_output_cannot_replace_the_inputs(description, tmp_path):
    before = (tmp_path / "users.csv").read_bytes()
    with pytest.raises(ht.OutputError):
        run("synth", description, "-o", tmp_path, *FIT)
    assert (tmp_path / "users.csv").read_bytes() == before
