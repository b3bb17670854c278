format: 1
ranks_per_node: 1
sockets_per_node: 1
flop_rate: 41.7 Gflop/s
memory_bandwidth: [19.1 GB/s]
links:
  inter_node:
    latency: 11 us
    bandwidth: 119.2 MB/s
    eager_limit: 128 B
    large_messages: acknowledged
    acknowledgement: 2.71 us
    sharing: {discipline: fifo, duplex: half, burst: 23347 B}
    ranges:
    - {start: 0 B, extra_latency: 0 ns, bandwidth_factor: 167.0}
    - {start: 129 B, extra_latency: 10.5 us, bandwidth_factor: 22.1}
    - {start: 2560 B, extra_latency: 13.6 us, bandwidth_factor: 21.9}
    send_overhead:
    - {start: 0 B, fixed: 7.82 us, per_byte: 28.3 ns/B}
    - {start: 129 B, fixed: 11.6 us, per_byte: 0.77 ns/B}
    - {start: 28 KiB, fixed: 59.2 us, per_byte: 0.921 ns/B}
    receive_overhead:
    - {start: 0 B, fixed: 5.77 us, per_byte: 0.104 ns/B}
    - {start: 129 B, fixed: 16.7 us, per_byte: 0.37 ns/B}
    interference:
    - {start: 40 KiB, fixed: 0 ns, per_byte: 7.99 ns/B}
collectives:
  barrier:
  - {start: 0 B, factor: 0.739}
  bcast:
  - {start: 0 B, factor: 0.521}
  - {start: 256 B, factor: 0.774}
  - {start: 4 KiB, factor: 0.343}
  - {start: 16 KiB, factor: 0.712}
  - {start: 64 KiB, factor: 0.962}
  reduce:
  - {start: 0 B, factor: 0.573}
  - {start: 256 B, factor: 0.793}
  - {start: 16 KiB, factor: 1.19}
  - {start: 64 KiB, factor: 1.42}
  - {start: 256 KiB, factor: 1.64}
  allreduce:
  - {start: 0 B, factor: 0.811}
  - {start: 16 B, factor: 1.36}
  - {start: 4 KiB, factor: 0.584}
  - {start: 16 KiB, factor: 0.875}
  - {start: 64 KiB, factor: 1.0}
  gather:
  - {start: 0 B, factor: 0.563}
  - {start: 64 B, factor: 0.397}
  - {start: 256 B, factor: 0.584}
  - {start: 1 KiB, factor: 0.456}
  - {start: 4 KiB, factor: 0.136}
  - {start: 16 KiB, factor: 0.247}
  - {start: 64 KiB, factor: 0.319}
  scatter:
  - {start: 0 B, factor: 0.555}
  - {start: 64 B, factor: 0.385}
  - {start: 256 B, factor: 0.588}
  - {start: 1 KiB, factor: 0.459}
  - {start: 4 KiB, factor: 0.134}
  - {start: 16 KiB, factor: 0.248}
  - {start: 64 KiB, factor: 0.323}
  allgather:
  - {start: 0 B, factor: 0.738}
  - {start: 64 B, factor: 0.514}
  - {start: 256 B, factor: 0.638}
  - {start: 4 KiB, factor: 0.378}
  - {start: 16 KiB, factor: 0.587}
  - {start: 64 KiB, factor: 0.656}
  alltoall:
  - {start: 0 B, factor: 0.829}
  - {start: 64 B, factor: 0.427}
  - {start: 256 B, factor: 0.745}
  - {start: 1 KiB, factor: 0.535}
  - {start: 4 KiB, factor: 0.219}
  - {start: 16 KiB, factor: 0.441}
  - {start: 64 KiB, factor: 0.5}
calibration:
  message_error: 0.19
  work_noise: 0.027
  largest_message: 16 MiB
  ranks: 2
  fitted_on: {network: tcp-1gbit, cpu: AMD EPYC, mpi: MPICH 5.0.2, date: '2027-01-02T14:53:27Z', rankcast: 0.1.0}
