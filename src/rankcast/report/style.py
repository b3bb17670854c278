"""The look that all figures share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from rankcast.errors import RankcastError
from rankcast.files import PathLike, replacing
from rankcast.units import Dimension

PALETTE = sns.color_palette("colorblind")
GREY = "0.55"
MODEL_NAMES = {
    "rankcast": "rankcast",
    "latency_bandwidth": "latency + size / bandwidth",
    "free": "communication is free",
}


@contextmanager
def drawing(path: PathLike, width_in: float, height_in: float) -> Iterator[Figure]:
    """A figure that is saved when the block ends, in the format that the file's name gives."""
    # Names come from users, and a dollar sign must not start a formula.
    settings: dict[Any, Any] = {
        **sns.axes_style("whitegrid"),
        "font.size": 9,
        "grid.color": "0.92",
        "text.parse_math": False,
    }
    with matplotlib.rc_context(settings), replacing(path) as partial:
        if partial.suffix.lower() not in (".png", ".pdf", ".svg"):
            raise RankcastError(f"{path}: a figure's name must end in .png, .pdf or .svg")
        figure = Figure(figsize=(width_in, height_in), layout="constrained")
        yield figure
        figure.savefig(partial, dpi=130)


def label_ticks(axis: Any, dimension: Dimension) -> None:
    axis.set_major_formatter(FuncFormatter(lambda value, _: dimension.format(value, 3)))
    axis.set_minor_formatter(FuncFormatter(lambda *_: ""))
