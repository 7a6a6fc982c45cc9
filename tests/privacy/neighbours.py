"""Small tables, and the same tables with one more person, for each unit of privacy."""

from functools import partial

import numpy as np
import pandas as pd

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


def rows(strangers, is_declared, delta):
    """Each row is a person, so only the first stranger is added."""
    table = _values(np.random.default_rng(0), PEOPLE, *strangers[:1])
    table["ticket_id"] = np.arange(len(table))
    return partial(ht.fit, table, schema=_schema(is_declared, delta))


def person(strangers, is_declared, delta):
    """The strangers are the rows of one person, who has far more than any cap."""
    rng = np.random.default_rng(0)
    owners = _owners(rng, PEOPLE)
    table = _values(rng, len(owners), *strangers * 20)
    table["who"] = np.r_[owners, [PEOPLE] * 20 * len(strangers)].astype(int)
    table["born"] = 1950 + table.who % 4
    schema = ht.Schema(_schema(is_declared, delta), constant=["born"] * is_declared)
    return partial(ht.fit, table, person="who", schema=schema, max_rows=3 if is_declared else None)


def linked(strangers, is_declared, delta):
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
    tables = {"users": users, "orders": orders, "items": items}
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


def fit_of(unit, strangers, method, is_declared=False, delta=1e-6):
    fit = unit(strangers, is_declared, delta)
    return partial(fit, EPSILON, delta, method=method, insecure_seed=1)
