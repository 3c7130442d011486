/* SPDX-License-Identifier: BSD-3-Clause */
/* The strict provider's objects. Each begins with the libfabric handle that clients hold. */

#ifndef STRICT_OBJECTS_H
#define STRICT_OBJECTS_H

#include "test/rig/strict/pin.h"
#include "test/rig/strict/profile.h"
#include "test/rig/strict/support.h"
#include "test/rig/strict/wire.h"

#include <pthread.h>
#include <rdma/fabric.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_rma.h>
#include <stdatomic.h>

/*
 * This many registrations after a domain or an endpoint opens are assumed to be buffer pools, and
 * are never refused at random.
 */
enum {
    STRICT_POOL_REGISTRATIONS = 4
};

TAILQ_HEAD(operation_list, operation);

struct strict_fabric {
    struct fid_fabric fid;
    atomic_uint users;
};

/* One lock guards a domain and everything opened from it. */
struct strict_domain {
    struct fid_domain fid;
    struct strict_fabric *fabric;
    struct fi_info *info;
    pthread_mutex_t lock;
    unsigned users;
    unsigned sure_registrations; /* how many more are spared a random refusal */
    LIST_HEAD(, strict_mr) regions;
    LIST_HEAD(, strict_ep) endpoints;
    struct operation_list operations; /* those whose completion the client has yet to read */
    uint64_t polls;
};

struct strict_av {
    struct fid_av fid;
    struct strict_domain *domain;
    unsigned users;
    fi_addr_t first;              /* the address of entries[0] */
    struct wire_address *entries; /* zeroed once removed */
    size_t count;
};

struct strict_cq {
    struct fid_cq fid;
    struct strict_domain *domain;
    unsigned users;
    size_t entry_size;
    size_t capacity;
    size_t count;
    struct operation_list finished; /* by due time */
};

struct strict_mr {
    struct fid_mr fid;
    struct strict_domain *domain;
    LIST_ENTRY(strict_mr) link;
    char *memory;
    size_t length;
    uint64_t access;
    uint64_t key;
    struct strict_ep *ep; /* with FI_MR_ENDPOINT */
    bool enabled;
    struct pin pin;
};

/* The transmit or the receive side of an endpoint. */
struct strict_queue {
    struct strict_cq *cq;
    size_t capacity;
    size_t count;
    struct operation_list waiting; /* waiting to be sent, or for a message */
};

struct strict_ep {
    struct fid_ep fid;
    struct strict_domain *domain;
    LIST_ENTRY(strict_ep) link;
    struct strict_av *av;
    struct strict_queue tx, rx;
    uint64_t default_flags;
    bool enabled;
    unsigned users;
    unsigned full_refusals; /* since the last poll */
    struct wire *wire;
    struct packet_list delayed;    /* arrived, but not yet to be acted on */
    struct packet_list unexpected; /* messages that wait for a receive */
};

/* What a client asked for, whichever call it used. */
struct request {
    uint64_t action; /* FI_SEND, FI_RECV, FI_READ or FI_WRITE */
    uint64_t flags;
    bool silent; /* an inject call: no context and no completion */
    struct iovec buffer;
    void *descriptor;
    fi_addr_t peer;
    uint64_t remote_address;
    uint64_t key;
    void *context;
};

struct operation {
    TAILQ_ENTRY(operation) in_domain;
    TAILQ_ENTRY(operation) in_stage; /* in its queue's `waiting`, then its CQ's `finished` */
    struct strict_ep *ep;
    struct request request;
    struct wire_address peer;
    struct strict_mr *region;
    uint64_t serial;
    uint64_t due;
    bool finished;
    int error;
    size_t received, overflow;
    unsigned char injected[STRICT_INJECT_SIZE];
};

/* domain.c */
int strict_domain_open(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **result,
                       void *context);
struct strict_domain *strict_enter(struct strict_domain *domain);
void strict_leave(struct strict_domain *const *domain);
void strict_check_unused(const char *object, unsigned users);
bool strict_mr_mode(const struct strict_domain *domain, int bit);

/* Holds the domain's lock until the end of the block. */
#define STRICT_ENTER(domain)                                                             \
    struct strict_domain *const entered __attribute__((cleanup(strict_leave), unused)) = \
        strict_enter(domain)

/* Delays are in ticks: one for each poll, and one each millisecond for clients that poll rarely. */
uint64_t strict_now(const struct strict_domain *domain);

/* Returns a due time: usually now, and sometimes up to `most` ticks later. */
uint64_t strict_soon(const struct strict_domain *domain, unsigned most);

/* av.c */
int strict_av_open(struct fid_domain *domain, struct fi_av_attr *attr, struct fid_av **result,
                   void *context);
struct wire_address strict_av_resolve(const struct strict_av *av, fi_addr_t address);

/* cq.c */
int strict_cq_open(struct fid_domain *domain, struct fi_cq_attr *attr, struct fid_cq **result,
                   void *context);
void strict_cq_add(struct strict_cq *cq, struct operation *op);
void strict_cq_remove(struct strict_cq *cq, struct operation *op);

/* mr.c: the two look-ups report a breach unless the access is allowed. */
extern struct fi_ops_mr strict_mr_ops;
struct strict_mr *strict_mr_for_request(const struct strict_ep *ep, const struct request *request);
void *strict_mr_for_remote(const struct strict_ep *ep, const struct packet_header *header);

/* endpoint.c */
int strict_ep_open(struct fid_domain *domain, struct fi_info *info, struct fid_ep **result,
                   void *context);

/* calls.c */
extern struct fi_ops_msg strict_msg_ops;
extern struct fi_ops_rma strict_rma_ops;

/* operation.c */
ssize_t strict_post(struct strict_ep *ep, const struct request *request);
void strict_finish(struct operation *op, int error);
void strict_retire(struct operation *op);
void strict_discard_operations(struct strict_ep *ep);

/* transfer.c */
struct wire *strict_open_wire(struct strict_ep *ep);
void strict_transmit_due(struct strict_ep *ep);
void strict_progress(struct strict_ep *ep);

#endif
