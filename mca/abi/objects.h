/* SPDX-License-Identifier: BSD-3-Clause */
/* MPI's objects that both windows and collectives use. series.h explains the notation. */
#ifndef MCA_ABI_OBJECTS_H
#define MCA_ABI_OBJECTS_H

#include "mca/abi/base.h"

struct abi_communicator; /* = struct ompi_communicator_t */
struct abi_mpi_datatype; /* = struct ompi_datatype_t */
struct abi_mpi_proc;     /* = struct ompi_proc_t */
struct abi_handles;      /* = opal_pointer_array_t */

enum {
    ABI_LISTS_EACH_RANK = 1 << 2, /* = OMPI_GROUP_DENSE */
    ABI_UNDEFINED = -32766,       /* = MPI_UNDEFINED */
};

/* MPI's error classes, which Open MPI returns to the program unchanged. */
enum {
    ABI_ERR_BUFFER = 1,      /* = MPI_ERR_BUFFER */
    ABI_ERR_TYPE = 3,        /* = MPI_ERR_TYPE */
    ABI_ERR_RANK = 6,        /* = MPI_ERR_RANK */
    ABI_ERR_REQUEST = 7,     /* = MPI_ERR_REQUEST */
    ABI_ERR_GROUP = 9,       /* = MPI_ERR_GROUP */
    ABI_ERR_OP = 10,         /* = MPI_ERR_OP */
    ABI_ERR_NO_MEM = 39,     /* = MPI_ERR_NO_MEM */
    ABI_ERR_RMA_SYNC = 47,   /* = MPI_ERR_RMA_SYNC */
    ABI_ERR_RMA_RANGE = 68,  /* = MPI_ERR_RMA_RANGE */
    ABI_ERR_RMA_ATTACH = 69, /* = MPI_ERR_RMA_ATTACH */
    ABI_ERR_RMA_FLAVOR = 70, /* = MPI_ERR_RMA_FLAVOR */
};

/*
 * An odd value in `procs` is not a pointer. It encodes the name of a process that Open MPI has not
 * looked up yet; abi_name_in_word decodes it.
 */
struct abi_group { /* = struct ompi_group_t */
    uint64_t unread_object[ABI_OBJECT_WORDS];
    int size; /* = grp_proc_count */
    int rank; /* = grp_my_rank */
    int unread_number;
    struct abi_mpi_proc **procs; /* = grp_proc_pointers */
    uint32_t flags;              /* = grp_flags */
};

static inline struct abi_name abi_name_in_word(uintptr_t odd_word)
{
    return (struct abi_name){.job = (uint32_t) ((odd_word & 0xffff0000) | (odd_word & 0xffff) >> 1),
                             .rank = (uint32_t) (odd_word >> 32)};
}

static inline struct abi_name abi_name_in_group(const struct abi_group *group, int rank)
{
    uintptr_t word = (uintptr_t) group->procs[rank];

    return word % 2 == 0 ? ((const struct abi_proc *) group->procs[rank])->name
                         : abi_name_in_word(word);
}

struct abi_mpi_operation { /* = struct ompi_op_t */
    uint64_t unread[ABI_OBJECT_WORDS + 8];
    unsigned unread_type;
    uint32_t flags; /* = o_flags */
    int number;     /* = o_f_to_c_index */
};

struct abi_status { /* = ompi_status_public_t, whole */
    int unread_envelope[2];
    int error; /* = MPI_ERROR */
    int unread_cancelled;
    size_t unread_count;
};

struct abi_request { /* = struct ompi_request_t */
    uint64_t unread_item[ABI_POOL_ITEM_WORDS];
    unsigned kind;             /* = req_type */
    struct abi_status status;  /* = req_status */
    volatile void *completion; /* = req_complete */
    volatile unsigned state;   /* = req_state */
    bool unread_persistent;
    int fortran_handle; /* = req_f_to_c_index */
    void *unread_start;
    int (*free)(struct abi_request **request); /* = req_free */
    void *unread_callbacks[3];
    void *owner; /* = req_mpi_object */
};

#endif
