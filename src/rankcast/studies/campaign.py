"""Measure everything that a validation needs, in rounds, so that what is compared met the same machine.

Each measurement is kept under a name made from its settings. None is ever repeated, overwritten or removed.
"""

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from rankcast.apps.catalogue import find_app
from rankcast.errors import RankcastError
from rankcast.formats.measurements import load_measurements
from rankcast.formats.tables import write_table
from rankcast.measure.bench.run import run_benchmarks
from rankcast.measure.launch import Job
from rankcast.measure.networks import Network
from rankcast.measure.tracer.record import record_trace
from rankcast.studies.config import Campaign
from rankcast.trace.storage import save_trace


@dataclass(frozen=True)
class Store:
    folder: Path
    campaign: Campaign

    def benchmarks(self, network: str) -> list[Path]:
        folder = self._folder("benchmarks", self.campaign.largest_message)
        return [folder / f"{network}-{index}.csv" for index in range(self.campaign.rounds)]

    def traces(self, program: str) -> list[Path]:
        return self.runs(program, self.campaign.traced_on, "trace")

    def runs(self, program: str, network: str, purpose: str = "run") -> list[Path]:
        what = self.campaign.programs[program]
        folder = self._folder(program, what.command or (what.app, what.block, what.iterations))
        return [folder / f"{purpose}-{network}-{index}.parquet" for index in range(self.campaign.rounds)]

    def _folder(self, name: str, settings: object) -> Path:
        key = repr((settings, self.campaign.ranks, self.campaign.launcher))
        return self.folder / f"{name}-{hashlib.sha256(key.encode()).hexdigest()[:8]}"


def run_campaign(campaign: Campaign, folder: Path, report: Callable[[str], None]) -> None:
    """Fill `folder`/measured, then write the files that the later stages read beside it."""
    for program in campaign.programs.values():
        if program.app:
            find_app(program.app, program.block)
    store = Store(folder / "measured", campaign)
    obstacles = {network: _obstacle(store, network) for network in campaign.networks}
    networks = [network for network, obstacle in obstacles.items() if not obstacle]
    if not networks:
        raise RankcastError(f"no network can be measured: {obstacles[campaign.networks[0]]}")

    missing = {path: measure for path, measure in _plan(store, networks) if not path.exists()}
    for count, (path, measure) in enumerate(missing.items(), start=1):
        report(f"[{count}/{len(missing)}] {path}")
        path.parent.mkdir(parents=True, exist_ok=True)
        measure(path)

    for network in networks:
        write_table(load_measurements(*store.benchmarks(network)), folder / "benchmarks" / f"{network}.csv")
    write_table(_cases(store, networks, folder), folder / "cases.csv")
    write_table(pd.DataFrame({"network": obstacles.keys(), "skipped_because": obstacles.values()}), folder / "networks.csv")


def _obstacle(store: Store, network: str) -> str | None:
    """Saved measurements serve even where they could not be made."""
    paths = [*store.benchmarks(network), *(path for name in store.campaign.programs for path in store.runs(name, network))]
    return None if all(path.exists() for path in paths) else Network(network).obstacle()


def _plan(store: Store, networks: list[str]) -> list[tuple[Path, Callable[[Path], None]]]:
    campaign = store.campaign

    def job(network: str) -> Job:
        return Job(campaign.ranks, Network(network), campaign.launcher, campaign.time_limit_s)

    def benchmark(network: str, path: Path) -> None:
        write_table(run_benchmarks(job(network), 1, campaign.largest_message, path.parent), path)

    def record(program: str, network: str, path: Path) -> None:
        save_trace(record_trace(campaign.programs[program].words(), job(network), scratch=path.parent), path)

    steps: list[tuple[list[Path], Callable[[Path], None]]] = []
    steps += [(store.benchmarks(network), partial(benchmark, network)) for network in networks]
    for program in campaign.programs:
        own = [(store.runs(program, network), partial(record, program, network)) for network in networks]
        # The trace goes in the middle, as near in time as it can be to each run.
        own.insert((len(own) + 1) // 2, (store.traces(program), partial(record, program, campaign.traced_on)))
        steps += own
    return [(paths[index], measure) for index in range(campaign.rounds) for paths, measure in steps]


def _cases(store: Store, networks: list[str], folder: Path) -> pd.DataFrame:
    def listed(paths: list[Path]) -> str:
        return ";".join(os.path.relpath(path, folder) for path in paths)

    return pd.DataFrame(
        {
            "case": name,
            "trace": listed(store.traces(name)),
            "machine": f"machines/{network}.yaml",
            "runs": listed(store.runs(name, network)),
            "region": program.region,
            "iterations": "0:" if program.app else None,
        }
        for name, program in store.campaign.programs.items()
        for network in networks
    )
