"""`fit_tables`: people, their descendants and public tables."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import hushtable as ht
from hushtable.methods import METHODS
from privacy.audit import saved


def assert_keys_resolve(tables):
    users, orders, items = tables["users"], tables["orders"], tables["items"]
    assert users.id.is_unique
    assert orders.id.is_unique
    assert orders.user.isin(users.id).all()
    assert items.order.isin(orders.id).all()
    assert items["product"].isin(tables["products"].id).all()


def figures(tables):
    users, orders = (tables[name].set_index("id") for name in ("users", "orders"))
    counts = orders.user.value_counts().reindex(users.index, fill_value=0)
    sizes = tables["items"].order.value_counts().reindex(orders.index, fill_value=0)
    parts = [
        (counts >= 2).groupby(users.plan).mean(),
        (orders.shipping == "fast").groupby(orders.user.map(users.plan)).mean(),
        (sizes == 2).groupby(orders.shipping).mean(),
        (tables["items"]["product"] == 10).agg(["mean"]),
    ]
    return np.concatenate(parts)


def with_rows(shop, **added):
    tables = shop["tables"]
    more = {name: pd.concat([tables[name], pd.DataFrame(rows)]) for name, rows in added.items()}
    return shop | {"tables": tables | more}


@pytest.mark.parametrize("method", METHODS)
def test_keys_are_fresh_and_resolve_and_children_depend_on_parents(shop, method):
    real, sample = shop["tables"], ht.fit_tables(**shop | {"method": method}).sample(seed=0)
    assert_keys_resolve(sample)
    assert not set(sample["users"].id) & set(real["users"].id)
    assert not set(sample["orders"].id) & set(real["orders"].id)
    assert_frame_equal(sample["products"], real["products"])
    for name, table in real.items():
        assert sample[name].dtypes.equals(table.dtypes)
        assert len(sample[name]) == pytest.approx(len(table), rel=0.05)
    if method != "independent":
        assert figures(sample) == pytest.approx(figures(real), abs=0.05)


def test_one_charge_and_a_receipt_that_states_the_caps(shop):
    links = [ht.Link("orders.user", "users.id", 2), ht.Link("items.order", "orders.id", 3)]
    options = {"links": links, "accountant": (accountant := ht.Accountant(5, 1e-9))}
    receipt = ht.fit_tables(**shop | options).receipt
    assert receipt.unit == "each person, using at most 2 of orders, 6 of items"
    (entry,) = accountant.entries
    assert sum(step.cost for step in receipt.steps) == pytest.approx(entry.cost.rho)


def test_orphans_and_their_descendants_are_dropped(shop):
    orphaned = with_rows(
        shop,
        orders={"id": [f"x{n}" for n in range(900)], "user": 7, "shipping": "lost"},
        items={"order": ["x1", "nowhere", "", "o1"] * 300, "product": [10, 10, 10, 99] * 300},
    )
    database, clean = ht.fit_tables(**orphaned), ht.fit_tables(**shop)
    for name, table in database.sample(seed=0).items():
        assert_frame_equal(table, clean.sample(seed=0)[name])
    assert "table 'items' have an empty key or one that matches no row" in str(database.notes)
    assert not clean.notes


def test_a_repeated_person_key_is_one_person(shop):
    twice = with_rows(shop, users=shop["tables"]["users"])
    assert saved(ht.fit_tables(**twice)) == saved(ht.fit_tables(**shop))


def test_a_repeated_key_in_a_middle_table_is_refused_only_if_two_people_own_it(shop):
    orders = shop["tables"]["orders"]
    owner, other = orders.user.iloc[[0, -1]]
    again = {"id": [orders.id.iloc[0]], "shipping": "slow"}
    for user in (owner, 7, None):  # the same person, and no one
        assert_keys_resolve(
            ht.fit_tables(**with_rows(shop, orders=again | {"user": user})).sample()
        )
    with pytest.raises(ht.InputError, match="two people own rows with one key"):
        ht.fit_tables(**with_rows(shop, orders=again | {"user": other}))


@pytest.mark.parametrize("epsilon", [1e-3, 1.0])
def test_caps_whose_product_is_too_large_are_refused_free_of_charge(shop, epsilon):
    def fit(cap):
        links = [
            ht.Link("orders.user", "users.id", 1_000),
            ht.Link("items.order", "orders.id", cap),
        ]
        options = {"links": links, "epsilon": epsilon, "accountant": accountant, "method": "auto"}
        return ht.fit_tables(**shop | options)

    accountant, most = ht.Accountant(9, 1e-6), round(1_000 * epsilon)
    with pytest.raises(ht.LimitError, match="max_rows"):
        fit(most + 1)
    assert not accountant.entries
    assert f"{most * 1_000} of items" in fit(most).receipt.unit


def test_two_child_tables_and_one_that_holds_only_keys(shop):
    users = shop["tables"]["users"]
    logins = pd.DataFrame({"user": users.id[users.plan == "guest"].repeat(3)})
    shop["tables"]["logins"] = logins
    shop["links"].append(ht.Link("logins.user", "users.id"))
    sample = ht.fit_tables(**shop).sample(seed=0)
    assert_keys_resolve(sample)
    assert len(sample["logins"]) == pytest.approx(len(logins), rel=0.05)
    assert (sample["logins"].user.map(sample["users"].set_index("id").plan) == "guest").mean() > 0.9


def test_a_person_table_alone_with_a_public_key_that_looks_missing():
    people = pd.DataFrame({"country": ["NA", "ZA", "ZA", "??"] * 1_000})
    tables = {"people": people, "countries": pd.DataFrame({"code": ["ZA", "NA"]})}
    link = ht.Link("people.country", "countries.code")
    database = ht.fit_tables(
        tables, 5, person_table="people", links=[link], public="countries", insecure_seed=0
    )
    counts = database.sample(seed=0)["people"].country.value_counts()
    assert dict(counts) == pytest.approx({"ZA": 2_000, "NA": 1_000}, rel=0.03)


@pytest.mark.parametrize("empty", [["items"], ["orders"], ["users", "orders", "items"]])
def test_empty_tables_fit_and_stay_small(shop, empty):
    shop["tables"] |= {name: shop["tables"][name][:0] for name in empty}
    sample = ht.fit_tables(**shop).sample(100, seed=0)
    assert_keys_resolve(sample)
    assert len(sample["items"]) <= 400


def test_pure_privacy_with_declared_labels_and_a_target(shop):
    schemas = {
        "users": {"plan": ht.Categorical(["guest", "member"])},
        "orders": {"shipping": ht.Categorical(["fast", "slow"])},
    }
    database = ht.fit_tables(**shop, delta=0, schemas=schemas, target="orders.shipping")
    assert {step.mechanism for step in database.receipt.steps} == {"laplace", "exponential"}
    assert figures(database.sample(seed=0)) == pytest.approx(figures(shop["tables"]), abs=0.06)


def test_discovered_schemas_can_be_passed_back(shop):
    schemas = ht.fit_tables(**shop).schemas
    assert ht.fit_tables(**shop, schemas=schemas).schemas == schemas


@pytest.mark.parametrize("format", ["csv", "parquet"])
@pytest.mark.parametrize("batch_cells", [10**6, 2_000])
def test_save_load_and_write(shop, tmp_path, monkeypatch, format, batch_cells):
    monkeypatch.setattr("hushtable.release.sampling.BATCH_CELLS", batch_cells)
    (database := ht.fit_tables(**shop)).save(tmp_path / "model")
    ht.load(tmp_path / "model").write(tmp_path / "out", 1_000, seed=3, format=format)
    sample = database.sample(1_000, seed=3)
    assert len(sample["users"]) == 1_000
    assert_keys_resolve(sample)
    for name, table in sample.items():
        assert_frame_equal(getattr(pd, f"read_{format}")(tmp_path / f"out/{name}.{format}"), table)
    assert not len(database.sample(0)["items"])


def test_a_public_table_keeps_its_types_through_a_model_file(shop, tmp_path):
    products = shop["tables"]["products"].assign(
        price=[1.5, np.nan, 1e-7, 1 / 3],
        since=pd.date_range("2020-03-28", periods=4, tz="Europe/Paris"),
        keeps=pd.to_timedelta([1, 2, 3, 4], "D").as_unit("s"),
        kind=pd.Categorical(list("abab"), ordered=False),
        is_sold=[True, True, False, True],
    )
    shop["tables"]["products"] = products
    ht.fit_tables(**shop).save(tmp_path / "model")
    (database := ht.load(tmp_path / "model")).write(tmp_path / "out", 5, format="parquet")
    for copy in (
        database.sample(5, seed=0)["products"],
        pd.read_parquet(tmp_path / "out/products.parquet"),
    ):
        assert_frame_equal(copy.astype({"kind": str}), products.astype({"kind": str}))


def test_keys_resolve_between_files_and_frames(shop, tmp_path):
    shop["tables"]["items"].to_csv(path := tmp_path / "items.csv", sep=";", index=False)
    shop["tables"]["items"] = path
    assert_keys_resolve(
        ht.fit_tables(**shop, read_options={"items": {"delimiter": ";"}}).sample(seed=0)
    )


@pytest.mark.parametrize(
    ("child", "parent", "cause"),
    [
        ("users.plan", "orders.id", "cycle"),
        ("users.plan", "users.id", "cycle"),
        ("items.product", "users.id", "second owner"),
        ("products.name", "users.id", "would publish"),
        ("orders.user", "products.id", "same column"),
        ("items.product", "products.name", "same column"),
        ("items.price", "products.id", "names the column 'price'"),
        ("carts.user", "users.id", "must name a table"),
    ],
)
def test_a_link_that_cannot_be_covered_is_refused_by_name(shop, child, parent, cause):
    shop["links"].append(ht.Link(child, parent))
    with pytest.raises(ht.SchemaError, match=cause) as refusal:
        ht.fit_tables(**shop)
    assert f"{child} -> {parent}" in str(refusal.value)


ORDERS, ITEMS = ht.Link("orders.user", "users.id"), ht.Link("items.order", "orders.id")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"links": [ITEMS, ht.Link("orders.user", "items.order")]}, "part of a cycle"),
        ({"links": [ORDERS]}, "'items' has no link"),
        ({"links": [ORDERS, ht.Link("items.order", "users.plan")]}, "the same key"),
        ({"links": [ORDERS, ITEMS, ht.Link("items.product", "products.id", 2)]}, "no max_rows"),
        ({"links": ORDERS}, "must be a list"),
        ({"public": ["users"]}, "cannot be public"),
        ({"person_table": "user"}, "no table 'user'"),
        ({"tables": []}, "must map names"),
        ({"schemas": "schema.toml"}, "for each table"),
        ({"schemas": {"orders": ht.Schema(constant="shipping")}}, "constant="),
        ({"read_options": {"users": {"separator": ";"}}}, "read options are"),
        ({"target": "products.name"}, "is public"),
        ({"method": ht.AIM(workload=[("plan",)])}, "cannot name columns"),
    ],
)
def test_bad_options_are_refused_free_of_charge(shop, options, cause):
    with pytest.raises(ht.Error, match=cause):
        ht.fit_tables(**shop | options, accountant=(accountant := ht.Accountant(9, 1e-6)))
    assert not accountant.entries
