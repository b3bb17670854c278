"""One rank of a benchmark job. Rank 0 writes every sample to a JSON file."""

import json
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from mpi4py import MPI

from rankcast.measure.bench import suite
from rankcast.measure.bench.group import PASSES, Group
from rankcast.measure.bench.topology import Topology, doubling_up_to, own_socket
from rankcast.measure.provenance import describe_system
from rankcast.turns import wait_for_turn

world = MPI.COMM_WORLD


def main(output: Path, ranks: int, largest_bytes: int, network: str) -> None:
    if world.size != ranks:
        sys.exit(f"wrong world size: {ranks} ranks were asked for, but this job has {world.size}")
    node = world.Split_type(MPI.COMM_TYPE_SHARED).allreduce(world.rank, MPI.MIN)
    # Over TCP each rank stands for a node, whether or not the MPI thinks so.
    homes = world.allgather((node if network == "native" else world.rank, own_socket()))
    topology = Topology.of(homes)

    groups: list[Group | None] = []
    for members, level, buffer_bytes, plan in _plans(topology, largest_bytes):
        is_member = world.rank in members
        comm = world.Split(0 if is_member else MPI.UNDEFINED, members.index(world.rank) if is_member else 0)
        labels = {"level": level, "nodes": len({homes[rank][0] for rank in members})}
        groups.append(group := Group(MPI.Intracomm(comm), buffer_bytes, labels) if is_member else None)
        if group:
            plan(group)
        _sleep_until_all_arrive()
    for step in range(PASSES * len(groups)):
        wait_for_turn(step / (PASSES * len(groups)))
        if group := groups[step % len(groups)]:
            group.run_pass(step // len(groups))
        _sleep_until_all_arrive()

    rows = world.reduce([row for group in groups if group for row in group.rows()])
    if world.rank == 0:
        library = " ".join(MPI.Get_library_version().replace("\n", ",").split(",")[0].replace("Version:", "").split())
        shape = {"ranks_per_node": len(topology.ranks_on(0)), "sockets_per_node": len(topology.nodes[0])}
        output.write_text(json.dumps({"rows": rows, "system": shape | {"mpi": library} | describe_system()}))


def _plans(topology: Topology, largest_bytes: int) -> Iterator[tuple[Sequence[int], str, int, Callable[[Group], None]]]:
    """For each group: its members, its level, the size of its buffers, and what it measures."""
    levels = topology.pairs()
    for level, pairs in levels.items():
        for count in doubling_up_to(len(pairs)):
            members = [rank for pair in pairs[:count] for rank in pair]
            yield members, level, largest_bytes, partial(suite.plan_pairs, largest_bytes=largest_bytes)
    block_bytes = min(largest_bytes, suite.LARGEST_PROBED_BYTES, 64 * suite.MIB // world.size)
    plan = partial(suite.plan_collectives, largest_bytes=block_bytes)
    yield range(world.size), list(levels)[-1], world.size * block_bytes, plan
    socket = topology.nodes[0][0]
    for count in doubling_up_to(len(socket)):
        yield socket[:count], "intra_socket", 0, suite.plan_memory
    yield socket, "intra_socket", 0, suite.plan_flops


def _sleep_until_all_arrive() -> None:
    """Spinning would take memory traffic and clock speed from the ranks that measure."""
    request = world.Ibarrier()
    while not request.Test():
        time.sleep(1e-3)


main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]), sys.argv[4])
