/* SPDX-License-Identifier: BSD-3-Clause */
/* A preloaded library that tells rank 0 a second late that each PMIx fence has ended. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef void fence_ended(int status, void *context);

int PMIx_Fence_nb(const void *ranks, size_t rank_count, const void *options, size_t option_count,
                  fence_ended *ended, void *context);

static fence_ended *real_ended;

static void end_late(int status, void *context)
{
    sleep(1);
    real_ended(status, context);
}

int PMIx_Fence_nb(const void *ranks, size_t rank_count, const void *options, size_t option_count,
                  fence_ended *ended, void *context)
{
    __typeof__(PMIx_Fence_nb) *real = dlsym(RTLD_NEXT, "PMIx_Fence_nb");
    const char *rank = getenv("PMIX_RANK");

    if (rank != NULL && strcmp(rank, "0") == 0) {
        real_ended = ended;
        ended = end_late;
    }
    return real(ranks, rank_count, options, option_count, ended, context);
}
