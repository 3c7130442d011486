/* SPDX-License-Identifier: BSD-3-Clause */
/* The table of simulated providers, and the environment variables that set up a run. */

#include "test/rig/strict/profile.h"

#include <ctype.h>
#include <errno.h>
#include <pthread.h>
#include <rdma/fabric.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define KIB ((size_t) 1024)

/*
 * The real cxi, psm3 and opx allow messages of gigabytes. The limits here are lower, so that a test
 * can reach them.
 */
static const struct strict_profile profiles[] = {
    {
        .name = "efa", /* modelled on efa-direct, the stricter of efa's two fabrics */
        .addr_format = FI_ADDR_EFA,
        .address_size = 32,
        .mode_required = FI_CONTEXT2,
        .mr_required = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY,
        .key_size = 4,
        .max_message = 8 * KIB,
        .peeks = true,
    },
    {
        .name = "cxi",
        .addr_format = FI_ADDR_CXI,
        .address_size = 8,
        .mr_required = FI_MR_ENDPOINT | FI_MR_ALLOCATED,
        .mr_if_offered = FI_MR_PROV_KEY,
        .key_size = 4,
        .max_message = 256 * KIB - 1,
        .order = FI_ORDER_SAS | FI_ORDER_WAW | FI_ORDER_RAR,
        .peeks = true,
    },
    {
        .name = "psm3",
        .fabric = "RoCE-10.0.0.0/24",
        .addr_format = FI_ADDR_PSMX3,
        .address_size = 32,
        .mode_required = FI_CONTEXT,
        .key_size = 8,
        .max_message = 252 * KIB,
        .order = FI_ORDER_SAS | FI_ORDER_RAR | FI_ORDER_RAW | FI_ORDER_WAR | FI_ORDER_WAW,
    },
    {
        .name = "opx",
        .addr_format = FI_ADDR_OPX,
        .address_size = 8,
        .mode_required = FI_CONTEXT2,
        /* FI_ASYNC_IOV matters only for vectors longer than the limit of one entry. */
        .mode_imposed = FI_ASYNC_IOV,
        .mr_imposed = STRICT_MR_SCALABLE,
        .key_size = 2,
        .max_message = 1024 * KIB,
        .av_map_only = FI_MAJOR_VERSION < 2,
        .lacks_trywait = true,
    },
};

static const struct strict_profile *chosen;
static uint64_t memlock_limit;
static _Atomic uint64_t random_state;

static _Noreturn void reject(const char *variable, const char *value, const char *valid)
{
    (void) fprintf(stderr, "strict: %s: \"%s\" is not valid; use %s\n", variable, value, valid);
    _exit(2);
}

static uint64_t read_number(const char *variable, uint64_t fallback)
{
    const char *text = getenv(variable);
    if (!text) {
        return fallback;
    }

    char *end = NULL;
    errno = 0;
    uint64_t value = strtoull(text, &end, 10);
    if (!isdigit((unsigned char) *text) || *end || errno) {
        reject(variable, text, "a whole number");
    }
    return value;
}

static void read_settings(void)
{
    const char *name = getenv("FABRIC_STRICT_PROFILE");

    for (size_t i = 0; name && i < sizeof(profiles) / sizeof(profiles[0]); i++) {
        if (strcmp(name, profiles[i].name) == 0) {
            chosen = &profiles[i];
        }
    }
    if (!chosen) {
        reject("FABRIC_STRICT_PROFILE", name ? name : "", "efa, cxi, psm3 or opx");
    }
    random_state = read_number("FABRIC_STRICT_SEED", 1);
    memlock_limit = read_number("FABRIC_STRICT_MEMLOCK", UINT64_MAX);
}

const struct strict_profile *strict_profile(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, read_settings);
    return chosen;
}

uint64_t strict_memlock_limit(void)
{
    return memlock_limit;
}

/* SplitMix64, whose state is a plain counter that threads can share. */
uint64_t strict_random(void)
{
    uint64_t bits = atomic_fetch_add(&random_state, 0x9e3779b97f4a7c15U);

    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

bool strict_one_in(unsigned odds)
{
    return strict_random() % odds == 0;
}
