"""The output of the OSU, Intel and NCCL benchmarks, as jobs write it."""
