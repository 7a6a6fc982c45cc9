"""Every score, from coded tables."""

import math
from collections.abc import Mapping

import numpy as np

from hushtable.base.progress import announce
from hushtable.evaluation.closeness import closeness
from hushtable.evaluation.coding import Coded, Coding
from hushtable.evaluation.marginals import Comparison, divergence, summary
from hushtable.evaluation.prediction import predict
from hushtable.evaluation.scores import ColumnScore, PairScore, Score, Scores
from hushtable.reports.charts import Distribution, distribution


def score(
    coded: Mapping[str, Coded],
    by_name: Mapping[str, Coding],
    target: str | None,
    notes: list[str],
    rng: np.random.Generator,
) -> tuple[Scores, dict[str, Distribution]]:
    names, codings = list(by_name), list(by_name.values())
    real, synthetic, holdout = coded["real"], coded["synthetic"], coded.get("holdout")
    announce("Counting marginals")
    comparison = Comparison(real.codes, synthetic.codes, codings, rng)
    singles, pairs, triples = map(comparison.marginals, (1, 2, 3))
    for kind, width, chosen in (("pairs", 2, pairs), ("triples", 3, triples)):
        if len(chosen) < (possible := math.comb(len(singles), width)):
            notes.append(f"Scored {len(chosen):,} random {kind} of columns out of {possible:,}.")
    (one_way, _), (two_way, associations), (three_way, _) = map(
        comparison.errors, (singles, pairs, triples)
    )
    errors = dict(zip(comparison.varied, one_way.tolist(), strict=True))
    columns, charts = [], {}
    for column, (name, coding) in enumerate(by_name.items()):
        ours, *others = comparison.counts([(column,)])
        shares = others[0] / len(synthetic), ours / len(real)
        charts[name] = distribution(coding.axis, *shares, np.zeros(coding.size))
        kl = Score(*(divergence(ours, other) for other in others))
        is_scored = column in errors
        columns.append(
            ColumnScore(name, *((Score(*errors[column]), kl) if is_scored else (None, None)))
        )
    pair_scores = [
        PairScore((names[first], names[second]), Score(*error), *strengths)
        for (first, second), error, strengths in zip(
            pairs, two_way.tolist(), associations, strict=True
        )
    ]
    # Pairs are ranked net of their worse column, or one bad column would fill the list.
    excess = {column.name: column.error.excess for column in columns if column.error}
    queries, prediction = comparison.query_errors(), None
    if target is not None:
        announce("Training models")
        prediction = predict(target, names.index(target), codings, real, synthetic, holdout)
        if holdout is None:
            notes.append(
                "With no holdout, models are tested on rows the synthesizer may have seen."
            )
    scores = Scores(
        {role: table.total for role, table in coded.items()},
        summary(one_way),
        summary(two_way),
        summary(three_way),
        summary(queries),
        sorted(columns, key=lambda column: -excess.get(column.name, -math.inf)),
        sorted(
            pair_scores,
            key=lambda pair: max(0, *map(excess.__getitem__, pair.names)) - pair.error.excess,
        ),
        prediction,
        None if holdout is None else closeness(real, synthetic, holdout),
        notes,
    )
    return scores, charts
