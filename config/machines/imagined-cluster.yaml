# An imagined cluster with a 100 Gbit/s network. These values were chosen, not measured.
format: 1
ranks_per_node: 8
sockets_per_node: 2
flop_rate: 30 Gflop/s
memory_bandwidth: [15 GB/s, 29 GB/s, 42 GB/s, 52 GB/s]
links:
  intra_socket: {latency: 0.3 us, bandwidth: 10 GB/s, eager_limit: 8 KiB}
  inter_socket: {latency: 0.7 us, bandwidth: 6 GB/s, eager_limit: 8 KiB}
  inter_node:
    latency: 1.5 us
    bandwidth: 100 Gbit/s
    sharing: {discipline: shared}
