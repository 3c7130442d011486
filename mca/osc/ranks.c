/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Reads in the modex which ranks have osc/fabric. The answers are cached, because a program may
 * make a window for each of its arrays.
 */
#include "mca/osc/ranks.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#define KEY "osc.fabric"

struct rank {
    struct abi_name name;
    bool has_windows;
    struct fab_peer *peer;
};

/* What a rank publishes. Two ranks share windows only if their offers are equal. */
static struct {
    uint32_t version;
    uint32_t on_standby;
} offer = {.version = FAB_WIRE_VERSION};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static void *ranks; /* the cache: a tsearch tree of struct rank */

bool mca_osc_fabric_publish(void)
{
    offer.on_standby = mca_btl_fabric.on_standby;
    return abi_publish(KEY, &offer, sizeof(offer));
}

static int compare_names(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct abi_name));
}

static void read_modex(struct rank *rank)
{
    struct abi_name own = abi_own_name();
    size_t size = 0;
    void *value;

    /*
     * A rank may have published `offer` without running the BTL, because Open MPI 5 opens this
     * component before the BTL has decided whether to run. So first look for the record that the
     * BTL publishes in the modex. There is no such record while the BTL is on standby.
     */
    rank->has_windows =
        mca_btl_fabric.on_standby || mca_btl_fabric_find_peer(rank->name, &rank->peer);
    if (!rank->has_windows || compare_names(&rank->name, &own) == 0) {
        return;
    }
    /*
     * Pass `at_once`, because waiting for a key that the rank has not published could take for
     * ever. If the rank has published `offer`, that has already arrived together with the modex
     * record of the fabric BTL or of another BTL.
     */
    value = abi_look_up(KEY, rank->name, true, &size);
    rank->has_windows = value != NULL && size == sizeof(offer) && memcmp(value, &offer, size) == 0;
    free(value);
}

static void remember(const struct rank *rank)
{
    struct rank *copy = malloc(sizeof(*copy));
    struct rank **place;

    if (copy == NULL) {
        return;
    }
    *copy = *rank;
    pthread_mutex_lock(&mutex);
    place = (struct rank **) tsearch(copy, &ranks, compare_names);
    if (place == NULL || *place != copy) {
        free(copy);
    }
    pthread_mutex_unlock(&mutex);
}

bool mca_osc_fabric_look_up(struct abi_name name, struct fab_peer **peer)
{
    struct rank rank = {.name = name};
    struct rank **known;

    pthread_mutex_lock(&mutex);
    known = (struct rank **) tfind(&rank, &ranks, compare_names);
    if (known != NULL) {
        rank = **known;
    }
    pthread_mutex_unlock(&mutex);
    if (known == NULL) {
        read_modex(&rank);
        remember(&rank);
    }
    *peer = rank.peer;
    return rank.has_windows;
}

void mca_osc_fabric_forget_ranks(void)
{
    tdestroy(ranks, free);
    ranks = NULL;
}
