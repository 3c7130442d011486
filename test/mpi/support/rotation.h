/* SPDX-License-Identifier: BSD-3-Clause */
/* Creates, uses and frees a window on any communicator. */
#ifndef TEST_ROTATION_H
#define TEST_ROTATION_H

#include <mpi.h>

/* Collective. Each rank adds to the next one's window, reads that back, and checks its own. */
void rotate_in_window(MPI_Comm comm);

#endif
