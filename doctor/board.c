/* SPDX-License-Identifier: BSD-3-Clause */
/* Picks the launcher's board, and gives each call to it a deadline. */
#include "doctor/board.h"

#include "doctor/support.h"

static const struct board *board;
static unsigned timeout = 120;

void board_set_timeout(unsigned seconds)
{
    timeout = seconds;
}

void board_open(enum launcher launcher)
{
    board = launcher == LAUNCHER_SRUN ? &srun_board : &mpirun_board;
    start_waiting(timeout, "the job to start; %s", board->advice);
    board->open();
    stop_waiting();
}

void board_share(void)
{
    start_waiting(timeout, "the other ranks' notes; %s", board->advice);
    board->share();
    stop_waiting();
}

void board_start_round(int partner)
{
    if (partner == BOARD_NOBODY) {
        start_waiting(timeout, "the other ranks; %s", board->advice);
    } else {
        start_waiting(timeout, "rank %d; %s", partner, board->advice);
    }
    board->start_round(partner);
    stop_waiting();
}

void board_close(void)
{
    start_waiting(timeout, "the other ranks to end; %s", board->advice);
    board->close();
    stop_waiting();
}

void board_post(const char *topic, const void *data, size_t size)
{
    start_waiting(timeout, "the launcher; %s", board->advice);
    board->post(topic, data, size);
    stop_waiting();
}

void *board_read(int rank, const char *topic, size_t *size)
{
    void *data;

    start_waiting(timeout, "rank %d; %s", rank, board->advice);
    data = board->read(rank, topic, size);
    stop_waiting();
    return data;
}
