"""Run a program under the tracer."""

import os
import shlex
import tempfile
from collections.abc import Sequence
from pathlib import Path

from rankcast.errors import RankcastError
from rankcast.files import PathLike
from rankcast.measure.installation import installation_for
from rankcast.measure.launch import Job
from rankcast.measure.provenance import describe_system
from rankcast.measure.tracer.build import tracer_library
from rankcast.measure.tracer.logs import read_logs
from rankcast.measure.tracer.translate import translate
from rankcast.trace.table import Trace


def record_trace(command: Sequence[str], job: Job, mpicc: str | None = None, scratch: PathLike = ".") -> Trace:
    """Trace `command` from the end of MPI_Init to MPI_Finalize. Every node must see the folder `scratch`."""
    installation = installation_for(command, mpicc)
    library = tracer_library(installation)
    with tempfile.TemporaryDirectory(prefix=".rankcast-", dir=Path(scratch).absolute()) as folder:
        settings = _preloading(library) | {"RANKCAST_TRACE_FOLDER": folder}
        # Only the ranks get the tracer, not the launcher.
        status = job.run(["env", *(f"{key}={value}" for key, value in settings.items()), *command], installation)
        provenance = describe_system() | {
            "origin": "measured",
            "command": shlex.join(command),
            "network": job.network.name,
            "mpi": (installation.library or installation.mpicc).name,
            "oversubscribed": job.is_oversubscribed,
        }
        trace = translate(read_logs(Path(folder), job.ranks, status), provenance=provenance, source=command[0])
    if not trace.call.any() and not trace.unmodelled:
        raise RankcastError("the trace is empty: the program made no MPI call between MPI_Init and MPI_Finalize")
    return trace


def _preloading(library: Path) -> dict[str, str]:
    # LD_PRELOAD cannot hold a path with a space, so the folder goes on the search path.
    additions = {"LD_PRELOAD": library.name, "LD_LIBRARY_PATH": str(library.parent)}
    return {key: ":".join(filter(None, (value, os.environ.get(key)))) for key, value in additions.items()}


def trace_warnings(trace: Trace) -> list[str]:
    warnings = []
    if trace.unmodelled:
        warnings.append(f"rankcast cannot model {', '.join(trace.unmodelled)}, so it will not replay this trace")
    if file_calls := [name for name in trace.call_names if name.startswith("MPI_File_")]:
        warnings.append(f"MPI-IO is not modelled, so a replay keeps the recorded time of {', '.join(file_calls)}")
    if trace.provenance.get("oversubscribed"):
        warnings.append("there were more ranks than cores, so the recorded work times are too long")
    return warnings
