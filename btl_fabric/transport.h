/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The transport's interface to the application. Unless its comment says otherwise, a function may
 * be called from any thread, and from inside a callback. Failures are negative libfabric codes.
 *
 * The callbacks fab_op.complete, fab_process.receive and fab_process.peer_failed run with no lock
 * held. They run within fab_progress, or on the ticker thread if fab_run_in_background allows that.
 * A message to self is received within fab_submit.
 */
#ifndef FAB_TRANSPORT_H
#define FAB_TRANSPORT_H

#include <stdbool.h>

#include "btl_fabric/common/counters.h"
#include "btl_fabric/common/process.h"
#include "btl_fabric/common/op.h"
#include "btl_fabric/settings/settings.h"
#include "btl_fabric/util/ip.h"
#include "btl_fabric/util/text.h"
#include "btl_fabric/common/status.h"

struct fab_transport;

/* Life cycle */

int fab_open(const struct fab_settings *settings, const struct fab_process *process,
             struct fab_transport **transport, struct fab_text *error);

/*
 * Tells the transport that every rank of this job has received all that it wants, as after a
 * closing barrier. fab_drain then waits only briefly for those ranks, and reports none as lost.
 */
void fab_note_job_is_over(struct fab_transport *transport);

/*
 * Stops the calls to fab_process.look_up_contact. Afterwards, the transport cannot tell a stopped
 * peer from a lost one.
 */
void fab_stop_liveness_checks(struct fab_transport *transport);

/* Delivers the queued messages, and says goodbye to each live peer. Runs no callback. */
void fab_drain(struct fab_transport *transport);

/*
 * For a process that exits without closing the transport. Sends the messages that were held back,
 * and tells the peers not to report this process as lost. With `waits`, it waits until the peers
 * have received all of that. Runs no callback, and leaves the transport usable.
 */
void fab_prepare_to_exit(struct fab_transport *transport, bool waits);

/* Frees everything, without notifying the peers. */
void fab_close(struct fab_transport *transport);

/* Returns the number of events handled. */
int fab_progress(struct fab_transport *transport);

/*
 * With `running` and settings.progress_thread, allows the transport's ticker thread to run
 * callbacks, which it does not do at first. Without `running`, forbids that and waits until the
 * thread has left any callback. Must not be called from inside a callback.
 */
void fab_run_in_background(struct fab_transport *transport, bool running);

struct fab_properties {
    /* The network provider drives a NIC directly, as verbs and efa do, and not through sockets. */
    bool hardware;
    bool costly_registration;  /* registering pins pages, so a cache is worthwhile */
    size_t unregistered_limit; /* a put or get up to this length needs no local region */
    const char *shm_file;      /* to remove if the process is killed; may be NULL */
    uint64_t host_id;          /* the same for all processes behind the same NICs */
    uint64_t megabits;         /* the speed of the fastest NIC in use; 0 if unknown */
};

struct fab_properties fab_properties(const struct fab_transport *transport);

/* Describes how `path` is served. Returns false if the transport does not serve it. */
bool fab_describe_path(const struct fab_transport *transport, enum fab_path path,
                       struct fab_text *text);
/*
 * Names the network rail at `index`, and gives the bytes that were sent or read on it. Returns
 * false if there is no such rail.
 */
bool fab_describe_rail(struct fab_transport *transport, size_t index, struct fab_text *text,
                       uint64_t *bytes);
void fab_read_counters(struct fab_transport *transport, struct fab_counters *counters);

/*
 * Only one thread at a time may call these two, which wait at most a second for the transport's
 * lock. fab_check_traffic also updates the links' statistics; `step` is the time since its last
 * call. fab_describe_transport leaves `status` unchanged if it does not get the lock.
 */
struct fab_traffic_check fab_check_traffic(struct fab_transport *transport, fab_time step);
void fab_describe_transport(struct fab_transport *transport, uint32_t job_size,
                            struct fab_transport_status *status);

/* A number that is equal for processes which share a network stack. */
uint64_t fab_own_network(void);

/*
 * Lists the addresses at which other hosts can reach this host, the best first. `transport` may be
 * NULL.
 */
size_t fab_list_addresses(const struct fab_transport *transport,
                          const struct fab_settings *settings, struct fab_ip *ips, size_t most);

/* Peers */

/* The bytes that peers need for fab_add_peer. */
const void *fab_own_record(const struct fab_transport *transport, size_t *size);

/* Opens no link. Returns NULL, and the reason, for a peer that cannot be reached. */
struct fab_peer *fab_add_peer(struct fab_transport *transport, struct fab_name name,
                              const void *record, size_t record_size, struct fab_text *error);

/* Closes the peer's links once all that was sent has arrived. */
void fab_remove_peer(struct fab_peer *peer);

struct fab_peer *fab_self(struct fab_transport *transport);
struct fab_name fab_peer_name(const struct fab_peer *peer);

/* Describes a peer's failure: which rank lost which, over what path, why, and what to try. */
void fab_describe_failure(struct fab_peer *peer, struct fab_text *text);

/* Memory */

/*
 * Call this once for each large message, so that the transport can open a stream to the peer for
 * pushing later ones. Returns true if the peer should fetch the message with a get, and false if
 * sends would deliver it sooner.
 */
bool fab_plan_large_message(struct fab_peer *peer, size_t length);

/*
 * `peer` is the peer that will access the region, or NULL for any. Fails only if memory runs out.
 * If the region is for one peer to read, the transport may push its data to that peer right after
 * the next message that has `expects_get` set.
 */
int fab_register(struct fab_transport *transport, struct fab_peer *peer, void *base, size_t length,
                 unsigned access, struct fab_region *region);
void fab_deregister(struct fab_transport *transport, struct fab_region *region);

/* Operations */

/*
 * Lends a packet in which to write a message of up to `length` bytes, at *body, so that sending it
 * needs no copy. Returns NULL if none is to be had. The message is submitted with all its bytes as
 * the header. If the transport takes the packet, it clears message.packet; otherwise the caller
 * returns the packet once the send is over.
 */
struct fab_packet *fab_borrow_packet(struct fab_peer *peer, size_t length, void **body);
void fab_return_packet(struct fab_transport *transport, struct fab_packet *packet);

/*
 * If this returns FAB_PENDING, op->complete will be called once. Its status says whether the
 * operation failed. It is not called if this returns a negative code, or FAB_DONE, which only a
 * send can return. A put or an atomic completes once it is visible at the target.
 */
int fab_submit(struct fab_peer *peer, struct fab_op *op);

/* Either accepts the message, with no completion to follow, or does nothing and returns false. */
bool fab_send_now(struct fab_peer *peer, const struct fab_message *message);

#endif
