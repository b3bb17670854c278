"""A whole Machine, with what is known about its error."""

from typing import Any

import numpy as np
import pandas as pd

from rankcast.errors import RankcastError
from rankcast.fit.collectives import errors_per_doubling, fit_collectives
from rankcast.fit.gaps import gaps
from rankcast.fit.links import fit_link
from rankcast.fit.samples import significant, typical_s
from rankcast.fit.sharing import every_count
from rankcast.formats.benchmarks.table import Warn, python_warning
from rankcast.formats.measurements import SYSTEM_COLUMNS
from rankcast.machine.model import LEVELS, Calibration, Level, Machine

_COVERAGE = 0.9


def fit_machine(samples: pd.DataFrame, warn: Warn = python_warning) -> Machine:
    """`warn` is told what the samples could not settle, and which of them went unused."""
    if len(networks := _stated(samples, "network")) > 1:
        raise RankcastError(f"the measurements mix the networks {', '.join(networks)}; fit each alone")
    pingpongs = samples[(samples.benchmark == "pingpong") & (samples.ranks == 2)]
    by_level = {level: samples[samples.level == level] for level in LEVELS if (pingpongs.level == level).any()}
    if not by_level:
        raise RankcastError(
            f"no link can be fitted: the measurements have no pingpong rows of one pair, only "
            f"{', '.join(samples.benchmark.unique())}; add the output of osu_latency, IMB's PingPong or rankcast bench"
        )
    keys: dict[str, Any] = {
        "format": 1,
        "ranks_per_node": int(samples.ranks_per_node.max()),
        "sockets_per_node": int(samples.sockets_per_node.max()),
        "links": {level: fit_link(own, level) for level, own in by_level.items()},
    }
    if len(flops := samples[samples.benchmark == "flops"]):
        keys["flop_rate"] = significant((flops.flops / flops.time_s).median())
    if len(memory := memory_bandwidths(samples)):
        keys["memory_bandwidth"] = every_count(memory)
    machine = Machine(**keys)
    for gap in gaps(samples, machine):
        warn(gap)
    usable = samples[samples.level.map(machine.level_for).notna()]
    keys["collectives"] = fit_collectives(usable, machine)

    errors = np.concatenate([_held_out_errors(own, level) for level, own in by_level.items()])
    misses = errors_per_doubling(usable, Machine(**keys))
    calibration = Calibration(
        message_error=significant(np.quantile(errors, _COVERAGE), 2),
        work_noise=significant(_work_noise(samples), 2),
        collective_error=significant(np.quantile(misses, _COVERAGE), 2) if len(misses) else None,
        largest_message=int(pingpongs.size_bytes.max()),
        ranks=int(usable.ranks.max()),
        fitted_on={
            column: stated[0] for column in (*SYSTEM_COLUMNS, "buffers") if (stated := _stated(samples, column))
        },
    )
    return Machine(**keys, calibration=calibration)


def memory_bandwidths(samples: pd.DataFrame) -> pd.Series:
    """A socket's total in bytes a second, by the number of ranks that stream."""
    totals = {}
    for ranks in samples.ranks[samples.benchmark == "triad"].unique():
        times_s = typical_s(samples, "triad", ranks)
        totals[ranks] = ranks * times_s.index[-1] / times_s.iloc[-1]
    return pd.Series(totals, dtype=float).sort_index()


def _stated(samples: pd.DataFrame, column: str) -> list[str]:
    return [str(value) for value in samples[column].unique() if value] if column in samples else []


def _held_out_errors(samples: pd.DataFrame, level: Level) -> np.ndarray[Any, Any]:
    """Each launch against a fit to the others. A single launch is split by size instead."""
    is_tested = (samples.benchmark == "pingpong") & (samples.ranks == 2)
    # A launch that was cut short may leave too little to fit.
    if (samples[is_tested].groupby("launch").size_bytes.nunique() > 1).sum() > 1:
        folds = samples.launch
    else:
        sizes_bytes = np.unique(samples.size_bytes[is_tested])
        if len(sizes_bytes) < 4:
            raise RankcastError(f"the {level} link needs a ping-pong at four or more sizes, or from two launches")
        folds = np.searchsorted(sizes_bytes, samples.size_bytes) % min(len(sizes_bytes), 5)
    errors = []
    for fold in np.unique(folds[is_tested]):
        measured_s = typical_s(samples[folds == fold], "pingpong", 2)
        errors.append(_spread(fit_link(samples[folds != fold], level).sustained_s(measured_s.index), measured_s))
    return np.concatenate(errors)


def _work_noise(samples: pd.DataFrame) -> float:
    spreads = []
    for _, own in samples[samples.benchmark.isin(["flops", "triad"])].groupby(["benchmark", "ranks", "size_bytes"]):
        # A program's run is far longer than a sample, so it is launches that compare.
        times_s = (own.groupby("launch").time_s.mean() if own.launch.nunique() > 1 else own.time_s).to_numpy()
        one, other = np.triu_indices(len(times_s), 1)
        spreads += list(_spread(times_s[one], times_s[other]))
    return float(np.quantile(spreads, _COVERAGE)) if spreads else 0.0


def _spread(one: Any, other: Any) -> np.ndarray[Any, Any]:
    return np.asarray(np.maximum(one, other) / np.minimum(one, other) - 1)
