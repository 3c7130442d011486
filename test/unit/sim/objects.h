/* SPDX-License-Identifier: BSD-3-Clause */
/* What the files of the simulated libfabric share. Each object starts with its fid. */
#ifndef SIM_OBJECTS_H
#define SIM_OBJECTS_H

#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_rma.h>

#include "btl_fabric/util/list.h"
#include "test/unit/sim/network.h"
#include "test/unit/sim/wrap.h"

struct address {
    size_t length;
    uint8_t bytes[64];
};

/* An fi_info with all that it points to, except dest_addr. */
struct info {
    struct fi_info info;
    struct fi_tx_attr tx;
    struct fi_rx_attr rx;
    struct fi_ep_attr ep;
    struct fi_domain_attr domain;
    struct fi_fabric_attr fabric;
    struct address source;
    const struct sim_provider *provider;
    unsigned host;
    unsigned nic;
};

struct domain {
    struct fid_domain domain;
    const struct sim_provider *provider;
    struct fab_list regions;
};

struct region {
    struct fid_mr mr;
    struct fab_list on_domain;
    uint8_t *base;
    size_t length;
    uint64_t access;
};

/* A completion queue or an event queue. */
struct queue {
    union {
        struct fid_cq cq;
        struct fid_eq eq;
    };
    struct fab_list entries;
    size_t room;
};

struct entry {
    struct fab_list on_queue;
    int error;
    void *context; /* of a completion; for an event, the fid */
    size_t length;
    uint32_t event;
    struct fi_info *info;
    uint8_t data[];
};

struct address_vector {
    struct fid_av av;
    bool of_udp;
    size_t count;
    struct endpoint *entries[256];
};

struct receive {
    struct iovec parts[3];
    void *context;
};

enum endpoint_state {
    ENDPOINT_NEW,
    ENDPOINT_CALLING,
    ENDPOINT_CALLED, /* the far end of a call, until it is accepted */
    ENDPOINT_UP,
    ENDPOINT_BROKEN,
    ENDPOINT_CLOSED,
};

/*
 * An endpoint, a listener, or a shared receive queue. The structure is kept after it is closed,
 * because parcels in flight may still refer to it.
 */
struct endpoint {
    union {
        struct fid_ep ep;
        struct fid_pep pep;
    };
    struct fab_list on_network;
    enum endpoint_state state;
    const struct sim_provider *provider;
    unsigned host;
    unsigned nic;
    struct address address;
    struct domain *domain;
    struct queue *completions;
    struct queue *events;
    struct address_vector *vector;
    struct endpoint *far_end;
    struct endpoint *listener; /* the listener that received the call */
    struct endpoint *receiver; /* this endpoint, or its shared receive queue */
    struct receive *receives;  /* a ring */
    size_t first_receive;
    size_t receive_count;
    struct fab_list posts; /* parcels whose completion is still to come */
    size_t post_count;
};

enum {
    RECEIVES_MAX = 256
};

enum parcel_kind {
    PARCEL_SEND,
    PARCEL_WRITE,
    PARCEL_READ,
    PARCEL_RESULT, /* of a write or a read, on its way back */
    PARCEL_CALL,
    PARCEL_ACCEPT,
    PARCEL_REJECT,
    PARCEL_HANG_UP,
};

/*
 * Something in transit on the simulated network. A parcel's bytes are read from the caller's memory
 * when it departs, which may be long after the post.
 */
struct parcel {
    struct fab_list on_channel;
    struct fab_list on_origin;
    enum parcel_kind kind;
    struct endpoint *origin;
    void *context;
    bool departed;
    bool completes_on_departure;
    int error;
    fab_time due;
    struct iovec local[4];
    struct fi_rma_iov remote[4];
    size_t range_count;
    uint64_t access; /* the rights that the parcel needs at the target */
    size_t length;
    uint8_t bytes[];
};

static inline bool is_stream(const struct endpoint *endpoint)
{
    return endpoint->far_end != NULL && endpoint->receiver == endpoint;
}

/* info.c */
struct fi_info *info_for(const struct sim_provider *provider, unsigned host, unsigned nic);
void name_endpoint(struct endpoint *endpoint);
int name_far_end(struct fid_ep *ep, void *bytes, size_t *length);

/* domain.c */
void *open_object(size_t size, size_t class, struct fi_ops *ops, void *context);
int close_object(struct fid *fid);
uint8_t *resolve_remote(const struct domain *domain, const struct fi_rma_iov *range,
                        uint64_t access);
void check_local(const struct domain *domain, const struct iovec *range, const void *descriptor,
                 uint64_t access);

/* queues.c */
int open_completions(struct fid_domain *domain, struct fi_cq_attr *attr, struct fid_cq **cq,
                     void *context);
int open_events(struct fid_fabric *fabric, struct fi_eq_attr *attr, struct fid_eq **eq,
                void *context);
void claim_context(void *context);
void add_completion(struct queue *queue, void *context, size_t length, int error);
struct entry *add_event(struct endpoint *endpoint, uint32_t event, const void *data, size_t length);
void forget_events(struct endpoint *endpoint);

/* endpoint.c */
int open_endpoint(struct fid_domain *domain, struct fi_info *info, struct fid_ep **ep,
                  void *context);
int open_receiver(struct fid_domain *domain, struct fi_rx_attr *attr, struct fid_ep **ep,
                  void *context);
int open_listener(struct fid_fabric *fabric, struct fi_info *info, struct fid_pep **pep,
                  void *context);
struct endpoint *find_endpoint(const void *address, bool of_udp);
void break_connection(struct endpoint *endpoint, int error);
void hear_signal(struct endpoint *endpoint, const struct parcel *parcel);
void free_endpoints(void);

/* posts.c */
/* Takes a posted receive, and completes it. */
void fill_receive(struct endpoint *receiver, struct queue *completions, const void *bytes,
                  size_t length);
/* Fails the posted receives of a connection that has a receive queue of its own. */
void cancel_receives(struct endpoint *endpoint, int error);
extern struct fi_ops_msg message_ops;
extern struct fi_ops_rma rma_ops;

/* channel.c */
struct parcel *new_parcel(enum parcel_kind kind, const void *bytes, size_t length);
void dispatch(struct endpoint *from, struct endpoint *to, struct parcel *parcel);
const struct parcel *first_parcel_for(const struct endpoint *to);
/* Fails the endpoint's posts, and drops some of the parcels that it has already sent. */
void cancel_posts(struct endpoint *endpoint, int error);

#endif
