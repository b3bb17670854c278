"""For each collective and size, the rule that best extrapolates within the measured runs, scaled to the largest."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from rankcast.calls import OPERATIONS, Operation
from rankcast.fit.samples import significant, typical_s
from rankcast.machine.model import CollectiveRule, Machine
from rankcast.machine.placement import place
from rankcast.replay.collectives import collective_s, spread_of
from rankcast.trace.table import Array

_SAME_FACTOR = 0.1
_SIZES_POOLED = 5
"""A rule is judged on this many neighbouring sizes, since one size has too few runs to tell rules apart."""
_CANDIDATES: tuple[dict[str, Any], ...] = (
    {},  # The default comes first, so it wins where nothing tells the rules apart.
    *(
        {"fan_in": steps, "fan_in_size": size, "fan_out": "none"}
        for steps, size in (
            ("logarithmic", "block"),  # a tree, or recursive doubling
            ("pairwise", "block"),  # or a ring
            ("constant", "block"),  # a pipeline
            ("constant", "max"),  # all blocks through one port
        )
    ),
)


def fit_collectives(samples: pd.DataFrame, machine: Machine) -> dict[Operation, tuple[CollectiveRule, ...]]:
    rules = {}
    for operation in OPERATIONS:
        measured_s = _times_by_run(samples[samples.benchmark == operation], operation)
        if not measured_s.empty:
            variants = ({"collectives": {operation: (CollectiveRule(**keys),)}} for keys in _CANDIDATES)
            ratios = [_over_model(measured_s, machine.model_copy(update=variant), operation) for variant in variants]
            if fitted := _choose(ratios):
                rules[operation] = fitted
    return rules


def errors_per_doubling(samples: pd.DataFrame, machine: Machine) -> Array:
    """How far the machine's rules miss each run, given the next smaller one."""
    errors = [np.empty(0)]
    for operation in machine.collectives:
        ratios = _over_model(_times_by_run(samples[samples.benchmark == operation], operation), machine, operation)
        doublings = np.diff(np.log2([ranks for _, ranks in ratios.columns]))
        misses = np.abs(np.diff(np.log(ratios.to_numpy()), axis=1))[:, doublings > 0] / doublings[doublings > 0]
        errors.append(np.expm1(misses[np.isfinite(misses)]))
    return np.concatenate(errors)


def _times_by_run(samples: pd.DataFrame, operation: Operation) -> pd.DataFrame:
    """By size and by run, as (nodes, ranks). Runs within a node say nothing of the network, so they yield to others."""
    if (samples.nodes > 1).any():
        samples = samples[samples.nodes > 1]
    times_s = pd.DataFrame({run: typical_s(own, operation) for run, own in samples.groupby(["nodes", "ranks"])})
    return times_s.where(times_s > 0).dropna(how="all").sort_index()


def _over_model(measured_s: pd.DataFrame, machine: Machine, operation: Operation) -> pd.DataFrame:
    sizes_bytes = measured_s.index.to_numpy()
    model_s = {}
    for nodes, ranks in measured_s.columns:
        placement = place(machine, ranks, [str(rank * nodes // ranks) for rank in range(ranks)])
        spread = spread_of(placement, np.arange(ranks))
        model_s[nodes, ranks] = collective_s(machine, operation, spread, sizes_bytes, ranks * sizes_bytes)
    return measured_s / pd.DataFrame(model_s, measured_s.index).replace(0, np.nan)


def _choose(ratios: list[pd.DataFrame]) -> tuple[CollectiveRule, ...]:
    """`ratios` has each candidate's measured over modelled time, which for a good one is the same in every run."""
    errors = pd.DataFrame(
        {
            index: np.log(own).diff(axis=1).abs().mean(axis=1).rolling(_SIZES_POOLED, 1, center=True).mean()
            for index, own in enumerate(ratios)
        }
    )
    groups: list[tuple[int, int, list[float]]] = []
    for smaller, size in pairwise([0, *errors.index]):
        best = int(errors.loc[size].round(6).fillna(np.inf).argmin())
        if (measured := ratios[best].loc[size].dropna()).empty:
            continue
        ratio = measured.iloc[-1]
        if groups and groups[-1][1] == best and abs(ratio / groups[-1][2][0] - 1) < _SAME_FACTOR:
            groups[-1][2].append(ratio)
        else:
            groups.append((max(round((smaller * size) ** 0.5), smaller + 1) if groups else 0, best, [ratio]))
    return tuple(
        CollectiveRule(start=start, factor=significant(float(np.median(own))), **_CANDIDATES[best])
        for start, best, own in groups
    )
