/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The board passes notes between the doctor's ranks through the launcher. Notes use the launcher's
 * network and not the links under test, so they arrive even if those links are dead.
 */
#ifndef DOCTOR_BOARD_H
#define DOCTOR_BOARD_H

#include <stddef.h>

#include "doctor/placement.h"

enum {
    BOARD_NOBODY = -1
};

/* Every rank must call the next four functions, in the same order. */
void board_open(enum launcher launcher);
/* Must be called between posting a note and reading it. */
void board_share(void);
/* Returns when `partner`, which may be BOARD_NOBODY, has reached the same round. */
void board_start_round(int partner);
void board_close(void);

/* The process ends if any one call takes longer than this. */
void board_set_timeout(unsigned seconds);

/* A rank posts under each topic at most once. */
void board_post(const char *topic, const void *data, size_t size);

/* Returns the note, followed by a zero byte. The caller must free it. */
void *board_read(int rank, const char *topic, size_t *size);

/* What each launcher has to provide. Any call may block. */
struct board {
    const char *advice; /* shown to the user when a call times out */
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
