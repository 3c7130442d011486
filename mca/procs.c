/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Publishes and looks up records in the modex, makes endpoints for peers, and reports lost peers.
 */
#include "mca/btl_fabric.h"

#include <stdio.h>
#include <stdlib.h>

#include "btl_fabric/common/log.h"

#define RECORD_KEY "btl.fabric"
#define EXTRA_KEY RECORD_KEY ".%s.%u"

/*
 * PMIx may go on returning the record of an earlier MPI session. The ranks of a job start each
 * session together, so within a job they use a key that includes the session's number.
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
 * In a job that did not name fabric, a rank may lack the plugin, and waiting for its record would
 * hang. A timeout is unsafe, because ob1 crashes if two ranks disagree on their BTL. Instead, wait
 * for the rank's btl/tcp record, as btl/tcp is about to do anyway: fabric's record arrives together
 * with that one or not at all.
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

/* Returns the record of `name`, which the caller frees, or NULL. */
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

/*
 * Only a blocking lookup fetches another host's data, so look up the rank's record first. Its extra
 * data arrives with the record, and can then be read without blocking.
 */
void *mca_btl_fabric_look_up_extra(const char *topic, struct abi_name name, size_t *size)
{
    struct fab_text key;

    /*
     * Without ABI_WRAPS_PMIX, waiting for a record that was never published would hang. Skip the
     * record, therefore, if lacks_plugin finds none, or if the job runs only the agent and so
     * publishes none. lacks_plugin's own wait for the btl/tcp record fetches the extra data then.
     */
    if (ABI_WRAPS_PMIX || !lacks_plugin(name)) {
        free(mca_btl_fabric.has_only_agent ? NULL : look_up_record(name, size));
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

/* Succeeds even if a peer is unreachable, as on an error Open MPI would discard all the peers. */
int mca_btl_fabric_add_procs(struct abi_btl *btl, size_t count, struct abi_proc **procs,
                             struct abi_endpoint **endpoints, struct abi_bitmap *reachable)
{
    (void) btl;
    /*
     * Decide about osc/rdma at the first call: the osc components are not yet open in btl_init, and
     * they choose a BTL only after their peers have been added to it.
     */
    if (!atomic_exchange(&mca_btl_fabric.has_procs, true)) {
        mca_btl_fabric_guard_against_osc_rdma();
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
    /*
     * The progress thread must stop running ob1's callbacks before ob1 is finalised, but Open MPI
     * also calls this function earlier, to drop a peer for which it has preferred another BTL. It
     * does not do that to a BTL with the `one_sided` flags, so with those any call means that it is
     * finalising. Without them, the removal of our own rank is taken as the sign.
     */
    const uint32_t one_sided = ABI_PUTS_AND_GETS | ABI_FETCHES_ATOMICS;
    bool always_kept = (btl->flags & one_sided) == one_sided;

    (void) procs;
    for (size_t i = 0; i < count; i++) {
        struct fab_peer *peer = mca_btl_fabric_peer(endpoints[i]);

        if (always_kept || peer == mca_btl_fabric.self) {
            mca_btl_fabric_run_in_background(false); /* the PML is about to be finalised */
        }
        /* Open MPI removes a rank of our own job only when it is finalising. */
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
    /*
     * If the peer connected to us and Open MPI never added it here, its record has not been read.
     * add_peer reads it, so that the error message can name the peer's host.
     */
    (void) add_peer(name, false);
    fab_text_clear(&failure);
    fab_describe_failure(peer, &failure);
    fab_text_set(&topic, "lost.%u.%u", name.job, name.rank);
    mca_btl_fabric_error(topic.chars, "%s", failure.chars);
    mca_btl_fabric_raise((*ompi.opal_proc_for_name)(name));
}
