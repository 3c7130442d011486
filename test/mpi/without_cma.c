/* SPDX-License-Identifier: BSD-3-Clause */
/* Runs a command that is denied other processes' memory, as it would be in many containers. */
#include <unistd.h>

#include "test/mpi/support/check.h"
#include "test/mpi/support/confine.h"

int main(int argc, char **argv)
{
    CHECK(argc > 1, "usage: without_cma COMMAND...");
    deny_cross_process_copies();
    execvp(argv[1], &argv[1]);
    fail(__FILE__, __LINE__, "cannot run %s", argv[1]);
}
