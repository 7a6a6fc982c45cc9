"""A table's declared columns and rules, and their TOML form."""

import graphlib
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeVar, get_args

import msgspec

from hushtable.base.paths import expanded
from hushtable.base.terminal import printable
from hushtable.columns.types import Column
from hushtable.errors import SchemaError
from hushtable.io.writing import atomic_path
from hushtable.schema.rules import Computed, Rule, by_kind

T = TypeVar("T")


class SchemaFile(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    constant: tuple[str, ...] = ()
    columns: dict[str, Column] = {}
    rules: tuple[Rule, ...] = ()


class Schema(Mapping[str, Column]):
    """What is publicly known about a table. Nothing in it is protected, so never copy it from the
    rows.

    Args:
        columns: A dict from column name to a type such as `ht.Integer(0, 120)`. Columns that are
            left out are discovered privately.
        rules: What holds between columns, such as `Forbidden`, `Ordered` and `Computed` rules.
        constant: Columns that have one value in all of a person's rows.

    Example:
        >>> schema = ht.Schema({"age": ht.Integer(0, 120)}, rules=[ht.Ordered("came", "went")])
        >>> schema["age"].high
        120
    """

    rules: tuple[Rule, ...]
    constant: tuple[str, ...]

    def __init__(
        self,
        columns: Mapping[Any, Any] | None = None,
        rules: Iterable[Rule] = (),
        constant: Iterable[Any] = (),
    ) -> None:
        if isinstance(columns, Schema):
            rules, constant = (*columns.rules, *rules), constant or columns.constant
        if not isinstance(columns, Mapping | None) or not isinstance(rules, Iterable):
            raise SchemaError("a schema takes a dict of columns by name, and a list of rules")
        self._columns = {str(name): _column(name, kind) for name, kind in (columns or {}).items()}
        self.rules = tuple(rules)
        self.constant = tuple(map(str, [constant] if isinstance(constant, str) else constant))
        for rule in self.rules:
            if not isinstance(rule, Rule):
                raise SchemaError(f"{rule!r} is not a rule: use one such as ht.Forbidden")
            if len(set(rule.columns)) < len(rule.columns):
                raise SchemaError(f"{rule!r} names one column twice")
        for kind, own in by_kind(self.rules):
            kind.check_together(own)
        _check_determined(self.rules, self.constant)

    def __getitem__(self, name: str) -> Column:
        return self._columns[str(name)]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Schema) and vars(self) == vars(other)

    def __repr__(self) -> str:
        lines = [f"{name}: {column}" for name, column in self.items()]
        constant = [f"constant within a person: {', '.join(self.constant)}"] * bool(self.constant)
        return (
            "\n".join(map(printable, [*lines, *(rule.words for rule in self.rules), *constant]))
            or "Schema()"
        )

    def to_toml(self) -> str:
        """The text that `save` writes.

        Example:
            >>> print(ht.Schema({"notes": ht.Text()}).to_toml().strip())
            [columns.notes]
            type = "text"
        """
        toml = msgspec.toml.encode(SchemaFile(self.constant, self._columns, self.rules)).decode()
        # Only strings can hold control characters, and there an escape means the same.
        return "\n".join(printable(line, lambda c: f"\\U{ord(c):08x}") for line in toml.split("\n"))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write TOML that can be edited and passed back as `schema=`.

        Args:
            path: The file to write.

        Example:
            >>> ht.Schema({"age": ht.Integer(0, 120)}).save("schema.toml")
        """
        with atomic_path(path) as temporary:
            temporary.write_text(self.to_toml(), encoding="utf-8")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Schema":
        """Read a schema from TOML.

        Args:
            path: A file that `save` wrote, or one written by hand.

        Example:
            >>> ht.Schema({"age": ht.Integer(0, 120)}).save("schema.toml")
            >>> ht.Schema.load("schema.toml")
            age: Integer(low=0, high=120)
        """
        file = read_toml(path, SchemaFile)
        return cls(file.columns, file.rules, file.constant)

    @classmethod
    def of(cls, schema: "SchemaLike") -> "Schema":
        """A schema from any form that `fit` accepts.

        Args:
            schema: A `Schema`, a dict of column types, the path of a TOML file, or None.

        Example:
            >>> ht.Schema.of({"age": ht.Integer})
            age: Integer()
        """
        if isinstance(schema, Schema):
            return schema
        if isinstance(schema, str | os.PathLike):
            return cls.load(schema)
        if schema is None or isinstance(schema, Mapping):
            return cls(schema)
        raise SchemaError("schema must be an ht.Schema, a dict of columns, or a TOML file's path")


SchemaLike = Schema | Mapping[Any, Any] | str | os.PathLike[str] | None


def _check_determined(rules: Iterable[Rule], constant: tuple[str, ...]) -> None:
    sources: dict[str, set[str]] = {}
    for rule in rules:
        for column in rule.determined:
            if column in sources:
                raise SchemaError(f"two rules give the values of column {column!r}: keep one")
            sources[column] = set(rule.columns).difference(rule.determined)
        if (
            isinstance(rule, Computed)
            and rule.column in constant
            and sources[rule.column] - {*constant}
        ):
            raise SchemaError(f"{rule!r} needs its other columns to be constant too")
    try:
        graphlib.TopologicalSorter(sources).prepare()
    except graphlib.CycleError as error:
        names = ", ".join(error.args[1][1:])
        raise SchemaError(f"these columns follow from each other: {names}") from None


def read_toml(path: str | os.PathLike[str], shape: type[T]) -> T:
    try:
        return msgspec.toml.decode(expanded(path).read_text(encoding="utf-8-sig"), type=shape)
    except OSError as error:
        raise SchemaError(f"{path} cannot be read: {error.strerror}") from None
    except (ValueError, msgspec.MsgspecError, RecursionError) as error:
        raise SchemaError(f"{path} is not valid: {error}") from None


def _column(name: object, kind: Any) -> Column:
    if isinstance(kind, Column):
        return kind
    if isinstance(kind, type) and kind in get_args(Column):
        kind = {"type": kind.__name__.lower()}
    try:
        column: Column = msgspec.convert(kind, Column)
    except msgspec.ValidationError as error:
        raise SchemaError(
            f"column {name!r} needs a type such as ht.Integer(0, 120) or ht.Categorical(): {error}"
        ) from None
    return column
