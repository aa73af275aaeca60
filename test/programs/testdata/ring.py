"""Passes a megabyte round a ring of MPI ranks, and checks it at each."""
import random

from mpi4py import MPI

world = MPI.COMM_WORLD
left, right = (world.rank - 1) % world.size, (world.rank + 1) % world.size
got = world.sendrecv(random.Random(world.rank).randbytes(1 << 20), dest=right, source=left)
right_everywhere = world.allreduce(got == random.Random(left).randbytes(1 << 20), op=MPI.LAND)
hosts = world.gather(MPI.Get_processor_name())
if world.rank == 0:
    print(right_everywhere, *hosts)
