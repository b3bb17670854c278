format: 1
ranks_per_node: 1
sockets_per_node: 1
flop_rate: 42.7 Gflop/s
memory_bandwidth: [18.6 GB/s]
links:
  inter_node:
    latency: 11.1 us
    bandwidth: 119 MB/s
    eager_limit: 128 B
    large_messages: acknowledged
    acknowledgement: 3.56 us
    sharing: {discipline: fifo, duplex: half, burst: 22630 B}
    ranges:
    - {start: 0 B, extra_latency: 0 ns, bandwidth_factor: 405.0}
    - {start: 129 B, extra_latency: 10.7 us, bandwidth_factor: 34.3}
    - {start: 2560 B, extra_latency: 12 us, bandwidth_factor: 13.3}
    send_overhead:
    - {start: 0 B, fixed: 9.12 us, per_byte: 14.9 ns/B}
    - {start: 129 B, fixed: 12.3 us, per_byte: 0.38 ns/B}
    - {start: 28 KiB, fixed: 56.4 us, per_byte: 0.825 ns/B}
    receive_overhead:
    - {start: 0 B, fixed: 5.75 us, per_byte: 0.747 ns/B}
    - {start: 129 B, fixed: 17.1 us, per_byte: 0.332 ns/B}
    interference:
    - {start: 40 KiB, fixed: 0 ns, per_byte: 8.08 ns/B}
collectives:
  barrier:
  - {start: 0 B, factor: 0.737}
  bcast:
  - {start: 0 B, factor: 0.619}
  - {start: 16 B, factor: 0.54}
  - {start: 256 B, factor: 0.777}
  - {start: 4 KiB, factor: 0.34}
  - {start: 16 KiB, factor: 0.706}
  - {start: 64 KiB, factor: 0.951}
  reduce:
  - {start: 0 B, factor: 0.552}
  - {start: 256 B, factor: 0.784}
  - {start: 16 KiB, factor: 1.19}
  - {start: 64 KiB, factor: 1.48}
  allreduce:
  - {start: 0 B, factor: 0.811}
  - {start: 16 B, factor: 1.39}
  - {start: 4 KiB, factor: 0.541}
  - {start: 16 KiB, factor: 0.868}
  - {start: 64 KiB, factor: 0.989}
  gather:
  - {start: 0 B, factor: 0.581}
  - {start: 64 B, factor: 0.393}
  - {start: 256 B, factor: 0.587}
  - {start: 1 KiB, factor: 0.457}
  - {start: 4 KiB, factor: 0.134}
  - {start: 16 KiB, factor: 0.244}
  - {start: 64 KiB, factor: 0.318}
  scatter:
  - {start: 0 B, factor: 0.551}
  - {start: 64 B, factor: 0.379}
  - {start: 256 B, factor: 0.589}
  - {start: 1 KiB, factor: 0.463}
  - {start: 4 KiB, factor: 0.14}
  - {start: 16 KiB, factor: 0.242}
  - {start: 64 KiB, factor: 0.322}
  allgather:
  - {start: 0 B, factor: 0.75}
  - {start: 64 B, factor: 0.504}
  - {start: 256 B, factor: 0.721}
  - {start: 1 KiB, factor: 0.588}
  - {start: 4 KiB, factor: 0.315}
  - {start: 16 KiB, factor: 0.575}
  - {start: 64 KiB, factor: 0.655}
  alltoall:
  - {start: 0 B, factor: 0.869}
  - {start: 64 B, factor: 0.436}
  - {start: 256 B, factor: 0.741}
  - {start: 1 KiB, factor: 0.548}
  - {start: 4 KiB, factor: 0.188}
  - {start: 16 KiB, factor: 0.435}
  - {start: 64 KiB, factor: 0.501}
calibration:
  message_error: 0.12
  work_noise: 0.093
  largest_message: 16 MiB
  ranks: 2
  fitted_on: {network: tcp-1gbit, cpu: AMD EPYC, mpi: MPICH 5.0.2, date: '2027-01-02T14:19:59Z', rankcast: 0.1.0}
