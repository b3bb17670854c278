"""How the measured collectives compare with the logarithmic model on the fitted links."""

import numpy as np
import pandas as pd

from rankcast.calls import OPERATIONS, Operation
from rankcast.fit.samples import significant, typical_s
from rankcast.machine.model import CollectiveRule, Machine
from rankcast.machine.placement import place
from rankcast.replay.collectives import collective_s, spread_of

_SAME_FACTOR = 0.1


def fit_collectives(samples: pd.DataFrame, machine: Machine) -> dict[Operation, tuple[CollectiveRule, ...]]:
    """From each operation's largest run, which is the nearest to what will be predicted."""
    factors = {}
    for operation in OPERATIONS:
        own = samples[samples.benchmark == operation]
        if own.empty:
            continue
        ranks, nodes = own.loc[own.ranks.idxmax(), ["ranks", "nodes"]]
        times_s = typical_s(own, operation, ranks)
        placement = place(machine, ranks, [str(rank * nodes // ranks) for rank in range(ranks)])
        sizes_bytes = times_s.index.to_numpy()
        model_s = collective_s(
            machine, operation, spread_of(placement, np.arange(ranks)), sizes_bytes, ranks * sizes_bytes
        )
        if model_s.all() and (times_s > 0).any():
            factors[operation] = _steps((times_s / model_s)[times_s > 0])
    return factors


def _steps(ratios: pd.Series) -> tuple[CollectiveRule, ...]:
    """Neighbouring sizes with nearly the same ratio share a factor."""
    groups: list[tuple[int, list[float]]] = []
    previous_size = 0
    for size, ratio in ratios.items():
        if groups and abs(ratio / groups[-1][1][0] - 1) < _SAME_FACTOR:
            groups[-1][1].append(ratio)
        else:
            groups.append((max(round((previous_size * size) ** 0.5), previous_size + 1) if groups else 0, [ratio]))
        previous_size = size
    return tuple(CollectiveRule(start=start, factor=significant(float(np.median(own)))) for start, own in groups)
