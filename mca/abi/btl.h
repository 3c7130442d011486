/* SPDX-License-Identifier: BSD-3-Clause */
/* The interface between Open MPI and a BTL. series.h explains the notation. */
#ifndef MCA_ABI_BTL_H
#define MCA_ABI_BTL_H

#include "mca/abi/base.h"

struct abi_btl;
struct abi_descriptor;
struct abi_endpoint; /* = struct mca_btl_base_endpoint_t */
struct abi_handle;   /* = mca_btl_base_registration_handle_t */

enum {
    ABI_BTL_INTERFACE_MAJOR = 3, /* = BTL_VERSION / 100 */
    ABI_NIC_EXCLUSIVITY = 1024,  /* = MCA_BTL_EXCLUSIVITY_DEFAULT */
    ABI_ANY_ENDPOINT = -1,       /* = (intptr_t) MCA_BTL_ENDPOINT_ANY */
    ABI_ANY_ORDER = 255,         /* = MCA_BTL_NO_ORDER */
    ABI_FATAL = 1,               /* = MCA_BTL_ERROR_FLAGS_FATAL */
    ABI_PML_TAGS = 64,           /* = MCA_BTL_TAG_PML */
    ABI_TAG_COUNT = 255,         /* = MCA_BTL_TAG_MAX */
};

/* A BTL's flags */
enum {
    ABI_SENDS = 1 << 0,                /* = MCA_BTL_FLAGS_SEND */
    ABI_PUTS_AND_GETS = 3 << 1,        /* = MCA_BTL_FLAGS_RDMA */
    ABI_SENDS_IN_PLACE = 1 << 3,       /* = MCA_BTL_FLAGS_SEND_INPLACE */
    ABI_DOES_ATOMICS = 1 << 15,        /* = MCA_BTL_FLAGS_ATOMIC_OPS */
    ABI_FETCHES_ATOMICS = 1 << 16,     /* = MCA_BTL_FLAGS_ATOMIC_FOPS */
    ABI_HAS_PROGRESS_THREAD = 1 << 18, /* = MCA_BTL_FLAGS_BTL_PROGRESS_THREAD_ENABLED */
};

/* A BTL's atomic flags */
enum {
    ABI_CAN_ADD = 1 << 0,           /* = MCA_BTL_ATOMIC_SUPPORTS_ADD */
    ABI_CAN_AND = 1 << 9,           /* = MCA_BTL_ATOMIC_SUPPORTS_AND */
    ABI_CAN_OR = 1 << 10,           /* = MCA_BTL_ATOMIC_SUPPORTS_OR */
    ABI_CAN_XOR = 1 << 11,          /* = MCA_BTL_ATOMIC_SUPPORTS_XOR */
    ABI_CAN_LOGICAL_AND = 1 << 12,  /* = MCA_BTL_ATOMIC_SUPPORTS_LAND */
    ABI_CAN_LOGICAL_OR = 1 << 13,   /* = MCA_BTL_ATOMIC_SUPPORTS_LOR */
    ABI_CAN_LOGICAL_XOR = 1 << 14,  /* = MCA_BTL_ATOMIC_SUPPORTS_LXOR */
    ABI_CAN_SWAP = 1 << 16,         /* = MCA_BTL_ATOMIC_SUPPORTS_SWAP */
    ABI_CAN_32_BITS = 1 << 24,      /* = MCA_BTL_ATOMIC_SUPPORTS_32BIT */
    ABI_CAN_COMPARE_SWAP = 1 << 28, /* = MCA_BTL_ATOMIC_SUPPORTS_CSWAP */
};

