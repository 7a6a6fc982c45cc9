"""What an evaluation finds. None marks a figure that does not apply."""

from typing import Literal

import msgspec


class Score(msgspec.Struct, frozen=True):
    """An error, beside those of two tables made from the real one."""

    synthetic: float
    independent: float
    resample: float

    @property
    def excess(self) -> float:
        """What chance does not explain. A table of many cells has a large error by chance."""
        return self.synthetic - self.resample


class Summary(msgspec.Struct, frozen=True):
    scored: int
    mean: Score
    largest: Score


class ColumnScore(msgspec.Struct, frozen=True):
    name: str
    error: Score | None
    kl: Score | None


class PairScore(msgspec.Struct, frozen=True):
    names: tuple[str, str]
    error: Score
    real_association: float | None
    synthetic_association: float | None


class Prediction(msgspec.Struct, frozen=True):
    """How well models predict real rows, by the table that they were trained on."""

    target: str
    metric: Literal["AUC", "R²"]
    test_rows: int
    synthetic: float | None
    independent: float | None
    real: float | None


class Closeness(msgspec.Struct, frozen=True):
    """The share of synthetic rows whose nearest real row is one that was trained on."""

    share: float
    expected: float
    margin: float  # three standard deviations of the share, if nothing was memorised
    too_close: bool


class Scores(msgspec.Struct, frozen=True):
    rows: dict[str, int]
    one_way: Summary | None
    two_way: Summary | None
    three_way: Summary | None
    queries: Summary | None
    columns: list[ColumnScore]  # worst first
    pairs: list[PairScore]  # worst first
    prediction: Prediction | None
    closeness: Closeness | None
    notes: list[str]

    @property
    def summaries(self) -> dict[str, Summary | None]:
        return {
            "Columns": self.one_way,
            "Pairs": self.two_way,
            "Triples": self.three_way,
            "Counting queries": self.queries,
        }
