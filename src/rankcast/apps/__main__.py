"""One rank of a mini-app: mpiexec -n 4 python -m rankcast.apps jacobi2d --block 256x256 --iterations 100"""

import argparse
import sys

from mpi4py import MPI

from rankcast import marks
from rankcast.apps.catalogue import APPS, find_app
from rankcast.errors import RankcastError

TOLERANCE = 1e-9


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m rankcast.apps", description=__doc__)
    parser.add_argument("app", choices=APPS)
    parser.add_argument("--block", help="the cells of each rank, such as 256x256")
    parser.add_argument("--iterations", type=int, default=100)
    parser.add_argument("--warm-up", type=int, default=10, help="iterations before the marked ones")
    options = parser.parse_args()
    try:
        app_type, block = find_app(options.app, options.block)
    except RankcastError as error:
        parser.error(str(error))

    comm = MPI.COMM_WORLD
    app = app_type(comm, block)
    for _ in range(options.warm_up):
        app.iterate()
    comm.Barrier()
    start_s = MPI.Wtime()
    for index in range(options.iterations):
        marks.iteration(index)
        app.iterate()
    marks.iteration(-1)
    elapsed_s, deviation = MPI.Wtime() - start_s, app.error()

    if comm.rank == 0:
        print(f"{options.app}: {options.iterations} iterations in {elapsed_s:.4f} s, error {deviation:.1e}")
    if not deviation < TOLERANCE:
        sys.exit(f"{options.app}: wrong answer: the error is over {TOLERANCE}")


main()
