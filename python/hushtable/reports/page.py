"""Fills a template and writes it as one file."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from hushtable.base.extras import require
from hushtable.base.paths import PathLike
from hushtable.io.writing.atomic import atomic_path
from hushtable.io.writing.output import check_output
from hushtable.reports.text import figure, percent, shortened


def require_report_extra() -> ModuleType:
    return require("jinja2", "report", "writing an HTML page")


@cache
def _environment() -> Any:
    jinja2 = require_report_extra()
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("hushtable.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"figure": figure, "percent": percent, "shortened": shortened}
    return environment


def render(template: str, **values: Any) -> str:
    return str(_environment().get_template(template).render(values))


def write_page(path: PathLike, page: str, inputs: Sequence[Path]) -> None:
    check_output(path, inputs, table=False)
    with atomic_path(path) as temporary:
        temporary.write_text(page, "utf-8", errors="replace")
