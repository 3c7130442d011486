/* SPDX-License-Identifier: BSD-3-Clause */
/* Windows of every kind behind one interface, and the ways to open and close an epoch on them. */
#ifndef TEST_WINDOW_H
#define TEST_WINDOW_H

#include "test/mpi/scenarios/scenario.h"

enum window_kind {
    CREATED,
    ALLOCATED,
    DYNAMIC,
    WINDOW_KINDS
};
enum epoch {
    FENCE,
    PSCW,
    LOCK,
    LOCK_ALL,
    EPOCHS
};

struct window {
    MPI_Win handle;
    enum window_kind kind;
    /* This rank's part, blank at first. */
    struct buffer memory;
    /* By rank, the displacement of the first byte. */
    MPI_Aint *start;
};

/*
 * Collective. With `intrinsic`, the caller promises to accumulate one item at a time, and osc/rdma
 * then hands each operation to the BTL in place of locking, getting and putting.
 */
struct window window_new(enum window_kind kind, size_t size, bool intrinsic);
void window_free(struct window *window);

MPI_Aint window_at(const struct window *window, int rank, size_t offset);

/* Like claim(), but claims nothing if Open MPI can reach the target's memory without a BTL. */
void window_claim(const struct window *window, int target, enum cargo cargo, size_t amount);

/* Calls MPI_Win_post or MPI_Win_start for one rank. */
void with_group_of(int rank, int (*call)(MPI_Group, int, MPI_Win), MPI_Win handle);

/*
 * Collective: this rank accesses the rank `steps` ahead. After the epoch, every rank may read and
 * write its own memory.
 */
void epoch_open(const struct window *window, enum epoch epoch, int steps);
void epoch_close(const struct window *window, enum epoch epoch, int steps);

#endif
