/* SPDX-License-Identifier: BSD-3-Clause */
/* Failure messages and the lines that the runner reads. */
#include "test/mpi/support/check.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    LINE_SIZE = 512
};

static _Thread_local char step[LINE_SIZE];

#define FORMAT_INTO(text, format)                                \
    do {                                                         \
        va_list arguments;                                       \
        va_start(arguments, format);                             \
        (void) vsnprintf(text, sizeof(text), format, arguments); \
        va_end(arguments);                                       \
    } while (0)

void fail(const char *file, int line, const char *format, ...)
{
    const char *rank = getenv("OMPI_COMM_WORLD_RANK");
    char reason[LINE_SIZE];

    FORMAT_INTO(reason, format);
    dprintf(STDERR_FILENO, "FAILED on rank %s at %s:%d [%s]: %s\n", rank ? rank : "?", file, line,
            step, reason);
    /* MPI_Abort is not available outside MPI, and mpirun ends the job either way. */
    _exit(EXIT_FAILURE);
}

void describe_step(const char *format, ...)
{
    FORMAT_INTO(step, format);
}

void tell_runner(const char *format, ...)
{
    char text[LINE_SIZE];

    FORMAT_INTO(text, format);
    dprintf(STDOUT_FILENO, "test: %s\n", text);
}

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size);

    CHECK(memory, "no memory for %zu items of %zu bytes", count, size);
    return memory;
}
