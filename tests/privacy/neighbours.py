"""Small tables, and the same tables with one more person, for each unit of privacy."""

from decimal import Decimal
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

import hushtable as ht

EPSILON = 12.0
PEOPLE = 700
COLOURS = ["red", "blue", "green"]

# Each is a colour and an amount. The first is ordinary, so that it moves counts that are large.
STRANGERS = [
    ("red", 3),
    ("mauve", 7777),
    (None, np.nan),
    ("red", "abc"),
    ("RED", np.inf),
    (12.5, 1e308),
]
PLACES = {"first": 0.0, "in the middle": 0.5, "last": 1.0}


def _moved(table, usual, place):
    """With the rows past the `usual` ones at this share of the way through."""
    at = int(usual * place)
    return table.iloc[np.r_[:at, usual : len(table), at:usual]].reset_index(drop=True)


def _values(rng, rows, *added):
    """Object columns, so that even their types must be discovered."""
    colours = rng.integers(3, size=rows)
    cells = [*zip(np.array(COLOURS)[colours].tolist(), rng.poisson(4 + 30 * colours), strict=True)]
    return pd.DataFrame([*cells, *added], columns=["colour", "amount"], dtype=object)


def _schema(is_declared, delta):
    if is_declared:
        return {"colour": ht.Categorical(COLOURS), "amount": ht.Integer(0, 99)}
    return {} if delta else {"colour": ht.Categorical(COLOURS)}


def _owners(rng, parents):
    return np.repeat(np.arange(parents), rng.integers(1, 4, parents))


def rows(strangers, is_declared, delta, place=1.0):
    """Each row is a person, so only the first stranger is added."""
    table = _values(np.random.default_rng(0), PEOPLE, *strangers[:1])
    table["ticket_id"] = np.arange(len(table))
    return partial(ht.fit, _moved(table, PEOPLE, place), schema=_schema(is_declared, delta))


def person(strangers, is_declared, delta, place=1.0):
    """The strangers are the rows of one person, who has far more than any cap."""
    rng = np.random.default_rng(0)
    owners = _owners(rng, PEOPLE)
    table = _values(rng, len(owners), *strangers * 20)
    table["who"] = np.r_[owners, [PEOPLE] * 20 * len(strangers)].astype(int)
    table["born"] = 1950 + table.who % 4
    table = _moved(table, len(owners), place)
    schema = ht.Schema(_schema(is_declared, delta), constant=["born"] * is_declared)
    return partial(ht.fit, table, person="who", schema=schema, max_rows=3 if is_declared else None)


def named_key(strangers, is_declared, delta, place=1.0):
    """One row for each person but the stranger, under a key that only its name marks. The keys
    are decimals that floats cannot tell apart."""
    table = _values(np.random.default_rng(0), PEOPLE, *strangers * 20)
    keys = [Decimal(41 * 10**16 + min(row, PEOPLE)) for row in range(len(table))]
    table["patient_id"] = pd.array(keys, pd.ArrowDtype(pa.decimal128(38, 2)))
    return partial(ht.fit, _moved(table, PEOPLE, place), schema=_schema(is_declared, delta))


def wide(strangers, is_declared, delta, place=1.0):
    """The stranger has a label of their own in each of many columns."""
    cells = np.random.default_rng(0).choice(COLOURS, (PEOPLE, 24)).tolist()
    table = pd.DataFrame([*cells, *([colour] * 24 for colour, _ in strangers[:1])], dtype=object)
    schema = dict.fromkeys(table, ht.Categorical(COLOURS)) if is_declared or not delta else {}
    return partial(ht.fit, _moved(table, PEOPLE, place), schema=schema)


def linked(strangers, is_declared, delta, place=1.0):
    """The strangers are the rows of one user, of their many orders, and of each order's items."""
    rng = np.random.default_rng(0)
    buyers = _owners(rng, PEOPLE)
    baskets = _owners(rng, len(buyers))
    new_orders = len(buyers) + np.arange(5 * len(strangers))
    users = _values(np.random.default_rng(1), PEOPLE, *strangers[:1])[["colour"]]
    orders = _values(np.random.default_rng(2), len(buyers), *strangers * 5)[["amount"]]
    items = _values(rng, len(baskets), *strangers * 5 * len(new_orders))[["colour"]]
    users["id"], orders["id"] = users.index, orders.index
    orders["user"] = np.r_[buyers, np.full(len(new_orders), PEOPLE)]
    items["order"] = np.r_[baskets, np.repeat(new_orders, 5 * len(strangers))]
    tables = {
        "users": _moved(users, PEOPLE, place),
        "orders": _moved(orders, len(buyers), place),
        "items": _moved(items, len(baskets), place),
    }
    schema, cap = _schema(is_declared, delta), 2 if is_declared else None
    return partial(
        ht.fit_tables,
        tables,
        person_table="users",
        links=[ht.Link("orders.user", "users.id", cap), ht.Link("items.order", "orders.id", cap)],
        schemas={
            name: {column: kind for column, kind in schema.items() if column in table}
            for name, table in tables.items()
        },
    )


def fit_of(unit, strangers, method, is_declared=False, delta=1e-6, place=1.0):
    fit = unit(strangers, is_declared, delta, place)
    return partial(fit, EPSILON, delta, method=method, insecure_seed=1)


STATISTICS = {
    "count": ht.mechanisms.count,
    "sum": partial(ht.mechanisms.sum, bounds=(-3, 9.7)),
    "sum, found bounds": ht.mechanisms.sum,
    "mean": partial(ht.mechanisms.mean, bounds=(-3, 9.7)),
    "mean, found bounds": ht.mechanisms.mean,
    "quantile": partial(ht.mechanisms.quantile, q=0.3, bounds=(-3, 9.7)),
    "quantile, loose bounds": partial(ht.mechanisms.quantile, q=0.3, bounds=(-1e300, 1e300)),
    "quantile, found bounds": partial(ht.mechanisms.quantile, q=0.9),
    "bins": partial(ht.mechanisms.histogram, bins=[0, 3, 9]),
    "bins, found bounds": partial(ht.mechanisms.histogram, bins=4),
    "labels": partial(ht.mechanisms.histogram, labels=[1, 2, None]),
    "found labels": ht.mechanisms.histogram,
    "most_common": ht.mechanisms.most_common,
}
