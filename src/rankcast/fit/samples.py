"""From many samples to one typical time for each point."""

import numpy as np
import pandas as pd

_LAUNCH_TOLERANCE = 0.3


def typical_s(samples: pd.DataFrame, benchmark: str, ranks: int | None = None) -> pd.Series:
    """By size: the mean of the launches' medians, without those that stray far from the rest.

    A machine can be in a faster or a slower state for a whole launch, and one median would jump between the two.
    """
    chosen = samples[samples.benchmark == benchmark]
    if ranks is not None:
        chosen = chosen[chosen.ranks == ranks]
    medians_s = chosen.groupby(["size_bytes", "launch"]).time_s.median()
    middle_s = medians_s.groupby("size_bytes").transform("quantile", 0.5, interpolation="lower")
    is_usual = (medians_s - middle_s).abs() <= _LAUNCH_TOLERANCE * middle_s.abs()
    return medians_s[is_usual].groupby("size_bytes").mean()


def significant(value: float, digits: int = 3) -> float:
    """Rounded for a file that people read."""
    return float(np.format_float_scientific(value, digits - 1))
