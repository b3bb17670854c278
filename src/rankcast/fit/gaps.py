"""What a set of measurements leaves open in the machine that was fitted to it."""

from collections.abc import Iterator

import pandas as pd

from rankcast.fit.samples import has_own
from rankcast.fit.sharing import LARGE_BYTES, PAIR_TESTS
from rankcast.formats.benchmarks.table import VECTOR_FORMS
from rankcast.machine.model import Machine
from rankcast.units import format_size


def gaps(samples: pd.DataFrame, machine: Machine) -> Iterator[str]:
    is_pair_test = samples.benchmark.isin(PAIR_TESTS)
    has_no_link = samples.level.map(machine.level_for).isna()
    is_unused = has_no_link | (is_pair_test & ~samples.level.isin(list(machine.links)))
    for level, own in samples[is_unused].groupby("level"):
        yield f"left out {', '.join(own.benchmark.unique())} at {level}, where no ping-pong of one pair gives a link"
    if len(forms := samples.benchmark[~is_unused & samples.benchmark.isin(VECTOR_FORMS)].unique()):
        yield f"left out {', '.join(forms)}: the machine gives them the times of their plain forms"
    if has_own(samples):
        return  # rankcast's own benchmarks measure all that their job can show.

    if "inter_node" not in machine.links:
        yield "no ping-pong crossed nodes, so the machine has one node only; add one of two ranks on two nodes"
    elif len(machine.links) == 1 and machine.ranks_per_node > 1:
        yield "no ping-pong stayed within a node, so messages there take the network's times"
    for level, link in machine.links.items():
        own = samples[is_pair_test & (samples.level == level)]
        if (largest_bytes := own.size_bytes[own.benchmark == "pingpong"].max()) < LARGE_BYTES:
            yield f"the {level} ping-pong ends at {format_size(int(largest_bytes))}, too small to show the bandwidth"
        if link.sharing is None:
            yield f"no test of several pairs at {level}, so messages there don't slow each other"
        elif own.ranks.max() == 2 and machine.ranks_per_node > 1:
            yield f"no test of several pairs at {level}, so all of a node's ranks share the rate of one pair"
    yield "not measured, and left at their defaults: eager limit, overheads, flop rate and noise of work"
