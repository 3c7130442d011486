/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Checks that the running Open MPI matches the one that the plugin was built for. Until that is
 * known, only its MCA variables can be trusted, and none of its structures.
 */
#include "mca/abi/fit.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mca/abi/symbols.h"
#include "mca/abi/variables.h"

/*
 * Whether the user expects the plugin to load. One home folder can serve several installations of
 * Open MPI, so a job that did not name fabric gets no message.
 */
static bool is_expected(void)
{
    const char *local_rank = getenv("OMPI_COMM_WORLD_LOCAL_RANK");

    return strcmp(program_invocation_short_name, "ompi_info") == 0
           || (abi_lists("btl", "fabric", false)
               && (local_rank == NULL || strcmp(local_rank, "0") == 0));
}

void abi_explain_misfit(const char *format, ...)
{
    char line[1024] = "btl/fabric: error: ";
    size_t length = strlen(line);
    va_list arguments;

    if (is_expected()) {
        va_start(arguments, format);
        (void) vsnprintf(line + length, sizeof(line) - length - 1, format, arguments);
        va_end(arguments);
        length = strlen(line);
        line[length] = '\n';
        /* fprintf() may write to stderr in pieces, and mpirun puts other output between them. */
        (void) fwrite(line, 1, length + 1, stderr);
    }
}

bool abi_fits(const void *caller)
{
    const char *missing = abi_bind_symbols(caller);
    int major = abi_version("major");
    int minor = abi_version("minor");
    char misfit[128];

    if (major < 0) {
        (void) snprintf(misfit, sizeof(misfit), "one that does not give its version");
    } else if (major != ABI_MAJOR || minor != ABI_MINOR) {
        (void) snprintf(misfit, sizeof(misfit), "%d.%d", major, minor);
    } else if (missing != NULL) {
        (void) snprintf(misfit, sizeof(misfit), "one that lacks %s", missing);
    } else if (ompi.opal_object_t_class->instance_size != ABI_OBJECT_WORDS * sizeof(uint64_t)) {
        (void) snprintf(misfit, sizeof(misfit), "one that differs in --enable-debug");
    } else {
        return true;
    }
    abi_explain_misfit("this plugin was built for Open MPI %d.%d, and cannot run in %s; build it "
                       "again with this Open MPI",
                       ABI_MAJOR, ABI_MINOR, misfit);
    return false;
}
