"""One rank of a job that runs several mini-apps in turn, each as a region, a slice of its iterations at a time."""

import json
import sys

from rankcast.apps.running import Run
from rankcast.marks import region
from rankcast.turns import wait_for_turn


def rotate(programs: dict[str, tuple[str, str | None, int]], slices: int) -> None:
    """`programs` gives each name its app, its block and its number of iterations."""
    runs = {name: Run(app, block) for name, (app, block, _) in programs.items()}
    turns = [(part, name) for part in range(slices) for name in programs]
    for turn, (part, name) in enumerate(turns):
        wait_for_turn(turn / len(turns))
        iterations = programs[name][2]
        with region(name):
            runs[name].iterate(iterations * (part + 1) // slices - iterations * part // slices)
    wait_for_turn(1)
    for run in runs.values():
        run.check()


if __name__ == "__main__":
    rotate(json.loads(sys.argv[1]), int(sys.argv[2]))