/* An atomic's operation, and its flags */
enum {
    ABI_ADD = 1,          /* = MCA_BTL_ATOMIC_ADD */
    ABI_AND = 17,         /* = MCA_BTL_ATOMIC_AND */
    ABI_OR = 18,          /* = MCA_BTL_ATOMIC_OR */
    ABI_XOR = 20,         /* = MCA_BTL_ATOMIC_XOR */
    ABI_LOGICAL_AND = 21, /* = MCA_BTL_ATOMIC_LAND */
    ABI_LOGICAL_OR = 22,  /* = MCA_BTL_ATOMIC_LOR */
    ABI_LOGICAL_XOR = 23, /* = MCA_BTL_ATOMIC_LXOR */
    ABI_SWAP = 26,        /* = MCA_BTL_ATOMIC_SWAP */
    ABI_OF_32_BITS = 1,   /* = MCA_BTL_ATOMIC_FLAG_32BIT */
    ABI_OF_FLOATS = 2,    /* = MCA_BTL_ATOMIC_FLAG_FLOAT */
};

/* What a registration is for */
enum {
    ABI_LOCAL_WRITE = 1 << 0,   /* = MCA_BTL_REG_FLAG_LOCAL_WRITE */
    ABI_REMOTE_READ = 1 << 1,   /* = MCA_BTL_REG_FLAG_REMOTE_READ */
    ABI_REMOTE_WRITE = 1 << 2,  /* = MCA_BTL_REG_FLAG_REMOTE_WRITE */
    ABI_REMOTE_ATOMIC = 1 << 3, /* = MCA_BTL_REG_FLAG_REMOTE_ATOMIC */
    ABI_ANY_ACCESS = 15,        /* = MCA_BTL_REG_FLAG_ACCESS_ANY */
};

/* Messages */

enum {
    ABI_BTL_FREES_IT = 1 << 1,     /* = MCA_BTL_DES_FLAGS_BTL_OWNERSHIP */
    ABI_ALWAYS_CALL_BACK = 1 << 2, /* = MCA_BTL_DES_SEND_ALWAYS_CALLBACK */
};

struct abi_segment { /* = mca_btl_base_segment_t, whole */
    void *address;   /* = seg_addr.pval */
    uint64_t length; /* = seg_len */
};

typedef void abi_sent(struct abi_btl *btl, struct abi_endpoint *endpoint,
                      struct abi_descriptor *descriptor, int status);

/* Open MPI does not touch `unread_item`, which only its own BTLs use, for their free lists. */
struct abi_descriptor { /* = mca_btl_base_descriptor_t, whole */
    uint64_t unread_item[ABI_POOL_ITEM_WORDS];
    struct abi_segment *segments; /* = des_segments */
    size_t segment_count;         /* = des_segment_count */
    abi_sent *callback;           /* = des_cbfunc */
    void *unread_contexts[2];
    uint32_t flags; /* = des_flags */
    uint8_t order;  /* = order */
};

#if ABI_DESCRIBES_ARRIVALS

struct abi_arrival {                    /* = mca_btl_base_receive_descriptor_t, whole */
    struct abi_endpoint *sender;        /* = endpoint */
    const struct abi_segment *segments; /* = des_segments */
    size_t segment_count;               /* = des_segment_count */
    uint8_t tag;                        /* = tag */
    void *context;                      /* = cbdata */
};

typedef void abi_receive(struct abi_btl *btl, const struct abi_arrival *arrival);

#else

typedef void abi_receive(struct abi_btl *btl, uint8_t tag, struct abi_descriptor *arrival,
                         void *context);

#endif

struct abi_receiver {      /* = mca_btl_active_message_callback_t, whole */
    abi_receive *callback; /* = cbfunc */
    void *context;         /* = cbdata */
};

static inline void abi_deliver(struct abi_btl *btl, struct abi_endpoint *sender, uint8_t tag,
                               const struct abi_receiver *receiver, struct abi_segment *segment)
{
#if ABI_DESCRIBES_ARRIVALS
    const struct abi_arrival arrival = {sender, segment, 1, tag, receiver->context};

    receiver->callback(btl, &arrival);
#else
    struct abi_descriptor arrival;

    /*
     * Receive callbacks read only these two fields, and clearing the rest would slow each message.
     */
    (void) sender;
    arrival.segments = segment;
    arrival.segment_count = 1;
    receiver->callback(btl, tag, &arrival, receiver->context);
#endif
}

