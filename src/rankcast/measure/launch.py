"""Start an MPI job with its ranks pinned, and leave none of them running."""

import contextlib
import os
import shlex
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from rankcast.errors import RankcastError
from rankcast.measure.installation import Installation
from rankcast.measure.networks import Network

RUN_MODULE = (sys.executable, "-m", "mpi4py", "-rc", "threads=False", "-m")
"""mpi4py's runner aborts the job when one rank fails. Without threads MPI takes no locks, as in a plain C program."""

# Ranks that spin while they wait would starve those that share their cores.
_YIELD_WHILE_WAITING = {
    "MPIR_CVAR_CH4_PROGRESS_THROTTLE": "1",
    "MPIR_CVAR_CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT": "1",
    "OMPI_MCA_mpi_yield_when_idle": "1",
}
_DEFAULTS = {
    "OMP_NUM_THREADS": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    # Inside a rate limit's namespace, every user is root.
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
}


def available_cores() -> int:
    """Physical cores that this process may use."""
    folders = (Path(f"/sys/devices/system/cpu/cpu{cpu}/topology") for cpu in os.sched_getaffinity(0))
    return len({(folder / "thread_siblings_list").read_text() if folder.exists() else folder for folder in folders})


@dataclass(frozen=True)
class Job:
    ranks: int
    network: Network = field(default_factory=Network)
    launcher: str | None = None
    """A command such as "srun -n {ranks}", in place of the MPI's own mpiexec."""
    time_limit_s: float | None = None
    environment: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.ranks < 1:
            raise RankcastError(f"a job needs at least 1 rank, not {self.ranks}")

    @property
    def is_oversubscribed(self) -> bool:
        return self.launcher is None and self.ranks > len(os.sched_getaffinity(0))

    def run(self, command: Sequence[str], installation: Installation) -> int:
        """Returns the launcher's exit status."""
        if obstacle := self.network.obstacle():
            raise RankcastError(f"{self.network.name}: {obstacle}")
        defaults = _DEFAULTS | (_YIELD_WHILE_WAITING if self.is_oversubscribed else {})
        words = self.network.enclose([*self._launcher_words(installation), *command])
        environment = defaults | dict(os.environ) | self.network.environment | self.environment
        try:
            process = subprocess.Popen(words, env=environment)
        except OSError as error:
            raise RankcastError(f"cannot start {words[0]}: {error.strerror}") from error
        try:
            return process.wait(self.time_limit_s)
        except subprocess.TimeoutExpired:
            raise RankcastError(f"the job was stopped at its time limit of {self.time_limit_s:g} s") from None
        finally:
            if process.poll() is None:
                _kill_tree(process.pid)

    def _launcher_words(self, installation: Installation) -> list[str]:
        if self.launcher is not None:
            return shlex.split(self.launcher.replace("{ranks}", str(self.ranks)))
        unit = "core" if self.ranks <= available_cores() else "hwthread"
        binding = ["--bind-to", "none"] if self.is_oversubscribed else ["--bind-to", unit, "--map-by", unit]
        return [str(installation.mpiexec), "-n", str(self.ranks), *binding]


def _kill_tree(pid: int) -> None:
    # Launchers give their ranks process groups of their own, so one signal to a group would miss them.
    launcher = psutil.Process(pid)
    processes = [launcher, *launcher.children(recursive=True)]
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
    psutil.wait_procs(processes, timeout=5)
