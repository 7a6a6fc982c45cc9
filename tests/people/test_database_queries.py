"""`given`, `marginal` and `count` on linked tables."""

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
