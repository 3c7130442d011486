# SPDX-License-Identifier: BSD-3-Clause
"""Data-parallel training of a small network on mpi4py. usage: training.py STEPS

Rank 0 broadcasts the weights. In each step, every rank works out the gradient for a batch of its
own, and an allreduce averages those. It prints the loss of the last step.
"""

import sys

import numpy as np
from mpi4py import MPI

INPUTS, HIDDEN, OUTPUTS, BATCH = 500, 256, 10, 32
LEARNING_RATE = 0.05


def train(steps: int) -> float:
    world = MPI.COMM_WORLD
    teacher = np.random.default_rng(0).normal(0, INPUTS**-0.5, (INPUTS, OUTPUTS))
    own = np.random.default_rng(1 + world.rank)
    weights = own.normal(0, INPUTS**-0.5, HIDDEN * (INPUTS + OUTPUTS))
    world.Bcast(weights)
    first = weights[: HIDDEN * INPUTS].reshape(INPUTS, HIDDEN)
    second = weights[HIDDEN * INPUTS :].reshape(HIDDEN, OUTPUTS)
    total = np.empty_like(weights)
    loss = 0.0
    for _ in range(steps):
        batch = own.normal(size=(BATCH, INPUTS))
        hidden = np.tanh(batch @ first)
        error = (hidden @ second - batch @ teacher) / (BATCH * world.size)
        inner_error = error @ second.T * (1 - hidden**2)
        gradient = np.concatenate([(batch.T @ inner_error).ravel(), (hidden.T @ error).ravel()])
        world.Allreduce(gradient, total)
        weights -= LEARNING_RATE * total
        loss = world.allreduce(float((error**2).sum())) * BATCH * world.size
    return loss


if __name__ == "__main__":
    last_loss = train(int(sys.argv[1]))
    if MPI.COMM_WORLD.rank == 0:
        print(f"loss {last_loss:.12g}")
