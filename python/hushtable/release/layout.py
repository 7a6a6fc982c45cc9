"""How the features of a release are laid out as the columns of output tables."""

from collections.abc import Sequence

import msgspec
import pyarrow as pa

from hushtable.columns.types import Identifier
from hushtable.io.restoring import restore
from hushtable.io.storage import Storage


class OutputColumn(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """It comes from a feature or the key of its own table's model, or of an ancestor's."""

    label: str | int
    storage: Storage
    table: int = msgspec.field(name="part")
    source: int | Identifier


class Layout(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    name: str  # empty if it is the only table
    table: int = msgspec.field(name="part")  # the model that has a row for each of its rows
    columns: tuple[OutputColumn, ...] = msgspec.field(name="slots")

    @property
    def labels(self) -> list[str | int]:
        return [column.label for column in self.columns]

    @property
    def storages(self) -> list[Storage]:
        return [column.storage for column in self.columns]

    def to_arrow(self, arrays: Sequence[pa.Array]) -> pa.Table:
        return pa.table(restore(arrays, self.storages), list(map(str, self.labels)))
