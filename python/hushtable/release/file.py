"""The model file: safetensors, with a JSON manifest as one of its tensors. No code is ever run."""

import hashlib
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import safetensors.numpy
from safetensors import SafetensorError

from hushtable import _core
from hushtable.accounting.receipt import Receipt
from hushtable.errors import Error, ModelFileError
from hushtable.estimation.blend import Blend
from hushtable.estimation.measurement import Measurement
from hushtable.features.feature import Feature
from hushtable.io.storage import Storage
from hushtable.io.writing import atomic_path
from hushtable.release.checks import check_release, ensure
from hushtable.release.layout import Layout
from hushtable.release.migration import from_format_1
from hushtable.release.release import Release
from hushtable.release.table_model import TableModel
from hushtable.schema import Rule

FORMAT = 3
MAX_FILE_BYTES = 4 << 30
_MALFORMED = (ValueError, LookupError, OverflowError, RecursionError, msgspec.MsgspecError)


class _Record(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class _Term(_Record, frozen=True):
    child: int
    rank: int  # of its loadings, or zero if it has none
    contexts: list[list[int]]


class _Network(_Record, frozen=True):
    weight: float
    sizes: list[int]
    families: list[list[int]]
    terms: tuple[_Term, ...] = ()


class _Measurement(_Record, frozen=True):
    columns: tuple[int, ...]
    is_merged: bool


class _Part(_Record, frozen=True):
    fields: tuple[Feature, ...]
    rows: float
    rules: tuple[Rule, ...]
    parent: int | None
    families: tuple[tuple[int, ...], ...]
    networks: list[_Network]
    measurements: list[_Measurement]
    found: tuple[Rule, ...] = ()


class _Lookup(_Record, frozen=True):
    storages: tuple[Storage, ...]
    columns: dict[str, list[str | None]]


class _Manifest(_Record, frozen=True):
    receipt: Receipt
    notes: tuple[str, ...]
    parts: list[_Part]
    layouts: tuple[Layout, ...]
    lookups: dict[str, _Lookup]


def write_release(release: Release, path: Path) -> None:
    floats: list[Any] = [np.zeros(0)]
    merges: list[Any] = [np.zeros(0, np.uint16)]
    parts = [_write_part(table, floats, merges) for table in release.tables]
    lookups = {
        name: _Lookup(
            storages, {c: table[c].cast(pa.string()).to_pylist() for c in table.column_names}
        )
        for name, (storages, table) in release.public.items()
    }
    manifest = msgspec.json.encode(
        _Manifest(release.receipt, release.notes, parts, release.layouts, lookups)
    )
    tensors = {"floats": np.concatenate(floats), "merges": np.concatenate(merges)}
    write_tensors({"manifest": np.frombuffer(manifest, np.uint8), **tensors}, path)


def _write_part(table: TableModel, floats: list[Any], merges: list[Any]) -> _Part:
    blend, networks, measured = table.blend, [], []
    for weight, network in zip(blend.weights, blend.networks, strict=True):
        conditionals = network.tables()
        floats += [chances for _, chances in conditionals]
        sizes, terms = network.sizes, []
        for child, loadings, tables in network.terms():
            floats += [loadings, *(logits for _, logits in tables)]
            terms.append(_Term(child, len(loadings) // sizes[child], [own for own, _ in tables]))
        families = [family for family, _ in conditionals]
        networks.append(_Network(weight, sizes, families, tuple(terms)))
    for measurement in table.measurements:
        floats += [measurement.counts, measurement.precision]
        merges += measurement.merges or ()
        measured.append(_Measurement(measurement.columns, measurement.merges is not None))
    return _Part(
        table.features,
        table.rows,
        table.rules,
        table.parent,
        blend.families,
        networks,
        measured,
        table.found,
    )


def write_tensors(tensors: dict[str, Any], path: Path) -> None:
    metadata = {"hushtable": str(FORMAT), "sha256": _digest(tensors)}
    with atomic_path(path) as temporary:
        temporary.write_bytes(safetensors.numpy.save(tensors, metadata))


def _digest(tensors: Mapping[str, Any]) -> str:
    digest = hashlib.sha256()
    for name in ("manifest", "floats", "merges"):
        digest.update(tensors[name].tobytes())
    return digest.hexdigest()


def read_tensors(path: Path) -> dict[str, Any]:
    """With the manifest in today's format."""
    try:
        ensure(path.stat().st_size <= MAX_FILE_BYTES, "it is larger than 4 GB")
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            version = metadata.get("hushtable", "")
            ensure(version.isdecimal() and len(version) < 9, "it has no format number")
            if int(version) > FORMAT:
                raise ModelFileError(
                    f"{path} has format {version}, from a newer hushtable: upgrade to open it"
                )
            types = {"manifest": "U8", "floats": "F64", "merges": "U16"}
            ensure(
                all(file.get_slice(name).get_dtype() == kind for name, kind in types.items()),
                "a tensor has the wrong type",
            )
            tensors = {name: file.get_tensor(name).ravel() for name in types}
    except OSError as error:
        raise ModelFileError(f"{path} cannot be read: {error.strerror or error}") from None
    except (SafetensorError, ValueError) as error:
        raise ModelFileError(f"{path} is damaged or is not a hushtable model: {error}") from None
    if metadata.get("sha256") != _digest(tensors):
        raise ModelFileError(f"{path} is damaged: its checksum is wrong; copy it again")
    if int(version) < 2:
        try:
            from_format_1(manifest := msgspec.json.decode(tensors["manifest"].tobytes()))
        except (*_MALFORMED, TypeError, AttributeError):
            raise ModelFileError(f"{path} is not a valid model of format 1") from None
        tensors["manifest"] = np.frombuffer(msgspec.json.encode(manifest), np.uint8)
    return tensors


class _Tape:
    """Hands out consecutive pieces of a tensor."""

    def __init__(self, values: Any) -> None:
        self.left = values

    def take(self, length: int) -> Any:
        ensure(0 < length <= len(self.left), "a table is cut short")
        taken, self.left = self.left[:length], self.left[length:]
        return taken


def read_release(path: Path) -> Release:
    tensors = read_tensors(path)
    try:
        manifest = msgspec.json.decode(tensors["manifest"].tobytes(), type=_Manifest)
        ensure(np.isfinite(tensors["floats"]).all(), "a number is not finite")
        floats, merges = _Tape(tensors["floats"]), _Tape(tensors["merges"])
        parts = tuple(_read_part(part, floats, merges) for part in manifest.parts)
        ensure(not len(floats.left) and not len(merges.left), "there are numbers left over")
        lookups = {
            name: (lookup.storages, _read_lookup(lookup))
            for name, lookup in manifest.lookups.items()
        }
        release = Release(parts, manifest.layouts, manifest.receipt, manifest.notes, lookups)
        check_release(release)
    except (*_MALFORMED, Error, pa.ArrowException) as error:
        raise ModelFileError(f"{path} is not a valid model: {error}") from None
    return release


def _read_part(part: _Part, floats: _Tape, merges: _Tape) -> TableModel:
    sizes = [field.codec.size for field in part.fields]
    networks = tuple(_read_network(network, floats) for network in part.networks)
    measurements = []
    for measured in part.measurements:
        ensure(
            0 < len(set(measured.columns)) == len(measured.columns) and min(measured.columns) >= 0,
            "a measurement has no columns",
        )
        shape = [sizes[column] for column in measured.columns]
        own = tuple(map(merges.take, shape)) if measured.is_merged else None
        cells = math.prod(shape if own is None else (int(merge.max()) + 1 for merge in own))
        measurements.append(
            Measurement(measured.columns, floats.take(cells), floats.take(cells), own)
        )
    weights = tuple(network.weight for network in part.networks)
    blend = Blend(weights, networks, len(sizes), part.families)
    return TableModel(
        part.fields, blend, part.rows, tuple(measurements), part.rules, part.parent, part.found
    )


def _read_network(network: _Network, floats: _Tape) -> _core.Network:
    def cells(columns: list[int]) -> int:
        return math.prod(network.sizes[column] for column in columns[:64])

    tables, terms = [(own, floats.take(cells(own))) for own in network.families], []
    for term in network.terms:
        codes = cells([term.child])
        loadings = floats.take(term.rank * codes) if term.rank else np.zeros(0)
        logits = [(own, floats.take(cells(own) * (term.rank or codes))) for own in term.contexts]
        terms.append((term.child, loadings, logits))
    return _core.Network(network.sizes, tables, terms)


def _read_lookup(lookup: _Lookup) -> pa.Table:
    def column(cells: list[str | None], storage: Storage) -> pa.Array:
        text = pa.array(cells, pa.string())
        try:
            return text.cast(plain_type(storage))
        except pa.ArrowInvalid:
            if storage.form != "decimal":
                raise
            return text.cast(pa.float64())  # format 1 rounded decimals, perhaps past their limit

    pairs = zip(lookup.columns.values(), lookup.storages, strict=True)
    return pa.table([column(*pair) for pair in pairs], list(lookup.columns))


def plain_type(storage: Storage) -> pa.DataType:
    """The type in which a public table's column is kept."""
    is_float = storage.kind == "real" and storage.form != "decimal"
    return pa.float64() if is_float else storage.arrow_type
