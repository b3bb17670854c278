"""Everything that runs real MPI programs: the launcher, the microbenchmarks and the tracer."""
