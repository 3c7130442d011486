/* SPDX-License-Identifier: BSD-3-Clause */
/* What the host and a BTL exchange. series.h explains the notation. */
#ifndef MCA_HOST_BTL_H
#define MCA_HOST_BTL_H

#include "mca/host/base.h"

struct host_btl;
struct host_descriptor;
struct host_endpoint; /* = struct mca_btl_base_endpoint_t */
struct host_handle;   /* = mca_btl_base_registration_handle_t */

enum {
    HOST_BTL_INTERFACE_MAJOR = 3, /* = BTL_VERSION / 100 */
    HOST_NIC_EXCLUSIVITY = 1024,  /* = MCA_BTL_EXCLUSIVITY_DEFAULT */
    HOST_ANY_ENDPOINT = -1,       /* = (intptr_t) MCA_BTL_ENDPOINT_ANY */
    HOST_ANY_ORDER = 255,         /* = MCA_BTL_NO_ORDER */
    HOST_FATAL = 1,               /* = MCA_BTL_ERROR_FLAGS_FATAL */
    HOST_PML_TAGS = 64,           /* = MCA_BTL_TAG_PML */
    HOST_TAG_COUNT = 255,         /* = MCA_BTL_TAG_MAX */
};

/* A BTL's flags */
enum {
    HOST_SENDS = 1 << 0,                /* = MCA_BTL_FLAGS_SEND */
    HOST_PUTS_AND_GETS = 3 << 1,        /* = MCA_BTL_FLAGS_RDMA */
    HOST_SENDS_IN_PLACE = 1 << 3,       /* = MCA_BTL_FLAGS_SEND_INPLACE */
    HOST_DOES_ATOMICS = 1 << 15,        /* = MCA_BTL_FLAGS_ATOMIC_OPS */
    HOST_FETCHES_ATOMICS = 1 << 16,     /* = MCA_BTL_FLAGS_ATOMIC_FOPS */
    HOST_HAS_PROGRESS_THREAD = 1 << 18, /* = MCA_BTL_FLAGS_BTL_PROGRESS_THREAD_ENABLED */
};

/* A BTL's atomic flags */
enum {
    HOST_CAN_ADD = 1 << 0,           /* = MCA_BTL_ATOMIC_SUPPORTS_ADD */
    HOST_CAN_AND = 1 << 9,           /* = MCA_BTL_ATOMIC_SUPPORTS_AND */
    HOST_CAN_OR = 1 << 10,           /* = MCA_BTL_ATOMIC_SUPPORTS_OR */
    HOST_CAN_XOR = 1 << 11,          /* = MCA_BTL_ATOMIC_SUPPORTS_XOR */
    HOST_CAN_LOGICAL_AND = 1 << 12,  /* = MCA_BTL_ATOMIC_SUPPORTS_LAND */
    HOST_CAN_LOGICAL_OR = 1 << 13,   /* = MCA_BTL_ATOMIC_SUPPORTS_LOR */
    HOST_CAN_LOGICAL_XOR = 1 << 14,  /* = MCA_BTL_ATOMIC_SUPPORTS_LXOR */
    HOST_CAN_SWAP = 1 << 16,         /* = MCA_BTL_ATOMIC_SUPPORTS_SWAP */
    HOST_CAN_32_BITS = 1 << 24,      /* = MCA_BTL_ATOMIC_SUPPORTS_32BIT */
    HOST_CAN_COMPARE_SWAP = 1 << 28, /* = MCA_BTL_ATOMIC_SUPPORTS_CSWAP */
};

/* An atomic's operation, and its flags */
enum {
    HOST_ADD = 1,          /* = MCA_BTL_ATOMIC_ADD */
    HOST_AND = 17,         /* = MCA_BTL_ATOMIC_AND */
    HOST_OR = 18,          /* = MCA_BTL_ATOMIC_OR */
    HOST_XOR = 20,         /* = MCA_BTL_ATOMIC_XOR */
    HOST_LOGICAL_AND = 21, /* = MCA_BTL_ATOMIC_LAND */
    HOST_LOGICAL_OR = 22,  /* = MCA_BTL_ATOMIC_LOR */
    HOST_LOGICAL_XOR = 23, /* = MCA_BTL_ATOMIC_LXOR */
    HOST_SWAP = 26,        /* = MCA_BTL_ATOMIC_SWAP */
    HOST_OF_32_BITS = 1,   /* = MCA_BTL_ATOMIC_FLAG_32BIT */
    HOST_OF_FLOATS = 2,    /* = MCA_BTL_ATOMIC_FLAG_FLOAT */
};

/* What a registration is for */
enum {
    HOST_LOCAL_WRITE = 1 << 0,   /* = MCA_BTL_REG_FLAG_LOCAL_WRITE */
    HOST_REMOTE_READ = 1 << 1,   /* = MCA_BTL_REG_FLAG_REMOTE_READ */
    HOST_REMOTE_WRITE = 1 << 2,  /* = MCA_BTL_REG_FLAG_REMOTE_WRITE */
    HOST_REMOTE_ATOMIC = 1 << 3, /* = MCA_BTL_REG_FLAG_REMOTE_ATOMIC */
    HOST_ANY_ACCESS = 15,        /* = MCA_BTL_REG_FLAG_ACCESS_ANY */
};

