"""A made-up table of residents, for trying the product out."""

import numpy as np
import pandas as pd


def residents(rows: int = 20_000, seed: int = 0) -> pd.DataFrame:
    """Age, income, housing, pets and two dates, with links between them and some missing values.

    Tax is a fifth of income, and the interviews were held in office hours.
    """
    rng = np.random.default_rng(seed)
    age = (18 + 75 * rng.beta(1.6, 2.6, rows)).astype(np.int64)
    earning = np.exp(10.7 - ((age - 50) / 35) ** 2 + rng.normal(0, 0.45, rows)).round(2)
    income = np.where(rng.random(rows) < np.where(age < 24, 0.4, 0.06), 0.0, earning)
    means = age / 50 + income / 60_000 + rng.normal(0, 0.3, rows)
    housing = np.array(["shared", "rented", "owned"])[np.digitize(means, [0.8, 1.5])]
    pets = rng.poisson(np.where(housing == "owned", 1.2, 0.4))
    days_here = rng.exponential(np.where(housing == "owned", 3_500, 900)).clip(0, (age - 17) * 365)
    moved_in = np.datetime64("2025-12-31") - days_here.astype("timedelta64[D]")
    table = pd.DataFrame(
        {"age": age, "income": income, "housing": housing, "pets": pets, "moved_in": moved_in}
    )
    table.loc[rng.random(rows) < 0.08, "income"] = np.nan
    table.loc[rng.random(rows) < np.where(housing == "shared", 0.3, 0.02), "moved_in"] = pd.NaT
    table["tax"] = (table["income"] * 0.2).round(2)
    days = rng.choice(pd.bdate_range("2026-01-05", periods=250).to_numpy("datetime64[s]"), rows)
    table["interviewed"] = days + rng.integers(9 * 60, 17 * 60, rows).astype("timedelta64[m]")
    return table


def figures(table: pd.DataFrame) -> dict[str, str]:
    """A few things that an analyst might ask of the residents."""
    earning, at = table[table["income"] > 0], table["interviewed"].dt
    is_taxed = (earning["tax"] - earning["income"] / 5).abs() < 0.01
    in_office = at.hour.between(9, 16) & (at.day_of_week < 5)
    owns = table["housing"] == "owned"
    return {
        "Rows": f"{len(table):,}",
        "Mean age": f"{table['age'].mean():.1f}",
        "Median income": f"{table['income'].median():,.0f}",
        "Income is zero": f"{(table['income'] == 0).mean():.1%}",
        "Income is missing": f"{table['income'].isna().mean():.1%}",
        "Tax is a fifth of income": f"{is_taxed.mean():.1%}",
        "Own their home, under 35": f"{owns[table['age'] < 35].mean():.1%}",
        "Own their home, 35 and over": f"{owns[table['age'] >= 35].mean():.1%}",
        "Mean pets of owners": f"{table['pets'][owns].mean():.2f}",
        "Median year moved in": f"{table['moved_in'].dt.year.median():.0f}",
        "Interviewed in office hours": f"{in_office.mean():.1%}",
    }