/* The module */

typedef void abi_accessed(struct abi_btl *btl, struct abi_endpoint *endpoint, void *local,
                          struct abi_handle *local_handle, void *context, void *data, int status);
typedef void abi_failed(struct abi_btl *btl, int32_t flags, struct abi_proc *lost, char *why);

typedef int abi_add_procs(struct abi_btl *btl, size_t count, struct abi_proc **procs,
                          struct abi_endpoint **endpoints, struct abi_bitmap *reachable);
typedef int abi_del_procs(struct abi_btl *btl, size_t count, struct abi_proc **procs,
                          struct abi_endpoint **endpoints);
typedef int abi_finalize(struct abi_btl *btl);
typedef struct abi_descriptor *abi_alloc(struct abi_btl *btl, struct abi_endpoint *endpoint,
                                         uint8_t order, size_t size, uint32_t flags);
typedef int abi_free(struct abi_btl *btl, struct abi_descriptor *descriptor);
typedef struct abi_descriptor *abi_prepare(struct abi_btl *btl, struct abi_endpoint *endpoint,
                                           struct abi_convertor *convertor, uint8_t order,
                                           size_t reserve, size_t *size, uint32_t flags);
typedef int abi_send(struct abi_btl *btl, struct abi_endpoint *endpoint,
                     struct abi_descriptor *descriptor, uint8_t tag);
typedef int abi_send_now(struct abi_btl *btl, struct abi_endpoint *endpoint,
                         struct abi_convertor *convertor, void *header, size_t header_size,
                         size_t payload_size, uint8_t order, uint32_t flags, uint8_t tag,
                         struct abi_descriptor **descriptor);
typedef int abi_transfer(struct abi_btl *btl, struct abi_endpoint *endpoint, void *local,
                         uint64_t remote, struct abi_handle *local_handle,
                         struct abi_handle *remote_handle, size_t size, int flags, int order,
                         abi_accessed *callback, void *context, void *data);
typedef void abi_dump(struct abi_btl *btl, struct abi_endpoint *endpoint, int verbosity);
typedef int abi_atomic(struct abi_btl *btl, struct abi_endpoint *endpoint, uint64_t remote,
                       struct abi_handle *remote_handle, unsigned op, uint64_t operand, int flags,
                       int order, abi_accessed *callback, void *context, void *data);
typedef int abi_fetch_atomic(struct abi_btl *btl, struct abi_endpoint *endpoint, void *local,
                             uint64_t remote, struct abi_handle *local_handle,
                             struct abi_handle *remote_handle, unsigned op, uint64_t operand,
                             int flags, int order, abi_accessed *callback, void *context,
                             void *data);
typedef int abi_compare_swap(struct abi_btl *btl, struct abi_endpoint *endpoint, void *local,
                             uint64_t remote, struct abi_handle *local_handle,
                             struct abi_handle *remote_handle, uint64_t compare, uint64_t value,
                             int flags, int order, abi_accessed *callback, void *context,
                             void *data);
typedef struct abi_handle *abi_register(struct abi_btl *btl, struct abi_endpoint *endpoint,
                                        void *base, size_t size, uint32_t flags);
typedef int abi_deregister(struct abi_btl *btl, struct abi_handle *handle);
typedef int abi_watch_errors(struct abi_btl *btl, abi_failed *callback);
typedef struct abi_btl **abi_start_btl(int *count, bool progress_threads, bool mpi_threads);

struct abi_btl_component {     /* = mca_btl_base_component_t, whole */
    struct abi_component base; /* = btl_version */
    uint64_t unread_metadata[ABI_METADATA_WORDS];
    abi_start_btl *start;  /* = btl_init */
    int (*progress)(void); /* = btl_progress */
};

/*
 * The last members of Open MPI's structure depend on its support for CUDA. `unread_end` covers
 * them: it stays zero, and is longer than they are in any build.
 */
