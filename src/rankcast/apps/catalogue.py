"""The mini-apps by name."""

import re

from rankcast.apps.base import App
from rankcast.apps.cg import ConjugateGradient
from rankcast.apps.grid import Shape
from rankcast.apps.jacobi import Jacobi2D, OverlappingJacobi2D
from rankcast.apps.sketch import Sketch
from rankcast.apps.wavefront import Wavefront
from rankcast.errors import RankcastError
from rankcast.trace.table import Trace

APPS: dict[str, type[App]] = {
    "jacobi2d": Jacobi2D,
    "jacobi2d-overlap": OverlappingJacobi2D,
    "cg": ConjugateGradient,
    "wavefront": Wavefront,
}


def find_app(name: str, block: str | None) -> tuple[type[App], Shape]:
    """The app, and the cells of each rank from text such as "256x256"."""
    if name.lower() not in APPS:
        raise RankcastError(f"no app '{name}'; choose from {', '.join(APPS)}")
    app = APPS[name.lower()]
    if block is None:
        return app, app.default_block
    sides = re.split(r"\s*[xX×]\s*", block.strip())
    if len(sides) != len(app.default_block) or not all(side.isdecimal() and 2 <= int(side) <= 10**5 for side in sides):
        example = "x".join(map(str, app.default_block))
        raise RankcastError(f"'{block}' is not a block for {name}, such as {example}, with sides of 2 to 100,000")
    return app, tuple(map(int, sides))


def skeleton(app: str, ranks: int, iterations: int, block: str | None = None) -> Trace:
    """A generated trace of a mini-app, with its work in flops and bytes."""
    if iterations < 1:
        raise RankcastError(f"a skeleton needs at least 1 iteration, not {iterations}")
    app_type, cells = find_app(app, block)
    sketch = Sketch(ranks)
    app_type.sketch(sketch, cells)
    provenance = {"origin": "generated", "app": app, "block": "x".join(map(str, cells))}
    return sketch.repeat(iterations, provenance=provenance, source=f"the {app} skeleton")
