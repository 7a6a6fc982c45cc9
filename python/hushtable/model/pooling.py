"""Pools the models of several sites into one."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import msgspec
import numpy as np

from hushtable.arrays import Floats
from hushtable.encoding.bins import Bins
from hushtable.encoding.codec import Codec
from hushtable.encoding.field import Field, described
from hushtable.errors import LimitError, OptionError
from hushtable.model.blend import Blend
from hushtable.model.model import Model
from hushtable.model.part import Part
from hushtable.model.release import Release
from hushtable.receipt import Receipt
from hushtable.schema import Column


def combine(models: Iterable[Model]) -> Model:
    """One model of all the sites' rows, each site weighted by its noisy size. It costs nothing."""
    models = list(models) if isinstance(models, Iterable) else []
    if not models or not all(isinstance(m, Model) and len(m.release.parts) == 1 for m in models):
        raise OptionError(
            "combine takes a list of models from ht.fit, with one row for each person"
        )
    parts, first = [model.release.parts[0] for model in models], models[0].release
    labels = {tuple(str(slot.label) for slot in m.release.layouts[0].slots) for m in models}
    if len(labels) > 1 or any(
        (p.names, p.rules) != (parts[0].names, parts[0].rules) for p in parts
    ):
        raise OptionError(
            "these models have different columns, column order or rules: use one schema"
        )
    rows = sum(part.rows for part in parts)
    fields, splits = [], []
    for column in range(len(parts[0].fields)):
        field, tables = _pool_column(column, parts)
        fields.append(field)
        splits.append(tables)
    blends = [
        part.blend.split(
            {c: splits[c][site] for c in range(len(fields)) if not _is_same(splits[c][site])}
        )
        for site, part in enumerate(parts)
    ]
    weights = tuple(
        w * part.rows / rows
        for part, blend in zip(parts, blends, strict=True)
        for w in blend.weights
    )
    blend = Blend(
        weights, tuple(network for blend in blends for network in blend.networks), len(fields)
    )
    pooled = replace(parts[0], fields=tuple(fields), blend=blend, rows=rows, measurements=())
    notes = tuple(dict.fromkeys(note for model in models for note in model.notes))
    receipt = _pool_receipts([model.receipt for model in models])
    inputs = [path for model in models for path in model.inputs]
    return Model(Release((pooled,), first.layouts, receipt, notes), inputs)


def _is_same(table: Floats) -> bool:
    return np.array_equal(table > 0, np.eye(len(table)))


def _pool_receipts(receipts: Sequence[Receipt]) -> Receipt:
    sites = tuple(site for receipt in receipts for site in receipt.sites or [receipt])
    epsilon, delta = sum(site.epsilon for site in sites), sum(site.delta for site in sites)
    return Receipt(
        epsilon, delta, all(site.private for site in sites), "pooled", sites[0].unit, (), sites
    )


def _pool_column(column: int, parts: Sequence[Part]) -> tuple[Field, list[Floats]]:
    """Codes that cover every site's, and for each site a table of its codes by those."""
    fields, name = [part.fields[column] for part in parts], parts[0].names[column]
    codecs = [field.codec for field in fields]
    binned = [codec.bins for codec in codecs if codec.bins]
    if (
        len({type(field.column) for field in fields}) > 1
        or len({(b.scale.step, b.scale.zone) for b in binned}) > 1
    ):
        raise OptionError(
            f"the sites disagree on column {name!r}: declare its type, and its decimals or grain"
        )
    bins, edges = None, np.unique([edge for own in binned for edge in own.edges])
    shares = [_shares(codec, edges) for codec in codecs]
    if binned:
        mass = sum(
            part.rows * (part.blend.marginal([column]) + 1e-12) @ own
            for part, own in zip(parts, shares, strict=True)
        )
        used = np.flatnonzero(mass)
        starts = np.searchsorted(edges, np.concatenate([own.borders[:-1] for own in binned]))
        firsts = np.unique(used[np.searchsorted(used, starts)])
        firsts[0] = 0
        try:
            bins = Bins.of(binned[0].scale, edges, np.asarray(mass), firsts)
        except ValueError:
            raise LimitError(f"column {name!r} has too many bins: combine fewer sites") from None
        shares = [np.add.reduceat(own, firsts, axis=1) for own in shares]
    labels = tuple(dict.fromkeys(label for codec in codecs for label in codec.labels))
    pooled = Codec(bins, labels, any(c.other for c in codecs), any(c.missing for c in codecs))
    places = {label: code for code, label in enumerate(labels, pooled.bin_count)}
    tables = []
    for codec, own in zip(codecs, shares, strict=True):
        table = np.pad(own, ((0, 0), (0, pooled.size - pooled.bin_count)))
        targets = [
            *map(places.__getitem__, codec.labels),
            *[pooled.other_class] * codec.other,
            *[-1] * codec.missing,
        ]
        table[np.arange(codec.bin_count, codec.size), targets] = 1
        tables.append(table)
    return Field(name, described(_shared(fields), pooled), pooled), tables


def _shared(fields: Sequence[Field]) -> Column:
    """The sites' column, with the bounds that they disagree on left open."""
    column = fields[0].column
    for end in ("low", "high"):
        if len({getattr(field.column, end, None) for field in fields}) > 1:
            column = msgspec.structs.replace(column, **{end: None})
    return column


def _shares(codec: Codec, edges: Floats) -> Floats:
    """For each code, its share in each piece between `edges`."""
    table = np.zeros((codec.size, max(len(edges) - 1, 0)))
    if codec.bins:
        own_edges, shares, bins = codec.bins.pieces(edges)
        table[bins, np.searchsorted(edges, own_edges[:-1])] = shares
    return table
