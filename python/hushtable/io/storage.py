"""The public storage type of a column."""

import re
import zoneinfo
from typing import Literal, get_args

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hushtable.errors import ModelFileError

Kind = Literal["untyped", "text", "boolean", "integer", "real", "date", "timestamp"]
Unit = Literal["s", "ms", "us", "ns"]
Holder = Literal["plain", "masked", "python_string", "arrow", "object"]

# The Arrow types that a kind can come in, with its usual one first.
FORMS: dict[Kind, tuple[str, ...]] = {
    "untyped": ("string",),
    "text": ("string", "large_string"),
    "boolean": ("bool",),
    "integer": ("int64", "int32", "int16", "int8", "uint64", "uint32", "uint16", "uint8"),
    "real": ("float64", "float32", "float16", "decimal", "duration", "time"),
    "date": ("date32", "date64"),
    "timestamp": ("timestamp",),
}
TICKS_PER_SECOND: dict[Unit, int] = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}

# Stands before the text of a cell that was stored as a number or a boolean, in a column that can
# hold anything. It counts as white space, so trimming a cell removes it.
STORED_NUMBER = "\x1f"


class Storage(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """How a column was stored. It follows from a dtype or a file's schema, never from values."""

    kind: Kind = "untyped"
    nullable: bool = True
    zone: str | None = None
    form: str | None = None  # one of FORMS[kind]; None is the usual one
    unit: Unit = "us"  # of a timestamp, duration or time of day
    digits: tuple[int, int] | None = None  # a decimal's precision and scale
    holder: Holder = "plain"  # the family of pandas dtypes
    category: bool = False

    def __post_init__(self) -> None:
        precision, scale = self.digits or (1, 0)
        if not (
            self.kind in FORMS
            and self.form in (None, *FORMS[self.kind])
            and self.unit in TICKS_PER_SECOND
            and self.holder in get_args(Holder)
            and (self.form == "decimal") == (self.digits is not None)
            and abs(scale) <= 76 >= precision >= 1
            and (self.zone is None or is_zone(self.zone))
        ):
            raise ModelFileError("a column's storage type or time zone is unknown: fit it again")

    @property
    def arrow_type(self) -> pa.DataType:
        """The Arrow type of the column's values."""
        form = self.form or FORMS[self.kind][0]
        if self.digits:
            return (pa.decimal128 if self.digits[0] <= 38 else pa.decimal256)(*self.digits)
        if form == "timestamp":
            return pa.timestamp(self.unit, self.zone)
        if form == "duration":
            return pa.duration(self.unit)
        if form == "time":
            return (pa.time32 if self.unit in ("s", "ms") else pa.time64)(self.unit)
        return pa.type_for_alias(form)

    @property
    def limits(self) -> tuple[float, float] | None:
        """What a narrow type can hold; seconds for timestamps, durations and times of day."""
        if self.kind == "integer" and self.form not in (None, "int64"):
            integers = np.iinfo(str(self.form))
            # Sampled integers are int64, and this is the last float below their limit.
            return float(integers.min), float(min(integers.max, 2**63 - 1024))
        if self.form in ("float32", "float16"):
            largest = float(np.finfo(self.form).max)
        elif self.digits:
            precision, scale = self.digits
            largest = (10**precision - 10 ** max(0, precision - 15)) / 10**scale
        elif self.form == "time":
            return 0.0, 86_400 - 1 / TICKS_PER_SECOND[self.unit]
        elif self.form == "duration" or (self.kind == "timestamp" and self.unit == "ns"):
            largest = float((2**63 - 1024) // TICKS_PER_SECOND[self.unit])
        else:
            return None
        return -largest, largest


def is_zone(zone: str) -> bool:
    """Whether `zone` is an offset or a name in the time zone database."""
    if re.fullmatch(r"UTC|[+-]([01][0-9]|2[0-3]):[0-5][0-9]", zone):
        return True
    try:
        # Python and Arrow each have a database, and they differ.
        zoneinfo.ZoneInfo(zone)
        pc.local_timestamp(pa.array([0], pa.timestamp("s", zone)))
    except (KeyError, ValueError, OSError):
        return False
    return True


def is_text(arrow_type: pa.DataType) -> bool:
    return bool(pa.types.is_string(arrow_type) or pa.types.is_large_string(arrow_type))
