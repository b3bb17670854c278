"""nccl-tests. A rank is a GPU, and the times are the out-of-place ones."""

import re
from collections.abc import Iterator

from rankcast.formats.benchmarks.table import MICROSECOND, Skipped, Table, Warn, is_number, sections

START = r"# nThread \d+ nGpus"

_BENCHMARKS = {
    "allreduce": "allreduce",
    "allgather": "allgather",
    "reducescatter": "reduce_scatter",
    "alltoall": "alltoall",
    "broadcast": "bcast",
    "reduce": "reduce",
    "gather": "gather",
    "scatter": "scatter",
    "sendrecv": "exchange",
}
_PRINT_TOTALS = ("allgather", "reducescatter", "alltoall", "gather", "scatter")
_ELEMENT_BYTES = {"half": 2, "bfloat16": 2, "float": 4, "double": 8, "f8e4m3": 1, "f8e5m2": 1} | {
    f"{sign}int{bits}": bits // 8 for sign in ("", "u") for bits in (8, 32, 64)
}
_DEVICE = r"# +Rank +(\d+) (?:Group +(\d+) )?Pid +\d+ on +(\S+) device"
_ROW = r"(?m)^ *(\d{1,15}) +(\d{1,15}) +([a-z]\w+)(?: +([a-z]+))?(?: +(-?\d+))??((?: +\S+){8})(?: +\d{4}-.*)?[ \t]*$"

Row = tuple[str, ...]
"""Size, count, type, reduction, root, and the results."""


def read(text: str, file_name: str, warn: Warn) -> Iterator[Table]:
    for before, run in zip(re.split(START, text), sections(text, START), strict=False):
        try:
            yield _table(run, before, file_name, warn)
        except Skipped as reason:
            warn(f"skipped a run of nccl-tests: {reason}")


def _table(text: str, before: str, file_name: str, warn: Warn) -> Table:
    devices = re.findall(_DEVICE, text)
    if any(int(group or 0) for _, group, _ in devices):
        raise Skipped("its GPUs were split into groups")
    if re.search(r"# +size .*cputime", text):
        raise Skipped("it reports the host's time, not the GPU's")
    rows = [row for row in re.findall(_ROW, text) if all(map(is_number, row[5].split()[:3]))]
    is_broken = len(rows) < len(re.findall(r"(?m)^ *\d+ +\d+ +[a-z]", text))
    if not (rows := [row for row in rows if int(row[1])]):
        raise Skipped("it stopped before its first row")
    if not devices or [int(rank) for rank, _, _ in devices] != list(range(len(devices))):
        raise Skipped("its list of devices does not give each rank once")

    name = _name(rows[-1], len(devices), before, file_name)
    title = f"nccl-tests {name}"
    if name == "sendrecv" and len(devices) != 2:
        raise Skipped("a ring of more than two ranks measures no single link")
    if is_broken:
        warn(f"skipped rows of {title} that are cut short or broken by other output")
    if re.search(r"Out of bounds values *: *\d+ FAILED", text):
        warn(f"{title} reports wrong results; its times are read all the same")
    if "Avg bus bandwidth" not in text:
        warn(f"the run was cut short in {title}; the rows up to there are read")
    if len(alike := [row for row in rows if row[2:5] == rows[0][2:5]]) < len(rows):
        warn(f"skipped all but the first datatype, reduction and root of {title}")
    times_s = {int(row[0]): float(row[5].split()[0]) * MICROSECOND for row in alike}
    hosts = [host for _, _, host in devices]
    return Table(title, _BENCHMARKS[name], times_s, range(len(hosts)), len(hosts), hosts, "gpu", name in _PRINT_TOTALS)


def _name(largest: Row, ranks: int, before: str, file_name: str) -> str:
    """Only recent versions print the test's name. Otherwise the columns, the echoed command or the file's name tell."""
    if stated := re.findall(r"Collective test starting: (\w+?)_perf", before)[-1:]:
        if (name := str(stated[0]).replace("_", "")) not in _BENCHMARKS:
            raise Skipped(f"rankcast has no use for {stated[0]}_perf")
        return name
    possible = _possible_names(largest, ranks)
    echoed = {name.replace("_", "") for name in re.findall(r"(\w+?)_perf\b", before)}
    longest_first = "|".join(sorted([*_BENCHMARKS, "hypercube"], key=len, reverse=True))
    in_file_name = set(re.findall(longest_first, re.sub(r"[-_]", "", file_name.lower())))
    for names in (possible, possible & echoed, possible & in_file_name):
        if len(names) == 1 and names <= _BENCHMARKS.keys():
            return next(iter(names))
    raise Skipped(f"it does not say whether it is {' or '.join(sorted(possible))}; put that in the file's name")


def _possible_names(row: Row, ranks: int) -> set[str]:
    size, count, datatype, reduction, root, results = row
    if datatype not in _ELEMENT_BYTES:
        raise Skipped(f"rankcast does not know the datatype {datatype}")
    is_total = int(size) > int(count) * _ELEMENT_BYTES[datatype]
    reduces, has_root = reduction not in ("", "none"), root not in ("", "-1")
    if has_root:
        return {"reduce"} if reduces else {"gather", "scatter"} if is_total else {"broadcast"}
    if is_total:
        return {"reducescatter"} if reduces else {"allgather", "alltoall", "hypercube"}
    # An allreduce's bus bandwidth is 2 (n - 1) / n times its algorithm's; a ring's is the same.
    algorithm, bus = map(float, results.split()[1:3])
    return {"allreduce"} if ranks > 2 and bus > 1.2 * algorithm else {"allreduce", "sendrecv"}
