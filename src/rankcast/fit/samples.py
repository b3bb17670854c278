"""From many samples to one typical time for each point."""

import numpy as np
import pandas as pd

_NORMAL_QUARTILE_RANGE = 1.349


def typical_s(samples: pd.DataFrame, benchmark: str, ranks: int | None = None) -> pd.Series:
    """By size, the mean of the samples that differ from their median by less than the median itself.

    A machine has faster and slower spells and a program meets both, so a median alone would be too low.
    """
    chosen = samples[samples.benchmark == benchmark]
    if ranks is not None:
        chosen = chosen[chosen.ranks == ranks]
    middle_s = chosen.groupby("size_bytes").time_s.transform("quantile", 0.5, interpolation="lower")
    return chosen[(chosen.time_s - middle_s).abs() <= middle_s.abs()].groupby("size_bytes").time_s.mean()


def has_own(samples: pd.DataFrame) -> bool:
    """Whether some are from rankcast's benchmarks. Other suites name no network and measure no overlap."""
    return bool(((samples.network != "") | (samples.benchmark == "overlap")).any())


def standard_error_s(samples: pd.DataFrame, benchmark: str) -> pd.Series:
    """Of `typical_s`, from the quartiles, which outliers don't move."""
    by_size = samples[samples.benchmark == benchmark].groupby("size_bytes").time_s
    return (by_size.quantile(0.75) - by_size.quantile(0.25)) / _NORMAL_QUARTILE_RANGE / np.sqrt(by_size.size())


def significant(value: float, digits: int = 3) -> float:
    """Rounded for a file that people read."""
    return float(np.format_float_scientific(value, digits - 1))
