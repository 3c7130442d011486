# SPDX-License-Identifier: BSD-3-Clause
"""Each rank sends a small and a large message around the ring, and checks those that arrive."""

from mpi4py import MPI

world = MPI.COMM_WORLD
after, before = (world.rank + 1) % world.size, (world.rank - 1) % world.size


def message(sender, size):
    return bytes((sender + i) % 251 for i in range(251)) * size


for size in 1, 10000:
    if world.sendrecv(message(world.rank, size), after, source=before) != message(before, size):
        world.Abort(1)
print(f"rank {world.rank} is done", flush=True)
