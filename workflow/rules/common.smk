import csv
import hashlib
import json
import shlex
import sys

import rankcast

RANKCAST = shlex.join([sys.executable, "-m", "rankcast"])
PACKAGE = Path(rankcast.__file__).parent
ENGINE = ("calls.py", "formats", "machine", "replay", "trace")
SCALING_TABLES = expand("results/scaling/{app}.csv", app=settings.scaling.apps)


def code_version(*parts):
    """As a parameter, this repeats a rule when one of these parts of the package is edited."""
    digest = hashlib.sha256()
    for part in parts:
        for path in sorted([PACKAGE / part, *(PACKAGE / part).rglob("*")]):
            if path.suffix in (".py", ".j2"):
                digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


def measured_cases():
    with open(checkpoints.measure.get().output.cases, newline="") as file:
        return list(csv.DictReader(file))


def measured_networks():
    """Those of the config that this system could make."""
    return list(dict.fromkeys(Path(case["machine"]).stem for case in measured_cases()))


def benchmarks_of(wildcards):
    return f"{checkpoints.measure.get().output.benchmarks}/{wildcards.network}.csv"


def fitted_machines(wildcards):
    return expand("results/machines/{network}.yaml", network=measured_networks())


def fit_figures(wildcards):
    return expand("results/figures/fit-{network}.png", network=measured_networks())


def scaling_machines(wildcards):
    """Only a machine with a link between nodes can hold more ranks than were measured."""
    fitted = [f"results/machines/{network}.yaml" for network in measured_networks() if network != "native"]
    return fitted + [str(CONFIG_FOLDER / path) for path in settings.scaling.machines]


def example_case():
    """The timeline's program on the last network."""
    return [case for case in measured_cases() if case["case"] == settings.timeline][-1]


def example_files(wildcards):
    return {key: "results/" + example_case()[key].split(";")[0] for key in ("trace", "machine", "runs")}


def example_window(wildcards):
    case = example_case()
    region = ["--region", case["region"]] if case["region"] else []
    return shlex.join(region + (["--iterations", "4:10"] if case["iterations"] else []))


def example_timelines(wildcards):
    network = Path(example_case()["machine"]).stem
    names = (f"traced-on-{settings.measure.traced_on}", f"predicted-for-{network}", f"run-on-{network}")
    return [f"results/timelines/{settings.timeline}-{name}.parquet" for name in names]
