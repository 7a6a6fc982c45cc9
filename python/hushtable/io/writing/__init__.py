"""Outputs that appear whole or not at all."""

from hushtable.io.writing.atomic import atomic_path
from hushtable.io.writing.output import check_output, write_table

__all__ = ["atomic_path", "check_output", "write_table"]
