"""Records a fit's noisy answers, replays them on a neighbour, and adds up what was spent.

If a neighbour that is given the same noisy answers asks the same questions and ends in the same
model, the rows reach the output through the mechanisms alone. If no mechanism's input moved by
more than its sensitivity, the noise that was drawn says what the fit cost.
"""

import tempfile
import warnings
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize_scalar

from hushtable import _core
from hushtable.base import progress
from hushtable.errors import InputError
from hushtable.mechanisms import Estimate
from hushtable.privacy import filter as privacy_filter
from hushtable.privacy import gate
from hushtable.privacy.noise import Noise
from hushtable.privacy.value_counts import ValueCounts
from hushtable.release.file import read_tensors

# How far a mechanism's input moved. A selection ignores a shift of all its scores.
NORMS = {
    "laplace": lambda moved: np.linalg.norm(moved, 1),
    "gaussian": np.linalg.norm,
    "choose": lambda moved: np.ptp(moved) / 2,
}


class Leak(AssertionError):
    """The audit found a fault."""


def require(condition, fault):
    if not condition:
        raise Leak(fault)


@dataclass
class Call:
    mechanism: str
    sensitivity: float
    cost: float
    values: np.ndarray
    output: object = None
    rate: float | None = None  # as it reached the sampler
    # Only when labels are thresholded: which label each value counts, as (column, label).
    keys: list | None = None
    floor: int = 1
    columns: int = 1
    threshold: int = 0
    charge: int = 0  # how many charges came before it
    distance: float = 0.0  # in a replay, how far the input moved


@dataclass
class Run:
    calls: list = field(default_factory=list)
    messages: list = field(default_factory=list)
    model: object = None  # or None, if the input was refused


def saved(model):
    """The contents of the model's file, or all that a statistic's result shows."""
    if isinstance(model, pd.DataFrame):
        return repr((model.to_dict("tight"), model.attrs))
    if isinstance(model, Estimate):
        return repr((model, model.max_rows))
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model"))
        return b"".join(tensor.tobytes() for tensor in read_tensors(path).values())


def record(fit, replaying=None):
    """Run `fit`. With `replaying`, its noisy answers are those of that run."""
    run, labels, charges = Run(), {}, []
    real_charge = privacy_filter.PrivacyFilter._charge
    real_sampler, real_frequent = _core.Sampler, ValueCounts.frequent

    class Sampler:
        def __init__(self, seed):
            self._real = real_sampler(seed)

        def __getattr__(self, mechanism):
            def draw(values, rate):
                require(run.calls and run.calls[-1].rate is None, "noise bypassed Noise")
                run.calls[-1].rate = rate
                return getattr(self._real, mechanism)(values, rate)

            return draw

    def watched(mechanism, real):
        def answer(noise, values, sensitivity, cost):
            call = Call(mechanism, sensitivity, cost, values.copy(), charge=len(charges), **labels)
            labels.clear()
            run.calls.append(call)
            if replaying is None:
                call.output = real(noise, values, sensitivity, cost)
            else:
                require(len(run.calls) <= len(replaying.calls), "the calls differ")
                call.output = _replayed(replaying.calls[len(run.calls) - 1], call)
            return call.output

        return answer

    def frequent(tallies, queries, floor):
        found = real_frequent(tallies, queries, floor)
        keys = [
            (column, key)
            for column, (parts, _) in zip(queries, found, strict=True)
            for part in parts
            for key in part.to_pylist()
        ]
        labels.update(keys=keys, floor=floor, columns=len(queries))
        return found

    def charge(*arguments):
        real_charge(*arguments)
        charges.append(arguments)

    def noted(real):
        def threshold(*arguments):
            run.calls[-1].threshold = real(*arguments)
            return run.calls[-1].threshold

        return threshold

    listening = progress.listener.set(run.messages.append)
    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        patch.setattr(_core, "Sampler", Sampler)
        patch.setattr(privacy_filter.PrivacyFilter, "_charge", charge)
        patch.setattr(ValueCounts, "frequent", frequent)
        gaussian = noted(privacy_filter.discrete_gaussian_threshold)
        laplace = noted(privacy_filter.discrete_laplace_threshold)
        patch.setattr(privacy_filter, "discrete_gaussian_threshold", gaussian)
        patch.setattr(privacy_filter, "discrete_laplace_threshold", laplace)
        patch.setattr(gate, "discrete_gaussian_threshold", gaussian)
        for mechanism in NORMS:
            patch.setattr(Noise, mechanism, watched(mechanism, getattr(Noise, mechanism)))
        try:
            run.model = fit()
        except InputError as refusal:
            run.messages.append(str(refusal))
        finally:
            progress.listener.reset(listening)
    run.messages += [str(warning.message) for warning in caught]
    return run


def _replayed(first, second):
    """The first call's answer, once the second is seen to be the same question."""
    asked = [(c.mechanism, c.sensitivity, c.cost, c.floor, c.columns) for c in (first, second)]
    require(asked[0] == asked[1], f"the calls differ: {asked}")
    if first.keys is None:
        require(len(first.values) == len(second.values), "the calls differ in length")
        moved, output = second.values - first.values, first.output
    else:
        moved, output = _aligned(first, second)
    distance = NORMS[first.mechanism](moved) if len(moved) else 0
    require(
        distance <= first.sensitivity,
        f"an input moved by {distance}, past its sensitivity of {first.sensitivity}",
    )
    second.distance = distance
    return output


