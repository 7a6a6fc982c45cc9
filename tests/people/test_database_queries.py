"""`given`, `marginal` and `count` on linked tables."""

import numpy as np
import pandas as pd
import pytest

import hushtable as ht


@pytest.fixture
def database(shop):
    return ht.fit_tables(**shop)


def joined_orders(tables):
    return tables["orders"].merge(tables["users"], left_on="user", right_on="id")


def test_a_marginal_counts_the_rows_of_its_lowest_table(shop, database):
    people = shop["tables"]["users"]["plan"].value_counts()
    assert database.marginal("users.plan").to_dict() == pytest.approx(people.to_dict(), abs=40)
    orders = joined_orders(shop["tables"]).value_counts(["plan", "shipping"])
    found = database.marginal(["users.plan", "orders.shipping"])
    assert found.index.names == ["users.plan", "orders.shipping"]
    assert found.to_dict() == pytest.approx(orders.to_dict(), abs=120)


def test_a_count_reaches_across_two_links(shop, database):
    items = shop["tables"]["items"].merge(
        joined_orders(shop["tables"]), left_on="order", right_on="id_x"
    )
    real = (items["plan"].eq("member") & items["product"].isin([10, 30])).sum()
    found = database.count({"users.plan": "member", "items.product": [10, 30]})
    assert found == pytest.approx(real, rel=0.06)


def test_people_given_a_value_have_the_children_that_go_with_it(database):
    tables = database.sample(2_000, 0, given={"users.plan": "member"})
    assert set(tables["users"]["plan"]) == {"member"}
    assert len(tables["orders"]) == pytest.approx(5_000, rel=0.05)
    assert tables["orders"]["shipping"].eq("fast").mean() == pytest.approx(0.9, abs=0.04)


def test_a_childs_condition_holds_in_frames_and_files(database, tmp_path):
    given = {"orders.shipping": "slow"}
    orders = database.sample(500, 0, given)["orders"]
    database.write(tmp_path / "out", 500, 0, given=given)
    assert set(orders["shipping"]) == {"slow"}
    assert pd.read_csv(tmp_path / "out/orders.csv")["user"].tolist() == orders["user"].tolist()


@pytest.mark.parametrize("name", ["plan", "users.id", "products.name", "users.plam"])
def test_only_modelled_columns_can_be_named(database, name):
    with pytest.raises(ht.OptionError, match=r"users\.plan"):
        database.marginal(name)


def test_columns_of_two_branches_are_refused(shop):
    shop["tables"]["calls"] = shop["tables"]["orders"][["user", "shipping"]]
    shop["links"].append(ht.Link("calls.user", "users.id"))
    with pytest.raises(ht.OptionError, match="one table and the tables above it"):
        ht.fit_tables(**shop).marginal(["calls.shipping", "orders.shipping"])


def test_a_frame_cannot_be_completed(database):
    with pytest.raises(ht.OptionError, match="not a frame"):
        database.sample(given=pd.DataFrame({"users.plan": ["member"]}))


def test_a_childs_condition_filters_its_ancestors_too(shop, database):
    def figures(tables):
        orders = joined_orders(tables)
        return orders["plan"].eq("member").mean(), len(orders) / orders["user"].nunique()

    real = shop["tables"] | {"orders": shop["tables"]["orders"].query("shipping == 'slow'")}
    tables = database.sample(3_000, 0, {"orders.shipping": "slow"})
    assert figures(tables) == pytest.approx(figures(real), abs=0.04)
    assert tables["orders"]["user"].nunique() == len(tables["users"]) == 3_000
    assert set(tables["items"]["order"]) <= set(tables["orders"]["id"])


def test_a_condition_two_links_down_agrees_with_count(database):
    tables = database.sample(3_000, 0, {"items.product": 30})
    items = tables["items"].merge(joined_orders(tables), left_on="order", right_on="id_x")
    assert len(items) == len(tables["items"])
    assert items["order"].nunique() == len(tables["orders"])
    fast = database.count({"items.product": 30, "orders.shipping": "fast"})
    share = fast / database.count({"items.product": 30})
    assert items["shipping"].eq("fast").mean() == pytest.approx(share, abs=0.03)


@pytest.mark.parametrize("rows", [0, 1, 5_000])
def test_a_varying_column_selects_the_people_who_have_it(visits, rows):
    is_birth = visits["sex"].eq("F") & visits["days"].eq(1)
    visits.loc[is_birth, "ward"] = "maternity"
    model = ht.fit(visits, 10, person="patient", insecure_seed=0)
    sample = model.sample(rows, 0, {"ward": "maternity"})
    assert len(sample) == sample["ward"].eq("maternity").sum() == rows
    assert sample["sex"].eq("M").sum() <= 0.02 * rows


def test_a_very_rare_condition_is_still_drawn(visits):
    visits["cost"] = np.random.default_rng(0).uniform(0, 1e6, len(visits)).round(2)
    model = ht.fit(visits, 10, person="patient", insecure_seed=0)
    costs = model.sample(500, 0, {"cost": ht.Range(500_000, 500_000.05)})["cost"]
    assert costs.between(500_000, 500_000.05).sum() == 500


def test_people_too_rare_to_find_are_refused(database, monkeypatch):
    monkeypatch.setattr("hushtable.release.sampling.BATCH_CELLS", 100)
    monkeypatch.setattr("hushtable.release.sampling._MOST_BATCHES", 2)
    with pytest.raises(ht.LimitError, match="too few"):
        database.sample(100, 0, {"items.product": 30})


def test_the_structure_tells_columns_of_one_name_apart(shop):
    shop["tables"]["orders"] = shop["tables"]["orders"].rename(columns={"shipping": "plan"})
    structure = ht.fit_tables(**shop).structure
    assert {"users.plan", "orders.plan", "items.product"} <= structure.keys()
    assert all(name.count(".") == 1 for name in structure)