struct abi_btl {                         /* = mca_btl_base_module_t, with room */
    struct abi_btl_component *component; /* = btl_component */
    size_t eager_limit;                  /* = btl_eager_limit */
    size_t rndv_eager_limit;             /* = btl_rndv_eager_limit */
    size_t max_send_size;                /* = btl_max_send_size */
    size_t rdma_pipeline_send_length;    /* = btl_rdma_pipeline_send_length */
    size_t rdma_pipeline_frag_size;      /* = btl_rdma_pipeline_frag_size */
    size_t min_rdma_pipeline_size;       /* = btl_min_rdma_pipeline_size */
    uint32_t exclusivity;                /* = btl_exclusivity */
    uint32_t latency;                    /* = btl_latency */
    uint32_t bandwidth;                  /* = btl_bandwidth */
    uint32_t flags;                      /* = btl_flags */
    uint32_t atomic_flags;               /* = btl_atomic_flags */
    size_t handle_size;                  /* = btl_registration_handle_size */
    size_t get_limit;                    /* = btl_get_limit */
    size_t unread_get_alignment;
    size_t put_limit; /* = btl_put_limit */
    size_t unread_put_alignment;
    size_t unregistered_get_limit; /* = btl_get_local_registration_threshold */
    size_t unregistered_put_limit; /* = btl_put_local_registration_threshold */
    abi_add_procs *add_procs;      /* = btl_add_procs */
    abi_del_procs *del_procs;      /* = btl_del_procs */
    void *unread_register;
    abi_finalize *finalize;            /* = btl_finalize */
    abi_alloc *alloc;                  /* = btl_alloc */
    abi_free *free;                    /* = btl_free */
    abi_prepare *prepare;              /* = btl_prepare_src */
    abi_send *send;                    /* = btl_send */
    abi_send_now *send_now;            /* = btl_sendi */
    abi_transfer *put;                 /* = btl_put */
    abi_transfer *get;                 /* = btl_get */
    abi_dump *dump;                    /* = btl_dump */
    abi_atomic *atomic;                /* = btl_atomic_op */
    abi_fetch_atomic *fetch_atomic;    /* = btl_atomic_fop */
    abi_compare_swap *compare_swap;    /* = btl_atomic_cswap */
    abi_register *register_memory;     /* = btl_register_mem */
    abi_deregister *deregister_memory; /* = btl_deregister_mem */
    void *unread_pool;
    abi_watch_errors *watch_errors; /* = btl_register_error */
    uint64_t unread_end[48];
};

/* The registration cache */

struct abi_cache;
struct abi_cache_entry; /* = mca_rcache_base_registration_t */

/*
 * An entry's access flags are found from its end, because support for CUDA adds a member before
 * them, but none after them.
 */
enum {
    ABI_ACCESS_FROM_END = 72 /* = FROM_END(mca_rcache_base_registration_t, access_flags) */
};

typedef int abi_fill_entry(void *context, void *base, size_t size, struct abi_cache_entry *entry);
typedef int abi_empty_entry(void *context, struct abi_cache_entry *entry);
typedef int abi_cache_acquire(struct abi_cache *cache, void *base, size_t size, uint32_t flags,
                              int32_t access, struct abi_cache_entry **entry);
typedef int abi_cache_release(struct abi_cache *cache, struct abi_cache_entry *entry);

struct abi_cache_user {     /* = mca_rcache_base_resources_t, whole */
    char *name;             /* = cache_name */
    void *context;          /* = reg_data */
    size_t entry_size;      /* = sizeof_reg */
    abi_fill_entry *fill;   /* = register_mem */
    abi_empty_entry *empty; /* = deregister_mem */
};

struct abi_cache { /* = mca_rcache_base_module_t */
    void *unread_component;
    abi_cache_acquire *acquire; /* = rcache_register */
    abi_cache_release *release; /* = rcache_deregister */
};

#endif
