"""Combines the models of several sites into one."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import msgspec
import numpy as np

from hushtable.accounting.receipt import Receipt
from hushtable.base.arrays import Floats, Integers
from hushtable.errors import LimitError, OptionError
from hushtable.estimation.blend import Blend
from hushtable.estimation.splitting import Split
from hushtable.features.bins import Bins
from hushtable.features.codec import Codec
from hushtable.features.derived.order import in_order, unique_names
from hushtable.features.feature import Feature, described
from hushtable.features.rescaling import common_scale, rescaled
from hushtable.model.model import Model
from hushtable.release.release import Release
from hushtable.release.table_model import TableModel
from hushtable.schema import Column, Computed, Rule


def combine(models: Iterable[Model]) -> Model:
    """One model of all the sites' rows, each site weighted by its noisy size. It costs nothing.

    Args:
        models: A model from each site, with the same columns and one row for each person.

    Example:
        >>> from hushtable.demo import residents
        >>> sites = [ht.fit(residents(seed=site), epsilon=1) for site in (1, 2)]
        >>> len(ht.combine(sites).receipt.sites)
        2
    """
    models = list(models) if isinstance(models, Iterable) else []
    if not models or not all(isinstance(m, Model) and len(m.release.tables) == 1 for m in models):
        raise OptionError(
            "combine takes a list of models from ht.fit, with one row for each person"
        )
    sites, first = [model.release.tables[0] for model in models], models[0].release
    labels = {tuple(map(str, m.release.layouts[0].labels)) for m in models}
    if len(labels) > 1 or any(
        (_plain_names(p), p.rules) != (_plain_names(sites[0]), sites[0].rules) for p in sites
    ):
        raise OptionError(
            "these models have different columns, column order or rules: use one schema"
        )
    sites = _with_same_features(sites)
    rows = sum(table.rows for table in sites)
    features, splits = [], []
    for column in range(len(sites[0].features)):
        feature, tables = _combined_column(column, sites)
        features.append(feature)
        splits.append(tables)
    blends = [
        table.blend.split({c: own[site] for c, own in enumerate(splits) if not _is_same(own[site])})
        for site, table in enumerate(sites)
    ]
    weights = tuple(
        w * table.rows / rows
        for table, blend in zip(sites, blends, strict=True)
        for w in blend.weights
    )
    blend = Blend(
        weights, tuple(network for blend in blends for network in blend.networks), len(features)
    )
    combined = TableModel(
        tuple(features), blend, rows, (), sites[0].rules, found=_shared_rules(sites)
    )
    notes = tuple(dict.fromkeys(note for model in models for note in model.notes))
    receipt = _combined_receipts([model.receipt for model in models])
    inputs = [path for model in models for path in model.inputs]
    return Model(Release((combined,), first.layouts, receipt, notes), inputs)


def _plain_names(table: TableModel) -> list[str]:
    return table.names[: len(table.names) - len(table.derivation.steps)]


def _with_same_features(sites: Sequence[TableModel]) -> list[TableModel]:
    """Each site's rows keep its own derived features. Another site's have just their placeholder,
    which does nothing. One that counts in ticks which will change is left out."""
    scales = {}
    for place, name in enumerate(names := _plain_names(sites[0])):
        codec = _on_one_scale(name, [table.features[place] for table in sites])[1]
        scales[name] = [own.bins and own.bins.scale.step for own in codec]
    kept = [
        {
            step: place
            for place, step in table.derivation.steps.items()
            if all(
                scales[name][site]
                == ((bins := table.codecs[names.index(name)].bins) and bins.scale.step)
                for name in step.columns
            )
        }
        for site, table in enumerate(sites)
    ]
    first = {
        step: table.features[own[step]]
        for table, own in zip(sites, kept, strict=True)
        for step in own
    }
    steps = in_order(list(first))
    unique = dict(zip(steps, unique_names(steps, names), strict=True))
    same = []
    for table, own in zip(sites, kept, strict=True):
        derived = [
            Feature(
                unique[step],
                step,
                first[step].column,
                table.codecs[own[step]] if step in own else Codec(other=True),
            )
            for step in steps
        ]
        blend = table.blend.rearranged([*range(len(names)), *map(own.get, steps)])
        same.append(replace(table, features=(*table.features[: len(names)], *derived), blend=blend))
    return same


def _shared_rules(sites: Sequence[TableModel]) -> tuple[Rule, ...]:
    """What every site found. A formula's share is their mean."""
    shared = []
    for rule in sites[0].found:
        alike = [[own for own in table.found if _bare(own) == _bare(rule)] for table in sites]
        if all(alike) and isinstance(rule, Computed):
            shares = [getattr(own[0], "share", 1) for own in alike]
            share = np.average(shares, weights=[table.rows for table in sites])
            rule = msgspec.structs.replace(rule, share=round(float(share), 3))
        shared += [rule] * all(alike)
    return tuple(shared)


