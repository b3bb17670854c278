"""Measure everything that a validation needs. Within a round the jobs take turns, so all meet the same noise.

Each measurement is kept under a name made from its settings. None is ever repeated, overwritten or removed.
"""

import hashlib
import json
import os
import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from rankcast.apps.catalogue import find_app
from rankcast.errors import RankcastError
from rankcast.formats.measurements import load_measurements
from rankcast.formats.tables import write_table
from rankcast.measure.bench.run import run_benchmarks
from rankcast.measure.launch import RUN_MODULE, Job
from rankcast.measure.networks import Network
from rankcast.measure.tracer.record import record_trace
from rankcast.studies.config import Campaign
from rankcast.trace.storage import save_trace
from rankcast.turns import take_turns

_ROTATION = (*RUN_MODULE, "rankcast.apps.rotation")


@dataclass(frozen=True)
class Series:
    """One measurement in each round."""

    paths: tuple[Path, ...]
    network: str
    command: tuple[str, ...] = ()
    """What is traced. Without it, the microbenchmarks run."""


@dataclass(frozen=True)
class Plan:
    campaign: Campaign
    folder: Path

    def benchmarks(self, network: str) -> Series:
        return Series(self._paths("benchmarks", self.campaign.largest_message, f"{network}-{{}}.csv"), network)

    def traces(self, program: str) -> Series:
        return self._recordings(program, self.campaign.traced_on, "trace")

    def runs(self, program: str, network: str) -> Series:
        return self._recordings(program, network, "run")

    def on(self, networks: list[str]) -> Iterator[Series]:
        yield from map(self.benchmarks, networks)
        for program in self.campaign.programs:
            runs = [self.runs(program, network) for network in networks]
            # The trace goes in the middle, as near in time as it can be to each run.
            middle = (len(runs) + 1) // 2
            yield from (*runs[:middle], self.traces(program), *runs[middle:])

    def _recordings(self, program: str, network: str, purpose: str) -> Series:
        file_name = f"{purpose}-{network}-{{}}.parquet"
        if command := self.campaign.programs[program].command:
            return Series(self._paths(program, command, file_name), network, tuple(shlex.split(command)))
        # The mini-apps share one job, since starting Python takes longer than running them.
        apps = {name: (own.app, own.block, own.iterations) for name, own in self.campaign.programs.items() if own.app}
        arguments = (json.dumps(apps, sort_keys=True), str(self.campaign.slices))
        return Series(self._paths("apps", arguments, file_name), network, (*_ROTATION, *arguments))

    def _paths(self, name: str, settings: object, file_name: str) -> tuple[Path, ...]:
        key = repr((settings, self.campaign.ranks, self.campaign.launcher))
        folder = self.folder / "measured" / f"{name}-{hashlib.sha256(key.encode()).hexdigest()[:8]}"
        return tuple(folder / file_name.format(index) for index in range(self.campaign.rounds))


def run_campaign(campaign: Campaign, folder: Path, report: Callable[[str], None]) -> None:
    """Fill `folder`/measured, then write the files that the later stages read beside it."""
    for program in campaign.programs.values():
        if program.app:
            find_app(program.app, program.block)
    plan = Plan(campaign, folder)
    obstacles = {network: _obstacle(plan, network) for network in campaign.networks}
    networks = [network for network, obstacle in obstacles.items() if not obstacle]
    if not networks:
        raise RankcastError(f"no network can be measured: {obstacles[campaign.networks[0]]}")

    for index in range(campaign.rounds):
        missing = {series.paths[index]: series for series in plan.on(networks) if not series.paths[index].exists()}
        if missing:
            report(f"round {index + 1} of {campaign.rounds}: {len(missing)} jobs")
            take_turns([partial(_measure, campaign, series, path) for path, series in missing.items()], campaign.ranks)

    for network in networks:
        write_table(load_measurements(*plan.benchmarks(network).paths), folder / "benchmarks" / f"{network}.csv")
    write_table(_cases(plan, networks), folder / "cases.csv")
    write_table(
        pd.DataFrame({"network": obstacles.keys(), "skipped_because": obstacles.values()}), folder / "networks.csv"
    )


def _obstacle(plan: Plan, network: str) -> str | None:
    """Saved measurements serve even where they could not be made."""
    is_saved = all(path.exists() for series in plan.on([network]) for path in series.paths)
    return None if is_saved else Network(network).obstacle()


def _measure(campaign: Campaign, series: Series, path: Path, turns: dict[str, str]) -> None:
    # Another launcher's ranks may run on other nodes, where they could not ask for their turn.
    environment = {} if campaign.launcher else turns
    job = Job(campaign.ranks, Network(series.network), campaign.launcher, campaign.time_limit_s, environment)
    path.parent.mkdir(parents=True, exist_ok=True)
    if series.command:
        save_trace(record_trace(series.command, job, scratch=path.parent), path)
    else:
        write_table(run_benchmarks(job, 1, campaign.largest_message, path.parent), path)


def _cases(plan: Plan, networks: list[str]) -> pd.DataFrame:
    def listed(series: Series) -> str:
        return ";".join(os.path.relpath(path, plan.folder) for path in series.paths)

    return pd.DataFrame(
        {
            "case": name,
            "trace": listed(plan.traces(name)),
            "machine": f"machines/{network}.yaml",
            "runs": listed(plan.runs(name, network)),
            "region": name if program.app else program.region,
            "iterations": "0:" if program.app else None,
        }
        for name, program in plan.campaign.programs.items()
        for network in networks
    )
