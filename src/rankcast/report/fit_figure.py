"""The figure of a fit."""

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from rankcast.files import PathLike
from rankcast.report.style import PALETTE, drawing, label_ticks
from rankcast.units import SIZE, TIME


def draw_fit(curves: pd.DataFrame, title: str, path: PathLike) -> None:
    """`curves` is from `fit_curves`."""
    curves = curves.assign(name=curves.curve + ", " + curves.level.str.replace("_", "-"))
    is_rate = curves.curve.isin(["memory", "sharing"])
    times = curves[~is_rate & (curves.measured > 0) & (curves.x > 0)]
    pingpong = times[times.curve == "ping-pong"]
    with drawing(path, 11, 3.4) as figure:
        figure.suptitle(f"{title}: measured (points) and fitted (lines)")
        time_axes, rate_axes, sharing_axes = figure.subplots(1, 3)

        _draw(time_axes, times)
        time_axes.set(yscale="log", ylabel="time")
        label_ticks(time_axes.yaxis, TIME)
        _draw(
            rate_axes,
            pingpong.assign(measured=pingpong.x / pingpong.measured / 1e9, fitted=pingpong.x / pingpong.fitted / 1e9),
        )
        rate_axes.set(ylabel="throughput (GB/s)", ylim=(0, None))
        for axes in (time_axes, rate_axes):
            axes.set_xscale("log", base=2)
            axes.set_xticks([2**power for power in range(3, 31, 4) if 2**power <= times.x.max()])
            axes.set_xlabel("message size")
            label_ticks(axes.xaxis, SIZE)

        if is_rate.any():
            _draw_rates(sharing_axes, curves[is_rate])
        else:
            sharing_axes.set_visible(False)


def _draw_rates(axes: Axes, rates: pd.DataFrame) -> None:
    _draw(axes, rates.assign(measured=rates.measured / 1e9, fitted=rates.fitted / 1e9), marker="_")
    axes.set(xlabel="transfers, or streaming ranks", xlim=(0.5, max(rates.x.max(), 2) + 0.5))
    axes.set(ylabel="total rate (GB/s)", ylim=(0, 1.3 * rates.fitted.max() / 1e9))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def _draw(axes: Axes, curves: pd.DataFrame, marker: str | None = None) -> None:
    for colour, (name, curve) in zip(PALETTE, curves.groupby("name", sort=False), strict=False):
        sns.lineplot(
            curve, x="x", y="fitted", color=colour, label=name, marker=marker, ms=16, mec=colour, mew=1.5, ax=axes
        )
        sns.scatterplot(curve, x="x", y="measured", color=colour, s=16, linewidth=0, ax=axes)