def _bare(rule: Rule) -> Rule:
    return Computed(rule.column, rule.formula) if isinstance(rule, Computed) else rule


def _is_same(split: Split) -> bool:
    return bool(split.weights.all() and (split.owners == np.arange(len(split.owners))).all())


def _combined_receipts(receipts: Sequence[Receipt]) -> Receipt:
    sites = tuple(site for receipt in receipts for site in receipt.sites or [receipt])
    epsilon, delta = sum(site.epsilon for site in sites), sum(site.delta for site in sites)
    units = {site.unit for site in sites}
    unit = (
        sites[0].unit if len(units) == 1 else "each row" if "each row" in units else "each person"
    )
    return Receipt(epsilon, delta, all(site.private for site in sites), "pooled", unit, (), sites)


def _combined_column(column: int, sites: Sequence[TableModel]) -> tuple[Feature, list[Split]]:
    """Codes that cover every site's, and how each site's split into those."""
    features, name = [table.features[column] for table in sites], sites[0].names[column]
    column_type, codecs = _on_one_scale(name, features)
    binned = [codec.bins for codec in codecs if codec.bins]
    bins, edges = None, np.unique([edge for own in binned for edge in own.edges])
    pieces = [_pieces(codec, edges) for codec in codecs]
    labels = tuple(dict.fromkeys(label for codec in codecs for label in codec.labels))
    try:
        if binned:
            mass = np.zeros(len(edges) - 1)
            for table, (places, shares, codes) in zip(sites, pieces, strict=True):
                mass[places] += (
                    table.rows * (table.blend.marginal([column]) + 1e-12)[codes] * shares
                )
            used = np.flatnonzero(mass)
            starts = np.searchsorted(edges, np.concatenate([own.borders[:-1] for own in binned]))
            firsts = np.unique(used[np.searchsorted(used, starts)])
            firsts[0] = 0
            bins = Bins.of(binned[0].scale, edges, mass, firsts)
        other, missing = any(c.other for c in codecs), any(c.missing for c in codecs)
        combined = Codec(bins, labels, other, missing, prefixes=any(c.prefixes for c in codecs))
    except ValueError:
        raise LimitError(
            f"column {name!r} has too many bins or labels: combine fewer sites"
        ) from None
    by_label = {label: code for code, label in enumerate(labels, combined.bin_count)}
    splits = []
    for codec, (places, shares, codes) in zip(codecs, pieces, strict=True):
        targets = [
            *(np.searchsorted(bins.firsts, places, "right") - 1 if bins else ()),
            *map(by_label.__getitem__, codec.labels),
            *[combined.other_class] * codec.other,
            *[combined.size - 1] * codec.missing,
        ]
        words = np.arange(codec.bin_count, codec.size)
        owners = np.zeros(combined.size, np.uint16)
        owners[targets] = np.r_[codes, words]
        weights = np.bincount(targets, np.r_[shares, np.ones(len(words))], combined.size)
        splits.append(Split(owners, weights.astype(float)))
    return Feature(name, features[0].quantity, described(column_type, combined), combined), splits


def _on_one_scale(name: str, features: Sequence[Feature]) -> tuple[Column, list[Codec]]:
    """The sites' column, and their codecs with ticks that mean the same."""
    scales = [own.codec.bins.scale for own in features if own.codec.bins]
    scale = common_scale(scales) if scales else None
    # Where only some sites found packed dates, the column is one of numbers.
    is_unpacked = scale is not None and not scale.is_temporal
    typed = [
        own
        for own in features
        if not (is_unpacked and own.codec.bins and own.codec.bins.scale.is_packed)
    ]
    if len({type(own.column) for own in typed}) > 1 or (scales and scale is None):
        raise OptionError(
            f"the sites disagree on column {name!r}: declare its type, and its decimals or grain"
        )
    return _shared(typed[0].column, features), [
        msgspec.structs.replace(codec, bins=rescaled(codec.bins, scale))
        if codec.bins and scale
        else codec
        for codec in (own.codec for own in features)
    ]


def _shared(column: Column, features: Sequence[Feature]) -> Column:
    """The column, with the bounds that the sites disagree on left open."""
    for end in ("low", "high"):
        if len({getattr(feature.column, end, None) for feature in features}) > 1:
            column = msgspec.structs.replace(column, **{end: None})
    return column


def _pieces(codec: Codec, edges: Floats) -> tuple[Integers, Floats, Integers]:
    """The pieces between `edges` that hold this site's values, their shares and their bins."""
    if codec.bins is None:
        return np.zeros(0, np.int64), np.zeros(0), np.zeros(0, np.int64)
    own_edges, shares, bins = codec.bins.pieces(edges)
    used = np.flatnonzero(shares)
    return np.searchsorted(edges, own_edges[used]), shares[used], bins[used]
