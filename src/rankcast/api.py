"""What `import rankcast` offers."""

from rankcast.apps.catalogue import skeleton
from rankcast.errors import DeadlockError, MatchError, RankcastError
from rankcast.fit.machine import fit_machine
from rankcast.formats.measurements import load_measurements
from rankcast.formats.traces import load_trace
from rankcast.machine.model import Machine
from rankcast.machine.storage import load_machine, save_machine, with_settings
from rankcast.measure.bench.run import run_benchmarks
from rankcast.measure.launch import Job
from rankcast.measure.networks import Network
from rankcast.measure.tracer.record import record_trace
from rankcast.replay.prediction import Prediction, predict
from rankcast.studies.sweep import sweep, sweep_ranks
from rankcast.trace.storage import save_trace
from rankcast.trace.table import Trace
from rankcast.trace.window import select
from rankcast.validate.cases import Case, load_cases
from rankcast.validate.compare import compare_cases
from rankcast.validate.summary import summarise

__all__ = [
    "Case",
    "DeadlockError",
    "Job",
    "Machine",
    "MatchError",
    "Network",
    "Prediction",
    "RankcastError",
    "Trace",
    "compare_cases",
    "fit_machine",
    "load_cases",
    "load_machine",
    "load_measurements",
    "load_trace",
    "predict",
    "record_trace",
    "run_benchmarks",
    "save_machine",
    "save_trace",
    "select",
    "skeleton",
    "summarise",
    "sweep",
    "sweep_ranks",
    "with_settings",
]
