"""Predict over a range of values of one parameter."""

from collections.abc import Callable, Mapping, Sequence

import pandas as pd

from rankcast.errors import RankcastError
from rankcast.machine.model import Machine
from rankcast.machine.storage import with_settings
from rankcast.replay.prediction import predict
from rankcast.trace.table import Trace


def sweep(trace: Trace, machines: Mapping[str, Machine], key: str, values: Sequence[object]) -> pd.DataFrame:
    """Vary one of the machines' dotted keys."""
    return pd.DataFrame(
        {"machine": name, key: value, **_outcome(trace, with_settings(machine, {key: value}))}
        for name, machine in machines.items()
        for value in values
    )


def sweep_ranks(
    make_trace: Callable[[int], Trace], machines: Mapping[str, Machine], ranks: Sequence[object]
) -> pd.DataFrame:
    """Vary the rank count of a skeleton."""
    if wrong := [count for count in ranks if not str(count).isdecimal()]:
        raise RankcastError(f"'{wrong[0]}' is not a number of ranks")
    return pd.DataFrame(
        {"app": trace.provenance.get("app"), "machine": name, **_outcome(trace, machine)}
        for trace in (make_trace(int(str(count))) for count in ranks)
        for name, machine in machines.items()
    )


def _outcome(trace: Trace, machine: Machine) -> dict[str, object]:
    prediction = predict(trace, machine)
    return {
        "ranks": prediction.ranks,
        "iterations": prediction.iterations,
        "predicted_s": prediction.predicted.run_s,
        "low_s": prediction.low_s,
        "high_s": prediction.high_s,
        "mpi_s": prediction.predicted.mpi_s,
        "warnings": "; ".join(prediction.warnings),
    }
