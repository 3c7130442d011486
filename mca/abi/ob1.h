/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The matching queues of pml/ob1. series.h explains the notation.
 *
 * Open MPI installs no header for the structures that are marked as unchecked. They are the same in
 * 4.1, 5.0 and 6.0. As a safeguard, mca/queues.c checks the class of each list that it reads from
 * them, and the MPI tests read known tags from them.
 */
#ifndef MCA_ABI_OB1_H
#define MCA_ABI_OB1_H

#include "mca/abi/objects.h"

enum {
    ABI_ANY_SOURCE = -1,     /* = MPI_ANY_SOURCE */
    ABI_ANY_TAG = -1,        /* = MPI_ANY_TAG */
    ABI_EAGER_HEADER = 0x41, /* = MCA_BTL_TAG_PML + 1 */
    /*
     * These offsets count from the end of each structure, because the members that come earlier
     * depend on how Open MPI was configured.
     */
    ABI_SOURCE_FROM_END = 24, /* = FROM_END(mca_pml_base_request_t, req_peer) */
    ABI_TAG_FROM_END = 20,    /* = FROM_END(mca_pml_base_request_t, req_tag) */
    ABI_SIZE_FROM_END = 32,   /* = FROM_END(opal_pointer_array_t, size) */
    ABI_HANDLES_FROM_END = 8, /* = FROM_END(opal_pointer_array_t, addr) */
};

struct abi_list_item { /* = opal_list_item_t, whole */
    uint64_t unread_object[ABI_OBJECT_WORDS];
    uintptr_t next; /* = opal_list_next */
    uint64_t unread[ABI_LIST_ITEM_WORDS - ABI_OBJECT_WORDS - 1];
};

struct abi_list {                  /* = opal_list_t, whole */
    struct abi_object object;      /* = super */
    struct abi_list_item sentinel; /* = opal_list_sentinel */
    size_t length;                 /* = opal_list_length */
};

/*
 * mca_pml_ob1_comm_t consists of this structure, a mutex, the list of receives from any source,
 * another mutex, and struct abi_ob1_peers.
 */
struct abi_ob1_communicator { /* = unchecked */
    struct abi_object object;
    uint32_t receives_posted;
};

struct abi_ob1_peers { /* = unchecked */
    uintptr_t array;   /* pointers to abi_ob1_peer; 0 for a peer that was never used */
    size_t count;
};

/* mca_pml_ob1_comm_proc_t */
struct abi_ob1_peer { /* = unchecked */
    struct abi_object object;
    void *unread_proc;
    uint16_t messages_arrived;
    uint32_t messages_sent;
    void *unread_early_messages;
    struct abi_list receives;
    struct abi_list messages;
};

/* The start of mca_pml_ob1_recv_frag_t, up to the tag. It includes none of the message's data. */
struct abi_ob1_message { /* = unchecked */
    uint64_t unread_item[ABI_POOL_ITEM_WORDS];
    uint8_t header_type;
    int32_t source;
    int32_t tag;
};

#endif
