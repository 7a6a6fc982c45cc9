import numpy as np
import pandas as pd
import pytest

import hushtable as ht


@pytest.fixture
def visits():
    """Frail patients come four times as often, and mostly as emergencies."""
    rng = np.random.default_rng(0)
    is_frail = rng.random(6_000) < 0.2
    patients = np.repeat(np.arange(6_000), np.where(is_frail, 8, 2))
    is_urgent = rng.random(len(patients)) < np.where(is_frail, 0.8, 0.1)[patients]
    return pd.DataFrame(
        {
            "patient": [f"p{number}" for number in patients],
            "sex": rng.choice(["F", "M"], 6_000)[patients],
            "ward": np.where(is_urgent, "emergency", "clinic"),
            "days": rng.integers(1, 6, len(patients)),
        }
    )


@pytest.fixture
def shop():
    """The arguments of `fit_tables`. Members order more, and their orders ship faster."""
    rng = np.random.default_rng(0)
    is_member = rng.random(4_000) < 0.4
    buyers = np.repeat(np.arange(4_000), rng.integers(0, 2, 4_000) + 2 * is_member)
    is_fast = rng.random(len(buyers)) < np.where(is_member, 0.9, 0.2)[buyers]
    baskets = np.repeat(np.arange(len(buyers)), np.where(is_fast, 1, 2))
    tables = {
        "users": {"id": np.arange(4_000) + 10**6, "plan": np.where(is_member, "member", "guest")},
        "orders": {
            "id": [f"o{number}" for number in range(len(buyers))],
            "user": buyers + 10**6,
            "shipping": np.where(is_fast, "fast", "slow"),
        },
        "items": {
            "order": [f"o{number}" for number in baskets],
            "product": rng.choice([10, 20, 30], len(baskets), p=[0.6, 0.3, 0.1]),
        },
        "products": {"id": [10, 20, 30, 40], "name": ["tea", "jam", "oats", "figs"]},
    }
    return {
        "tables": {name: pd.DataFrame(columns) for name, columns in tables.items()},
        "epsilon": 5,
        "person_table": "users",
        "links": [
            ht.Link("items.order", "orders.id"),
            ht.Link("orders.user", "users.id"),
            ht.Link("items.product", "products.id"),
        ],
        "public": ["products"],
        "method": "mst",
        "insecure_seed": 1,
    }
