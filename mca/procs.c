/* SPDX-License-Identifier: BSD-3-Clause */
/* Peers: their records in the modex, their endpoints, and their loss. */
#include "mca/btl_fabric.h"

#include <stdio.h>
#include <stdlib.h>

#include "btl_fabric/common/log.h"

#define RECORD_KEY "btl.fabric"
#define EXTRA_KEY RECORD_KEY ".%s.%u"

/*
 * PMIx may go on serving the record of an earlier MPI session. The ranks of a job start each
 * session together, so among themselves they use a key that has its number.
 */
static unsigned sessions;
static char session_key[32];

void mca_btl_fabric_count_session(void)
{
    (void) snprintf(session_key, sizeof(session_key), RECORD_KEY ".%u", ++sessions);
}

bool mca_btl_fabric_publish(void)
{
    size_t size;
    const void *record = fab_own_record(mca_btl_fabric.transport, &size);

    return abi_publish(RECORD_KEY, record, size)
           && (sessions == 1 || abi_publish(session_key, record, size));
}

/*
 * In a job that did not name fabric, a rank may lack the plugin, and its record would be awaited
 * for ever. A time limit will not do, as ob1 crashes if two ranks disagree on their BTL. So this
 * awaits btl/tcp's record, as btl/tcp is about to, and ours arrives with that one or not at all.
 */
static bool lacks_plugin(struct abi_name name)
{
    const int *major = abi_variable("btl_tcp_major_version");
    const int *minor = abi_variable("btl_tcp_minor_version");
    struct fab_text tcp_key;
    void *record;
    size_t size;

    if (major == NULL || minor == NULL) {
        return false;
    }
    fab_text_set(&tcp_key, "btl.tcp.%d.%d", *major, *minor);
    free(abi_look_up(tcp_key.chars, name, false, &size));
    record = abi_look_up(RECORD_KEY, name, true, &size);
    if (record == NULL) {
        return true;
    }
    free(record);
    return false;
}

/* Returns memory to free, or NULL. */
static void *look_up_record(struct abi_name name, size_t *size)
{
    bool numbered = sessions > 1 && name.job == mca_btl_fabric.process.name.job;

    if (!ABI_WRAPS_PMIX && !mca_btl_fabric.requested && lacks_plugin(name)) {
        return NULL;
    }
    return abi_look_up(numbered ? session_key : RECORD_KEY, name, false, size);
}

bool mca_btl_fabric_publish_extra(const char *topic, const void *data, size_t size)
{
    struct fab_text key;

    fab_text_set(&key, EXTRA_KEY, topic, sessions);
    return abi_publish(key.chars, data, size);
}

/* Only a lookup that may wait fetches another host's data. The extras come with the record. */
void *mca_btl_fabric_look_up_extra(const char *topic, struct abi_name name, size_t *size)
{
    struct fab_text key;

    /* Ranks that only watch publish no record, but lacks_plugin has waited for their other data. */
    if (ABI_WRAPS_PMIX || !lacks_plugin(name)) {
        free(mca_btl_fabric.only_watches ? NULL : look_up_record(name, size));
    }
    fab_text_set(&key, EXTRA_KEY, topic,
                 name.job == mca_btl_fabric.process.name.job ? sessions : 1);
    return abi_look_up(key.chars, name, true, size);
}

static struct abi_name process_name(const struct fab_peer *peer)
{
    struct fab_name name = fab_peer_name(peer);

    return (struct abi_name){.job = name.job, .rank = name.rank};
}

static bool find_peer(struct abi_name name, bool explain, struct fab_peer **peer)
{
    const struct fab_process *process = &mca_btl_fabric.process;
    struct fab_text error;
    void *record;
    size_t size;

    if (name.job == process->name.job && name.rank == process->name.rank) {
        *peer = mca_btl_fabric.self;
        return true;
    }
    record = look_up_record(name, &size);
    if (record == NULL) {
        fab_log(process, FAB_LOG_CHOICES, "rank %u does not run fabric", name.rank);
        return false;
    }
    fab_text_clear(&error);
    *peer = fab_add_peer(mca_btl_fabric.transport, (struct fab_name){name.job, name.rank}, record,
                         size, &error);
    free(record);
    if (*peer == NULL && explain) {
        mca_btl_fabric_error("unreachable", "%s", error.chars);
    } else if (*peer == NULL) {
        fab_log(process, FAB_LOG_CHOICES, "%s", error.chars);
    }
    return true;
}

static struct fab_peer *add_peer(struct abi_name name, bool explain)
{
    struct fab_peer *peer;

    return find_peer(name, explain, &peer) ? peer : NULL;
}

bool mca_btl_fabric_find_peer(struct abi_name name, struct fab_peer **peer)
{
    return find_peer(name, false, peer);
}

/* An unreachable peer is no error: that would discard the reachable ones too. */
int mca_btl_fabric_add_procs(struct abi_btl *btl, size_t count, struct abi_proc **procs,
                             struct abi_endpoint **endpoints, struct abi_bitmap *reachable)
{
    (void) btl;
    /* The osc components open after btl_init, and choose a BTL only once it has their peers. */
    if (!atomic_exchange(&mca_btl_fabric.has_procs, true)) {
        mca_btl_fabric_offer_windows();
    }
    for (size_t i = 0; i < count; i++) {
        struct fab_peer *peer = add_peer(procs[i]->name, mca_btl_fabric.requested);

        HAND_OVER(peer);
        endpoints[i] = mca_btl_fabric_endpoint(peer);
        if (peer != NULL && reachable != NULL) {
            (void) ompi.opal_bitmap_set_bit(reachable, (int) i);
        }
    }
    return ABI_SUCCESS;
}

int mca_btl_fabric_del_procs(struct abi_btl *btl, size_t count, struct abi_proc **procs,
                             struct abi_endpoint **endpoints)
{
    /* With these flags the host keeps even an outranked endpoint, until it finalizes. */
    const uint32_t one_sided = ABI_PUTS_AND_GETS | ABI_FETCHES_ATOMICS;
    bool always_kept = (btl->flags & one_sided) == one_sided;

    (void) procs;
    for (size_t i = 0; i < count; i++) {
        struct fab_peer *peer = mca_btl_fabric_peer(endpoints[i]);

        if (always_kept || peer == mca_btl_fabric.self) {
            mca_btl_fabric_run_in_background(false); /* the PML is about to go */
        }
        /* Only finalizing takes away a rank of this job. */
        if (peer != NULL && fab_peer_name(peer).job == mca_btl_fabric.process.name.job) {
            mca_btl_fabric_agent_finish();
        }
        if (peer != NULL && peer != mca_btl_fabric.self) {
            fab_remove_peer(peer);
        }
    }
    return ABI_SUCCESS;
}

void mca_btl_fabric_peer_failed(void *context, struct fab_peer *peer)
{
    struct abi_name name = process_name(peer);
    struct fab_text topic;
    struct fab_text failure;

    (void) context;
    /* A peer that only ever called us has no host name until its record is read. */
    (void) add_peer(name, false);
    fab_text_clear(&failure);
    fab_describe_failure(peer, &failure);
    fab_text_set(&topic, "lost.%u.%u", name.job, name.rank);
    mca_btl_fabric_error(topic.chars, "%s", failure.chars);
    mca_btl_fabric_raise((*ompi.opal_proc_for_name)(name));
}
