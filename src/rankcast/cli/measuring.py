"""The commands that measure a machine or a program."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from rankcast.cli import options
from rankcast.cli.printing import duration, percent, print_json, print_table, say, warn
from rankcast.errors import RankcastError
from rankcast.units import BANDWIDTH, SIZE, format_size

if TYPE_CHECKING:
    from rankcast.machine.model import CollectiveRule


def bench(
    output: options.Output,
    ranks: Annotated[int | None, Option("--ranks", "-n", help="By default, one for each core.")] = None,
    network: options.NetworkName = "native",
    launches: Annotated[int, Option(help="How often the job is started. Several show the noise between runs.")] = 3,
    largest: Annotated[str, Option(help="The largest message.")] = "16 MiB",
    launcher: options.Launcher = None,
    time_limit_s: options.TimeLimit = None,
) -> None:
    """Run the microbenchmarks, and keep every sample.

    Example: rankcast bench --network tcp -o measurements.csv
    """
    from rankcast.formats.tables import write_table
    from rankcast.measure.bench.run import run_benchmarks
    from rankcast.measure.launch import Job, available_cores
    from rankcast.measure.networks import Network

    try:
        largest_bytes = int(largest) if largest.isdecimal() else round(SIZE.parse(largest))
    except ValueError as error:
        raise RankcastError(f"--largest: {error}") from None
    options.check_output(output)
    job = Job(max(available_cores(), 2) if ranks is None else ranks, Network(network), launcher, time_limit_s)
    samples = run_benchmarks(job, launches, largest_bytes, output.parent)
    write_table(samples, output)
    say(f"wrote {len(samples):,} samples to {output}")


def fit(
    files: Annotated[
        list[Path],
        Argument(
            metavar="FILE...",
            help="From rankcast bench, OSU, IMB or nccl-tests. FILE@2x16 says that its job had 2 nodes of 16 ranks.",
        ),
    ],
    output: options.Output,
    ranks_per_node: Annotated[int | None, Option(help="Of the jobs whose files don't say.")] = None,
    ranks: Annotated[int | None, Option("--ranks", "-n", help="Of the jobs whose files don't say.")] = None,
    nodes: Annotated[int | None, Option(help="That each of those jobs spread its ranks over.")] = None,
    buffers: Annotated[Literal["host", "gpu"] | None, Option(help="Which to fit. By default the host's.")] = None,
    figure: Annotated[bool, Option(help="Draw the fit beside the machine file, as NAME-fit.png.")] = True,
    json: options.Json = False,
) -> None:
    """Fit a machine file to measurements.

    Example: rankcast fit measurements.csv -o machine.yaml

    Or: rankcast fit osu_latency.out@2x1 osu_allreduce.out@4x32 -o machine.yaml
    """
    from rankcast.fit.machine import fit_machine
    from rankcast.formats.benchmarks.layout import split_layout
    from rankcast.formats.measurements import load_measurements, name_files
    from rankcast.machine.storage import save_machine

    def tell(warning: str) -> None:
        warn([warning])

    options.check_output(output, *(split_layout(file)[0] for file in files))
    samples = load_measurements(
        *files, ranks_per_node=ranks_per_node, ranks=ranks, nodes=nodes, buffers=buffers, warn=tell
    )
    try:
        machine = fit_machine(samples, tell)
    except RankcastError as error:
        raise RankcastError(f"{name_files(files)}: {error}") from error
    save_machine(machine, output)
    if figure:
        from rankcast.fit.curves import fit_curves
        from rankcast.report.fit_figure import draw_fit

        draw_fit(fit_curves(samples, machine), output.stem, output.with_name(f"{output.stem}-fit.png"))
    if json:
        print_json(machine.model_dump())
        return
    print_table(
        ["level", "latency", "bandwidth", "eager up to", "then", "curve breaks at"],
        [
            (
                level,
                duration(link.latency),
                BANDWIDTH.format(link.bandwidth),
                format_size(link.eager_limit),
                link.large_messages,
                ", ".join(format_size(piece.start) for piece in link.ranges[1:]) or "-",
            )
            for level, link in machine.links.items()
        ],
    )
    if machine.collectives:
        print()
        print_table(
            ["collective", "steps × size, by block"],
            [(name, _choices(rules)) for name, rules in machine.collectives.items()],
        )
        print()
    if machine.calibration:
        print(
            f"90% of held-out ping-pong times lie within {percent(machine.calibration.message_error, '.0')} of the fit."
        )


def _choices(rules: Sequence["CollectiveRule"]) -> str:
    """The rules that a fit chose, without their factors."""

    def form(rule: "CollectiveRule") -> str:
        return f"{rule.fan_in} × {rule.fan_in_size}" if rule.fan_out == "none" else "default"

    return ", ".join(f"{name} from {format_size(next(own).start)}" for name, own in groupby(rules, form))


def trace(
    command: Annotated[list[str], Argument(metavar="-- COMMAND...", help="The program, without mpiexec.")],
    ranks: Annotated[int, Option("--ranks", "-n")],
    output: options.Output,
    network: options.NetworkName = "native",
    mpicc: Annotated[str | None, Option(help="The program's MPI, where a script hides it.")] = None,
    launcher: options.Launcher = None,
    time_limit_s: options.TimeLimit = None,
) -> None:
    """Run an unmodified MPI program, and record its trace.

    Example: rankcast trace -n 4 -o app.parquet -- ./app input.dat
    """
    from rankcast.measure.launch import Job
    from rankcast.measure.networks import Network
    from rankcast.measure.tracer.record import record_trace, trace_warnings
    from rankcast.trace.storage import save_trace

    options.check_output(output, *map(Path, command[:1]))
    recorded = record_trace(command, Job(ranks, Network(network), launcher, time_limit_s), mpicc, output.parent)
    save_trace(recorded, output)
    warn(trace_warnings(recorded))
    say(f"wrote {len(recorded):,} operations of {recorded.ranks:,} ranks to {output}")


def measure(
    config: Annotated[Path, Argument(help="A config file with a 'measure' section.")],
    folder: Annotated[Path, Option("--output", "-o", help="The results folder.")],
) -> None:
    """Benchmark networks and record programs on them, for a validation. What is already there is kept.

    Example: rankcast measure config/config.yaml -o results
    """
    from rankcast.studies.campaign import run_campaign
    from rankcast.studies.config import load_campaign

    run_campaign(load_campaign(config), folder, say)