/* Messages */

enum {
    HOST_BTL_FREES_IT = 1 << 1,     /* = MCA_BTL_DES_FLAGS_BTL_OWNERSHIP */
    HOST_ALWAYS_CALL_BACK = 1 << 2, /* = MCA_BTL_DES_SEND_ALWAYS_CALLBACK */
};

struct host_segment { /* = mca_btl_base_segment_t, whole */
    void *address;    /* = seg_addr.pval */
    uint64_t length;  /* = seg_len */
};

typedef void host_sent(struct host_btl *btl, struct host_endpoint *endpoint,
                       struct host_descriptor *descriptor, int status);

/* The host leaves the start alone, where its own BTLs keep their lists. */
struct host_descriptor { /* = mca_btl_base_descriptor_t, whole */
    uint64_t unread_item[HOST_POOL_ITEM_WORDS];
    struct host_segment *segments; /* = des_segments */
    size_t segment_count;          /* = des_segment_count */
    host_sent *callback;           /* = des_cbfunc */
    void *unread_contexts[2];
    uint32_t flags; /* = des_flags */
    uint8_t order;  /* = order */
};

#if HOST_DESCRIBES_ARRIVALS

struct host_arrival {                    /* = mca_btl_base_receive_descriptor_t, whole */
    struct host_endpoint *sender;        /* = endpoint */
    const struct host_segment *segments; /* = des_segments */
    size_t segment_count;                /* = des_segment_count */
    uint8_t tag;                         /* = tag */
    void *context;                       /* = cbdata */
};

typedef void host_receive(struct host_btl *btl, const struct host_arrival *arrival);

#else

typedef void host_receive(struct host_btl *btl, uint8_t tag, struct host_descriptor *arrival,
                          void *context);

#endif

struct host_receiver {      /* = mca_btl_active_message_callback_t, whole */
    host_receive *callback; /* = cbfunc */
    void *context;          /* = cbdata */
};

static inline void host_deliver(struct host_btl *btl, struct host_endpoint *sender, uint8_t tag,
                                const struct host_receiver *receiver, struct host_segment *segment)
{
#if HOST_DESCRIBES_ARRIVALS
    const struct host_arrival arrival = {sender, segment, 1, tag, receiver->context};

    receiver->callback(btl, &arrival);
#else
    struct host_descriptor arrival;

    /* Receivers read nothing else, and clearing the rest would cost each message. */
    (void) sender;
    arrival.segments = segment;
    arrival.segment_count = 1;
    receiver->callback(btl, tag, &arrival, receiver->context);
#endif
}

/* The module */

typedef void host_accessed(struct host_btl *btl, struct host_endpoint *endpoint, void *local,
                           struct host_handle *local_handle, void *context, void *data, int status);
typedef void host_failed(struct host_btl *btl, int32_t flags, struct host_proc *lost, char *why);

typedef int host_add_procs(struct host_btl *btl, size_t count, struct host_proc **procs,
                           struct host_endpoint **endpoints, struct host_bitmap *reachable);
typedef int host_del_procs(struct host_btl *btl, size_t count, struct host_proc **procs,
                           struct host_endpoint **endpoints);
typedef int host_finalize(struct host_btl *btl);
typedef struct host_descriptor *host_alloc(struct host_btl *btl, struct host_endpoint *endpoint,
                                           uint8_t order, size_t size, uint32_t flags);
typedef int host_free(struct host_btl *btl, struct host_descriptor *descriptor);
typedef struct host_descriptor *host_prepare(struct host_btl *btl, struct host_endpoint *endpoint,
                                             struct host_convertor *convertor, uint8_t order,
                                             size_t reserve, size_t *size, uint32_t flags);
typedef int host_send(struct host_btl *btl, struct host_endpoint *endpoint,
                      struct host_descriptor *descriptor, uint8_t tag);
typedef int host_send_now(struct host_btl *btl, struct host_endpoint *endpoint,
                          struct host_convertor *convertor, void *header, size_t header_size,
                          size_t payload_size, uint8_t order, uint32_t flags, uint8_t tag,
                          struct host_descriptor **descriptor);
typedef int host_transfer(struct host_btl *btl, struct host_endpoint *endpoint, void *local,
                          uint64_t remote, struct host_handle *local_handle,
                          struct host_handle *remote_handle, size_t size, int flags, int order,
                          host_accessed *callback, void *context, void *data);
typedef void host_dump(struct host_btl *btl, struct host_endpoint *endpoint, int verbosity);
typedef int host_atomic(struct host_btl *btl, struct host_endpoint *endpoint, uint64_t remote,
                        struct host_handle *remote_handle, unsigned op, uint64_t operand, int flags,
                        int order, host_accessed *callback, void *context, void *data);
