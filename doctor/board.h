/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Notes between ranks, left with the launcher. They take its network, and not the links under test,
 * so they arrive whichever of those is dead.
 */
#ifndef DOCTOR_BOARD_H
#define DOCTOR_BOARD_H

#include <stddef.h>

#include "doctor/placement.h"

enum {
    BOARD_NOBODY = -1
};

/* Every rank calls these four, in the same order. */
void board_open(enum launcher launcher);
/* Comes between the posting of a note and the reading of it. */
void board_share(void);
/* Returns when the partner, which may be nobody, has got as far. */
void board_start_round(int partner);
void board_close(void);

/* The process ends if any one call takes longer than this. */
void board_set_timeout(unsigned seconds);

/* A rank posts under each topic at most once. */
void board_post(const char *topic, const void *data, size_t size);

/* Returns memory to free, with a zero byte behind the data. */
void *board_read(int rank, const char *topic, size_t *size);

/* What each launcher has to provide. Any call may block. */
struct board {
    const char *advice; /* for when one does so for too long */
    void (*open)(void);
    void (*share)(void);
    void (*start_round)(int partner);
    void (*close)(void);
    void (*post)(const char *topic, const void *data, size_t size);
    void *(*read)(int rank, const char *topic, size_t *size);
};

extern const struct board mpirun_board;
extern const struct board srun_board;

#endif
