"""What a model of one table and a model of a database have in common."""

import os
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from hushtable.accounting.receipt import Receipt
from hushtable.io.writing import check_output
from hushtable.model.frames import measurement_frame
from hushtable.release.file import write_release
from hushtable.release.release import Release


class Fitted:
    def __init__(self, release: Release, inputs: Sequence[Path] = ()) -> None:
        self.release = release
        self.inputs = tuple(inputs)  # files, folders and globs that no output may touch

    def __getstate__(self) -> dict[str, object]:
        # A path can hold a private value, as in `dx=flu/`.
        return {"release": self.release, "inputs": ()}

    @property
    def receipt(self) -> Receipt:
        return self.release.receipt

    @property
    def notes(self) -> tuple[str, ...]:
        """What the noisy counts say about weak spots in the output."""
        return self.release.notes

    @property
    def measurements(self) -> list[pd.DataFrame]:
        """Each released table, with its noisy `count` and that count's `sigma`."""
        return [
            measurement_frame(part, m) for part in self.release.parts for m in part.measurements
        ]

    @property
    def structure(self) -> dict[str, list[str]]:
        """Each column's parents, in the order of sampling."""
        found: dict[str, list[str]] = {}
        for part in self.release.parts:
            for *parents, child in part.blend.families:
                found.setdefault(part.names[child], [part.names[parent] for parent in parents])
        return found

    def save(self, path: str | os.PathLike[str]) -> None:
        check_output(path, self.inputs, table=False)
        write_release(self.release, Path(path))

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write an HTML page from released values only, so it is as safe to share as a sample."""
        from hushtable.reports.page import write_page
        from hushtable.reports.shareable import report_page

        write_page(path, report_page(self.release), self.inputs)