typedef int host_fetch_atomic(struct host_btl *btl, struct host_endpoint *endpoint, void *local,
                              uint64_t remote, struct host_handle *local_handle,
                              struct host_handle *remote_handle, unsigned op, uint64_t operand,
                              int flags, int order, host_accessed *callback, void *context,
                              void *data);
typedef int host_compare_swap(struct host_btl *btl, struct host_endpoint *endpoint, void *local,
                              uint64_t remote, struct host_handle *local_handle,
                              struct host_handle *remote_handle, uint64_t compare, uint64_t value,
                              int flags, int order, host_accessed *callback, void *context,
                              void *data);
typedef struct host_handle *host_register(struct host_btl *btl, struct host_endpoint *endpoint,
                                          void *base, size_t size, uint32_t flags);
typedef int host_deregister(struct host_btl *btl, struct host_handle *handle);
typedef int host_watch_errors(struct host_btl *btl, host_failed *callback);
typedef struct host_btl **host_start_btl(int *count, bool progress_threads, bool mpi_threads);

struct host_btl_component {     /* = mca_btl_base_component_t, whole */
    struct host_component base; /* = btl_version */
    uint64_t unread_metadata[HOST_METADATA_WORDS];
    host_start_btl *start; /* = btl_init */
    int (*progress)(void); /* = btl_progress */
};

/* The end differs with the host's support for CUDA. It stays zero, and is longer than any. */
struct host_btl {                         /* = mca_btl_base_module_t, with room */
    struct host_btl_component *component; /* = btl_component */
    size_t eager_limit;                   /* = btl_eager_limit */
    size_t rndv_eager_limit;              /* = btl_rndv_eager_limit */
    size_t max_send_size;                 /* = btl_max_send_size */
    size_t rdma_pipeline_send_length;     /* = btl_rdma_pipeline_send_length */
    size_t rdma_pipeline_frag_size;       /* = btl_rdma_pipeline_frag_size */
    size_t min_rdma_pipeline_size;        /* = btl_min_rdma_pipeline_size */
    uint32_t exclusivity;                 /* = btl_exclusivity */
    uint32_t latency;                     /* = btl_latency */
    uint32_t bandwidth;                   /* = btl_bandwidth */
    uint32_t flags;                       /* = btl_flags */
    uint32_t atomic_flags;                /* = btl_atomic_flags */
    size_t handle_size;                   /* = btl_registration_handle_size */
    size_t get_limit;                     /* = btl_get_limit */
    size_t unread_get_alignment;
    size_t put_limit; /* = btl_put_limit */
    size_t unread_put_alignment;
    size_t unregistered_get_limit; /* = btl_get_local_registration_threshold */
    size_t unregistered_put_limit; /* = btl_put_local_registration_threshold */
    host_add_procs *add_procs;     /* = btl_add_procs */
    host_del_procs *del_procs;     /* = btl_del_procs */
    void *unread_register;
    host_finalize *finalize;            /* = btl_finalize */
    host_alloc *alloc;                  /* = btl_alloc */
    host_free *free;                    /* = btl_free */
    host_prepare *prepare;              /* = btl_prepare_src */
    host_send *send;                    /* = btl_send */
    host_send_now *send_now;            /* = btl_sendi */
    host_transfer *put;                 /* = btl_put */
    host_transfer *get;                 /* = btl_get */
    host_dump *dump;                    /* = btl_dump */
    host_atomic *atomic;                /* = btl_atomic_op */
    host_fetch_atomic *fetch_atomic;    /* = btl_atomic_fop */
    host_compare_swap *compare_swap;    /* = btl_atomic_cswap */
    host_register *register_memory;     /* = btl_register_mem */
    host_deregister *deregister_memory; /* = btl_deregister_mem */
    void *unread_pool;
    host_watch_errors *watch_errors; /* = btl_register_error */
    uint64_t unread_end[48];
};

/* The registration cache */

struct host_cache;
struct host_cache_entry; /* = mca_rcache_base_registration_t */

/* Support for CUDA adds a member before an entry's access flags, but none after them. */
enum {
    HOST_ACCESS_FROM_END = 72 /* = FROM_END(mca_rcache_base_registration_t, access_flags) */
};

typedef int host_fill_entry(void *context, void *base, size_t size, struct host_cache_entry *entry);
typedef int host_empty_entry(void *context, struct host_cache_entry *entry);
typedef int host_cache_acquire(struct host_cache *cache, void *base, size_t size, uint32_t flags,
                               int32_t access, struct host_cache_entry **entry);
typedef int host_cache_release(struct host_cache *cache, struct host_cache_entry *entry);

struct host_cache_user {     /* = mca_rcache_base_resources_t, whole */
    char *name;              /* = cache_name */
    void *context;           /* = reg_data */
    size_t entry_size;       /* = sizeof_reg */
    host_fill_entry *fill;   /* = register_mem */
    host_empty_entry *empty; /* = deregister_mem */
};

struct host_cache { /* = mca_rcache_base_module_t */
    void *unread_component;
    host_cache_acquire *acquire; /* = rcache_register */
    host_cache_release *release; /* = rcache_deregister */
};

#endif