def _aligned(first, second):
    """Labels that one side lacks must be those that δ pays for. They stay under the threshold."""
    before, after = (dict(zip(c.keys, c.values, strict=True)) for c in (first, second))
    lone, either = before.keys() ^ after.keys(), before | after
    require(
        len({column for column, _ in lone}) == len(lone)
        and all(either[key] <= first.floor for key in lone),
        "a person brought more labels than δ pays for",
    )
    require(
        [key for key in before if key in after] == [key for key in after if key in before],
        "the order of labels depends on the rows",
    )
    noisy = dict(zip(first.keys, first.output, strict=True))
    moved = np.array([after[key] - before[key] for key in before if key in after])
    return moved, np.array([noisy.get(key, 0) for key in after], np.int64)


def check_neighbour(run, fit):
    """`fit` is on a table that has one person more than `run`'s. Returns its run."""
    other = record(fit, run)
    require(len(other.calls) == len(run.calls), "the calls differ in number")
    for calls in _by_charge(other):
        moved = sum(call.distance for call in calls)
        require(moved <= calls[0].sensitivity, "the groups moved past their sensitivity")
    require(other.messages == run.messages, "the messages differ")
    require(run.model is None or saved(other.model) == saved(run.model), "the models differ")
    return other


def _by_charge(run):
    """Selections that are made once in every group share one charge and one sensitivity."""
    found = []
    for _, calls in groupby(run.calls, lambda call: call.charge):
        first, *rest = calls
        alike = [(own.mechanism, own.sensitivity, own.rate) for own in rest]
        is_shared = set(alike) <= {("choose", first.sensitivity, first.rate)}
        found += [[first, *rest]] if is_shared else [[own] for own in (first, *rest)]
    return found


def check_spend(run):
    """The noise that was drawn, with no help from the product's accounting, fits the receipt."""
    receipt, calls = run.model.receipt, [own[0] for own in _by_charge(run)]
    require(len(calls) == len(receipt.steps), "a release is not on the receipt")
    if receipt.delta == 0:
        require(all(call.mechanism != "gaussian" for call in calls), "Gaussian noise with δ=0")
        epsilon = sum(map(_epsilon, calls))
        require(epsilon <= receipt.epsilon, f"the noise is too little: it gives ε={epsilon}")
    else:
        for call, step in zip(calls, receipt.steps, strict=True):
            require(_threshold_delta(call) <= step.delta, "the noise is too little for a threshold")
        delta = _delta(sum(map(_rho, calls)), receipt.epsilon) + sum(map(_threshold_delta, calls))
        require(delta <= receipt.delta, f"the noise is too little: it gives δ={delta}")


def check_statistic(run, other, epsilon, threshold_delta, groups):
    """A statistic has no receipt, so its noise is held to its charge. `other` is a replay.

    It makes each selection once in every group, and those share one sensitivity.
    """
    require(all(call.mechanism != "gaussian" for call in run.calls), "Gaussian noise in pure ε")
    spent = sum(_epsilon(c) / (groups if c.mechanism == "choose" else 1) for c in run.calls)
    require(spent <= epsilon, f"the noise is too little: it gives ε={spent}")
    delta = sum(map(_threshold_delta, run.calls))
    require(delta <= threshold_delta, f"the noise is too little: it gives δ={delta}")
    selections = [call for call in other.calls if call.mechanism == "choose"]
    for start in range(0, len(selections), groups):
        moved = sum(call.distance for call in selections[start : start + groups])
        require(moved <= selections[start].sensitivity, "the groups moved past their sensitivity")


def _epsilon(call):
    return call.rate * call.sensitivity * (2 if call.mechanism == "choose" else 1)


def _rho(call):
    if call.mechanism == "gaussian":
        return call.rate * call.sensitivity**2
    return _epsilon(call) ** 2 / (8 if call.mechanism == "choose" else 2)


def _delta(rho, epsilon):
    """The tight conversion from zCDP. Any order is sound."""

    def log_delta(log_excess):
        order = 1 + np.exp(log_excess)
        bound = (order - 1) * (order * rho - epsilon) + order * np.log1p(-1 / order)
        return bound - log_excess

    return np.exp(minimize_scalar(log_delta, bounds=(-10, 15), method="bounded").fun)


def _threshold_delta(call):
    """The chance that a label which one person lifts to the floor is released, or that one
    wide line makes a title of the header."""
    if not call.threshold:
        return 0.0
    if call.mechanism == "laplace":
        tail = np.exp(-call.rate * (call.threshold - call.floor)) / (1 + np.exp(-call.rate))
        return call.columns * tail
    reach = int(12 / call.rate**0.5) + call.threshold
    noise = np.arange(-reach, reach + 1)
    mass = np.exp(-call.rate * noise**2.0)
    return call.columns * mass[call.floor + noise >= call.threshold].sum() / mass.sum()
