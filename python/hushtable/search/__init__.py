"""Finds structure between a row's values, and gives it features of its own. See docs/structure.md.

| Module | Job |
|---|---|
| `context` | What the search knows of each column, and what it may spend |
| `cycles` | Finds calendar patterns and round endings |
| `candidates`, `formulas` | Lists formulas, flags and groupings; chooses among them |
| `features` | Turns rules, found or declared, into derived features with bins and counts |
| `completion` | Puts the derived columns back into the fitted model |
| `regions` | Finds what no real row does, from what the fitted model seldom does |
"""
