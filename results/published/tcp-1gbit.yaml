format: 1
ranks_per_node: 1
sockets_per_node: 1
flop_rate: 41.7 Gflop/s
memory_bandwidth: [20.6 GB/s]
links:
  inter_node:
    latency: 11 us
    bandwidth: 118.8 MB/s
    eager_limit: 128 B
    large_messages: acknowledged
    acknowledgement: 3.37 us
    sharing: {discipline: fifo, duplex: half, burst: 23654 B}
    ranges:
    - {start: 0 B, extra_latency: 24 ns, bandwidth_factor: 448.0}
    - {start: 129 B, extra_latency: 10.3 us, bandwidth_factor: 38.9}
    - {start: 2560 B, extra_latency: 12.9 us, bandwidth_factor: 16.6}
    send_overhead:
    - {start: 0 B, fixed: 9.03 us, per_byte: 11.7 ns/B}
    - {start: 129 B, fixed: 11.5 us, per_byte: 0.466 ns/B}
    - {start: 28 KiB, fixed: 62.8 us, per_byte: 0.746 ns/B}
    receive_overhead:
    - {start: 0 B, fixed: 5.66 us, per_byte: 0.349 ns/B}
    - {start: 129 B, fixed: 17.2 us, per_byte: 0.316 ns/B}
    interference:
    - {start: 40 KiB, fixed: 0 ns, per_byte: 8.25 ns/B}
collectives:
  barrier:
  - {start: 0 B, factor: 0.716}
  bcast:
  - {start: 0 B, factor: 0.587}
  - {start: 256 B, factor: 0.792}
  - {start: 4 KiB, factor: 0.363}
  - {start: 16 KiB, factor: 0.705}
  - {start: 64 KiB, factor: 0.947}
  reduce:
  - {start: 0 B, factor: 0.591}
  - {start: 256 B, factor: 0.804}
  - {start: 16 KiB, factor: 1.19}
  - {start: 64 KiB, factor: 1.48}
  allreduce:
  - {start: 0 B, factor: 0.764}
  - {start: 16 B, factor: 1.39}
  - {start: 4 KiB, factor: 0.566}
  - {start: 16 KiB, factor: 0.869}
  - {start: 64 KiB, factor: 0.98}
  gather:
  - {start: 0 B, factor: 0.561}
  - {start: 64 B, factor: 0.393}
  - {start: 256 B, factor: 0.591}
  - {start: 1 KiB, factor: 0.481}
  - {start: 4 KiB, factor: 0.134}
  - {start: 16 KiB, factor: 0.246}
  - {start: 64 KiB, factor: 0.324}
  scatter:
  - {start: 0 B, factor: 0.584}
  - {start: 64 B, factor: 0.396}
  - {start: 256 B, factor: 0.585}
  - {start: 1 KiB, factor: 0.487}
  - {start: 4 KiB, factor: 0.144}
  - {start: 16 KiB, factor: 0.242}
  - {start: 64 KiB, factor: 0.322}
  allgather:
  - {start: 0 B, factor: 0.754}
  - {start: 64 B, factor: 0.526}
  - {start: 256 B, factor: 0.701}
  - {start: 1 KiB, factor: 0.61}
  - {start: 4 KiB, factor: 0.309}
  - {start: 16 KiB, factor: 0.574}
  - {start: 64 KiB, factor: 0.657}
  alltoall:
  - {start: 0 B, factor: 0.873}
  - {start: 64 B, factor: 0.455}
  - {start: 256 B, factor: 0.776}
  - {start: 1 KiB, factor: 0.563}
  - {start: 4 KiB, factor: 0.184}
  - {start: 16 KiB, factor: 0.434}
  - {start: 64 KiB, factor: 0.495}
calibration:
  message_error: 0.042
  work_noise: 0.033
  largest_message: 16 MiB
  ranks: 2
  fitted_on: {network: tcp-1gbit, cpu: AMD EPYC, mpi: MPICH 5.0.2, date: '2027-01-02T15:19:26Z', rankcast: 0.1.0}
