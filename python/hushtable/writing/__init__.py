"""Outputs that appear whole or not at all."""

from hushtable.writing.atomic import atomic_path
from hushtable.writing.output import check_output, write_table

__all__ = ["atomic_path", "check_output", "write_table"]
