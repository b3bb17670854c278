"""One rank of a benchmark job. Rank 0 writes every sample to a JSON file."""

import json
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from mpi4py import MPI

from rankcast.measure.bench import suite
from rankcast.measure.bench.group import Group
from rankcast.measure.bench.topology import Topology, doubling_up_to, own_socket
from rankcast.measure.provenance import describe_system

world = MPI.COMM_WORLD


def main(output: Path, ranks: int, largest_bytes: int) -> None:
    if world.size != ranks:
        sys.exit(f"wrong world size: {ranks} ranks were asked for, but this job has {world.size}")
    node = world.Split_type(MPI.COMM_TYPE_SHARED).allreduce(world.rank, MPI.MIN)
    homes = world.allgather((node, own_socket()))
    topology = Topology.of(homes)
    rows: list[dict[str, Any]] = []

    def among(members: Sequence[int], level: str, buffer_bytes: int, measure: Callable[[Group], None]) -> None:
        is_member = world.rank in members
        comm = world.Split(0 if is_member else MPI.UNDEFINED, members.index(world.rank) if is_member else 0)
        if is_member:
            labels = {"level": level, "nodes": len({homes[rank][0] for rank in members})}
            measure(Group(MPI.Intracomm(comm), buffer_bytes, labels, rows))
        # The others sleep, since spinning would take memory traffic and clock speed from the members.
        request = world.Ibarrier()
        while not request.Test():
            time.sleep(1e-3)

    levels = topology.pairs()
    for level, pairs in levels.items():
        for count in doubling_up_to(len(pairs)):
            members = [rank for pair in pairs[:count] for rank in pair]
            among(members, level, largest_bytes, partial(suite.measure_pairs, largest_bytes=largest_bytes))
    block_bytes = min(largest_bytes, suite.LARGEST_COLLECTIVE_BYTES, 64 * suite.MIB // ranks)
    among(range(ranks), list(levels)[-1], ranks * block_bytes, partial(suite.measure_collectives, largest_bytes=block_bytes))
    socket = topology.nodes[0][0]
    for count in doubling_up_to(len(socket)):
        among(socket[:count], "intra_socket", 0, suite.measure_memory)
    among(socket, "intra_socket", 0, suite.measure_flops)

    if world.rank == 0:
        library = " ".join(MPI.Get_library_version().replace("\n", ",").split(",")[0].split())
        shape = {"ranks_per_node": len(topology.ranks_on(0)), "sockets_per_node": len(topology.nodes[0])}
        output.write_text(json.dumps({"rows": rows, "system": shape | {"mpi": library} | describe_system()}))


main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
