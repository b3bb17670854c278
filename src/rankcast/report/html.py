"""The workflow's results as one self-contained page."""

import base64
from collections.abc import Sequence
from pathlib import Path

import jinja2
import pandas as pd

from rankcast.errors import RankcastError
from rankcast.files import PathLike, read_text, write_text
from rankcast.formats.tables import read_results
from rankcast.machine.storage import load_machine
from rankcast.report.style import MODEL_NAMES
from rankcast.units import BANDWIDTH, TIME, format_size
from rankcast.validate.compare import MODEL
from rankcast.validate.summary import noise_floor, scored_cases, summarise

HEAVY_SHARE = 0.3


def write_report(folder: PathLike, sweeps: Sequence[PathLike], path: PathLike) -> None:
    """`folder` is the workflow's results folder, and `sweeps` are the tables of its scaling figure."""
    folder = Path(folder)
    results, networks = read_results(folder / "validation.csv"), read_results(folder / "networks.csv")
    scaling = pd.concat(map(read_results, sweeps))
    scored = scored_cases(results[results.model == MODEL])
    machine_paths = {
        name: folder / "machines" / f"{name}.yaml" for name in networks.network[networks.skipped_because.isna()]
    }

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("rankcast.report"), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {
        "percent": _percent,
        "time": lambda time_s: TIME.format(time_s, 3).replace("us", "µs").replace(" ", "\N{NO-BREAK SPACE}"),
        "size": lambda size_bytes: format_size(size_bytes).replace(" ", "\N{NO-BREAK SPACE}"),
        "bandwidth": lambda rate: BANDWIDTH.format(rate, 3),
        "figure": lambda name: _embedded(folder / "figures" / f"{name}.png"),
    }
    page = environment.get_template("report.html.j2").render(
        models=summarise(results).set_index("model").to_dict("index"),
        model_names=MODEL_NAMES,
        scored=scored,
        heavy_share=HEAVY_SHARE,
        heavy_cases=int((scored.mpi_share > HEAVY_SHARE).sum()),
        worst=scored.loc[scored.error.abs().idxmax()],
        noise_floor=noise_floor(results),
        cases=results[results.model == MODEL].sort_values("machine", kind="stable").to_dict("records"),
        errors=results.set_index(["case", "machine", "model"]).error.to_dict(),
        skipped=networks.dropna().to_dict("records"),
        machines={name: (load_machine(path), read_text(path)) for name, path in machine_paths.items()},
        largest=scaling[scaling.ranks == scaling.ranks.max()].to_dict("records"),
    )
    write_text(path, page)


def _percent(share: float, spec: str = ".1") -> str:
    return "–" if pd.isna(share) else f"{share:{spec}%}".replace("-", "−")


def _embedded(path: Path) -> str:
    try:
        return "data:image/png;base64," + base64.b64encode(path.read_bytes()).decode()
    except OSError as error:
        raise RankcastError(f"{path}: {error.strerror}") from error
