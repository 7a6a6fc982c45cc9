"""Finds structure between a row's values, and gives it features of its own. See docs/structure.md.

| Module | Job |
|---|---|
| `context` | What the search knows of each column, and what it may spend |
| `cycles` | Finds calendar patterns and round endings |
| `candidates`, `label_candidates` | List formulas; and groupings and sets of flags |
| `bars`, `formulas` | What each of those must earn, and the choice among them |
| `per_label` | Finds each label's centre and spread |
| `rules` | The search before the method, from start to end |
| `features` | Turns rules, found or declared, into derived features with bins and counts |
| `completion` | Puts the derived columns back into the fitted model |
| `regions`, `exclusions` | Propose what the fitted model seldom does; test it on the real rows |
"""
