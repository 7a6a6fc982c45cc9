"""An evaluation as users hold it: data, a terminal summary, a page and a notebook view."""

import html
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from hushtable.base.paths import PathLike
from hushtable.errors import MissingExtra
from hushtable.evaluation.scores import Score, Scores
from hushtable.reports.charts import Distribution
from hushtable.reports.page import render, write_page
from hushtable.reports.text import aligned, figure, percent

_WARNING = "These figures come from the real rows without noise. Guard them like the real table."
_YARDSTICKS = ["Synthetic", "Independent", "Resample"]
_MOST_MAPPED = 40

TextTable = list[list[str]]


class Result(ABC):
    inputs: Sequence[Path]  # files that no page may replace

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """Every figure, as plain values that JSON can hold."""

    @abstractmethod
    def _page(self) -> str: ...

    def to_html(self, path: PathLike) -> None:
        """Write one offline page. It is NOT private."""
        write_page(path, self._page(), self.inputs)

    def _repr_html_(self) -> str | None:
        try:
            page = html.escape(self._page())
        except MissingExtra:
            return None  # the notebook then shows the text
        # A frame keeps the page's styles out of the notebook.
        return f'<iframe sandbox srcdoc="{page}" style="width:100%;height:640px;border:0"></iframe>'

    def __repr__(self) -> str:
        return str(self)


class Evaluation(Result):
    """What `evaluate` returns. It is NOT private."""

    def __init__(
        self, scores: Scores, charts: Mapping[str, Distribution], inputs: Sequence[Path]
    ) -> None:
        self.scores, self._charts, self.inputs = scores, charts, inputs

    def to_dict(self) -> dict[str, Any]:
        return {"private": False, **msgspec.json.decode(msgspec.json.encode(self.scores))}

    def __str__(self) -> str:
        tables = [self._overview(), *(rows for _, rows in self._worst(5))]
        notes = [f"Note: {note}" for note in self.scores.notes]
        ending = "\n".join([*self._verdicts(), *notes])
        heading = f"NOT PRIVATE. {_WARNING}\n{self._sizes()}"
        return "\n\n".join([heading, *map(aligned, tables), ending]).rstrip()

    def _page(self) -> str:
        names, maps = self._heat_maps()
        return render(
            "evaluation.html",
            warning=_WARNING,
            scores=self.scores,
            sizes=self._sizes(),
            overview=self._overview(),
            verdicts=list(self._verdicts()),
            worst=self._worst(10),
            names=names,
            maps=maps,
            charts=self._charts,
        )

    def _sizes(self) -> str:
        rows = ", ".join(f"{count:,} {role}" for role, count in self.scores.rows.items())
        return f"Rows: {rows}. Columns: {len(self.scores.columns):,}."

    def _overview(self) -> TextTable:
        rows = [["Error", *_YARDSTICKS]]
        for title, summary in self.scores.summaries.items():
            if summary is None:
                rows.append([title, *_cells(None)])
            else:
                rows.append([f"{title}, mean of {summary.scored:,}", *_cells(summary.mean)])
                rows.append([f"{title}, largest", *_cells(summary.largest)])
        return rows

    def _worst(self, count: int) -> list[tuple[str, TextTable]]:
        columns = [[column.name, *_cells(column.error)] for column in self.scores.columns[:count]]
        pairs = [[" × ".join(p.names), *_cells(p.error)] for p in self.scores.pairs[:count]]
        return [
            (f"Worst {kind}s", [[kind.capitalize(), *_YARDSTICKS], *rows])
            for kind, rows in (("pair", pairs), ("column", columns))
            if rows
        ]

    def _verdicts(self) -> Iterator[str]:
        if model := self.scores.prediction:
            yield (
                f"Predicting {model.target!r} in {model.test_rows:,} real rows: {model.metric} is "
                f"{figure(model.synthetic)} when trained on synthetic rows, {figure(model.real)} "
                f"on real rows, and {figure(model.independent)} by guessing."
            )
        if near := self.scores.closeness:
            yield (
                f"{percent(near.share)} of synthetic rows lie nearest to a training row; chance "
                f"gives {percent(near.expected)} ± {percent(near.margin)}. "
            ) + (
                "That is too close: rows were memorised, or the holdout is not a random split."
                if near.too_close
                else "That shows no copying, but is no proof of privacy."
            )

    def _heat_maps(self) -> tuple[list[str], list[tuple[str, list[list[float | None]]]]]:
        """The most linked columns, in the table's order, and the real and synthetic squares."""
        strongest = dict.fromkeys(self._charts, 0.0)
        found: dict[tuple[str, ...], tuple[float | None, float | None]] = {}
        for pair in self.scores.pairs:
            both = pair.real_association, pair.synthetic_association
            found[pair.names] = found[pair.names[::-1]] = both
            for name in pair.names:
                strongest[name] = max(strongest[name], *(value or 0 for value in both))
        kept = sorted(strongest, key=lambda name: -strongest[name])[:_MOST_MAPPED]
        names = [name for name in strongest if name in kept]
        return names, [
            (title, [[found.get((a, b), (None, None))[side] for b in names] for a in names])
            for side, title in enumerate(("Real", "Synthetic"))
        ]


def _cells(score: Score | None) -> list[str]:
    values = [None] * 3 if score is None else msgspec.structs.astuple(score)
    return [percent(value, 2) for value in values]
