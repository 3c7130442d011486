/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Notes between ranks, left with mpirun through MPI's name service. They never cross a link between
 * two hosts, so they arrive whichever of those is dead.
 */
#ifndef DOCTOR_BOARD_H
#define DOCTOR_BOARD_H

#include <stddef.h>

/* Starts MPI, and ends it once all ranks do. */
void board_open(void);
void board_close(void);

/* The process ends if a note, or the end of the job, takes longer than this. */
void board_set_patience(unsigned seconds);

/* A rank posts under each topic at most once. */
void board_post(const char *topic, const void *data, size_t size);

/* Waits for the note. Returns memory to free, with a zero byte behind the data. */
void *board_read(int rank, const char *topic, size_t *size);

#endif
