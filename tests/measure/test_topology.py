from rankcast.measure.bench.topology import Topology, doubling_up_to


def test_pairs_at_each_level():
    # Ranks are dealt to two nodes in turn, and fill two sockets of four cores on each.
    topology = Topology.of([(rank % 2, rank // 8) for rank in range(16)])
    assert topology.pairs() == {
        "intra_socket": [(0, 2), (4, 6)],
        "inter_socket": [(0, 8), (2, 10), (4, 12), (6, 14)],
        "inter_node": [(rank, rank + 1) for rank in range(0, 16, 2)],
    }
    assert list(Topology.of([(0, 0), (1, 0)]).pairs()) == ["inter_node"]


def test_counts_include_the_largest():
    assert doubling_up_to(6) == [1, 2, 4, 6]
