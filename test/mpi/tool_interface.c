/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads the plugin's variables before MPI_Init, as a tool may, when no module exists yet. */
#include <stdlib.h>

#include "test/mpi/support/check.h"
#include "test/mpi/support/counters.h"

int main(void)
{
    job.has_plugin = true;
    counters_open();
    CHECK(counters_total() == 0, "a counter is not zero before any traffic");
    CHECK(btl_parameter("eager_limit") > 0, "the parameters have no values yet");
    counters_close();
    tell_runner("rank 0 finished");
    return EXIT_SUCCESS;
}
