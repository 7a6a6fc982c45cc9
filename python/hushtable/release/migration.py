"""Brings the manifest of an older model file up to today's format."""

from typing import Any

from hushtable.release.checks import ensure


def from_format_1(manifest: Any) -> None:
    """A field had a role, and a child listed its parent's fields by position. Now each field says
    what it reads. A malformed manifest raises `LookupError`, `TypeError` or `AttributeError`."""
    parts = manifest["parts"]
    for part in parts:
        for field in part["fields"]:
            field.pop("role", None)
            field["quantity"] = {"reads": "cell", "column": field["name"]}
    for index, part in enumerate(parts):
        if part["parent"] is not None:
            counted = parts[part["parent"]]["fields"][part["count"]]
            counted["quantity"] = {"reads": "childcount", "table": index}
    for part in parts:
        inherited, count = part.pop("inherited"), part.pop("count")
        ensure(min(count, *inherited, 0) >= 0, "a link is impossible")
        for field, place in zip(part["fields"][::-1], inherited[::-1], strict=False):
            source = parts[part["parent"]]["fields"][place]
            field["quantity"] = {"reads": "inherited", "quantity": source["quantity"]}
