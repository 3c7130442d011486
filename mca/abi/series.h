/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Everything that differs between the series of Open MPI, in layout or in behaviour, with one table
 * for each series. configure defines ABI_MAJOR, ABI_MINOR and ABI_DEBUG for the Open MPI that it
 * found. Each macro is described where it is first defined; the description of a switch says what
 * holds when it is 1, even where the value below it is 0.
 *
 * In this folder, a comment "= NAME" gives Open MPI's name for a structure, member or constant, and
 * test/abi checks each such declaration against Open MPI's headers. A structure declares only the
 * start of Open MPI's, unless it is marked "whole" (the same size) or "with room" (at least as
 * large). Members whose names start with "unread" only take up space.
 *
 * Two words stand in place of a name. "symbols" marks a table in which each member points to Open
 * MPI's function or variable of the same name. "unchecked" marks a structure that test/abi skips.
 * Macros such as WORDS and FROM_END in these comments are defined in test/abi/real.h.
 */
#ifndef MCA_ABI_SERIES_H
#define MCA_ABI_SERIES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The sizes, in words, of the base classes of Open MPI's objects. --enable-debug enlarges them. */
enum {
    ABI_OBJECT_WORDS = ABI_DEBUG ? 5 : 2,     /* = WORDS(opal_object_t) */
    ABI_LIST_ITEM_WORDS = ABI_DEBUG ? 9 : 5,  /* = WORDS(opal_list_item_t) */
    ABI_POOL_ITEM_WORDS = ABI_DEBUG ? 11 : 7, /* = WORDS(opal_free_list_item_t) */
};

_Static_assert(sizeof(void *) == sizeof(uint64_t), "these tables are for 64-bit hosts");

struct abi_datatype;

#if ABI_MAJOR == 4 /* Open MPI 4.1 */

/* The launcher is reached through a table of OPAL's, and not through PMIx's own functions. */
#define ABI_WRAPS_PMIX 1
/* The accelerator framework handles device memory. Otherwise only a build for CUDA does. */
#define ABI_HAS_ACCELERATORS 0
/* A receive callback gets a special receive descriptor, which names the sender. */
#define ABI_DESCRIBES_ARRIVALS 0
/* MPI_Init polls the BTLs while MPI_COMM_WORLD exists, but is unknown to the PML. */
#define ABI_POLLS_BEFORE_WORLD 0
/* A job that is left with no BTL crashes, instead of failing with an error. */
#define ABI_CRASHES_WITHOUT_BTL 1
/*
 * osc/rdma outranks the other osc components, but can run only over a BTL with atomics. By offering
 * atomics, fabric would therefore change which component serves a job's windows.
 */
#define ABI_LETS_BTL_DECIDE_OSC 1
/*
 * The last release of the series in which osc/rdma has faults that give wrong results: 4 means
 * 4.1.4, and -1 means none.
 */
#define ABI_LAST_FAULTY_OSC_RDMA 4
/* ompi_osc_base_select takes the window's info as an argument. */
#define ABI_SELECTS_WITH_INFO 1
/*
 * When coll/han cannot serve a call, it repeats the call through the communicator's table. That
 * works only if coll/han is the topmost module, so coll/fabric stays out if coll/han is enabled.
 */
#define ABI_HAN_CALLS_BACK 1
/* Function pointers of a PML module between pml_add_comm and pml_irecv. */
#define ABI_SLOTS_BEFORE_RECEIVE 2
/* Words of a communicator between its groups and its error handler. */
#define ABI_WORDS_BEFORE_HANDLER 6
/* A communicator has a pointer to the MTL's state, after the pointer to the PML's. */
#define ABI_HAS_STATE_OF_MTL 0

enum {
    ABI_FIRST_AFTER_FLOATS = 22 /* = OPAL_DATATYPE_BOOL */
};

typedef char abi_text; /* a character of an info's key or value */

enum {
    ABI_ERR_LOST_RANK = 16 /* = MPI_ERR_OTHER */
};

enum {
    ABI_BTL_INTERFACE_MINOR = 1,     /* = BTL_VERSION / 10 % 10 */
    ABI_CONVERTS_NOTHING = 1 << 19,  /* = CONVERTOR_HOMOGENEOUS */
    ABI_ON_DEVICE = 0x10400000,      /* = CONVERTOR_CUDA | CONVERTOR_CUDA_UNIFIED */
    ABI_LEAVE_DEVICE_ALONE = 1 << 30 /* = CONVERTOR_SKIP_CUDA_INIT */
};

#define ABI_COMPLETES_REMOTELY 0 /* this series has no such flag */

struct abi_process {      /* = opal_process_info_t */
    char *host_name;      /* = nodename */
    char *session_folder; /* = job_session_dir */
    char *unread;
    int32_t neighbours; /* = num_local_peers */
    int32_t local_rank; /* = my_local_rank */
};

#else /* Open MPI 5.0 and 6.0 */

#define ABI_WRAPS_PMIX 0
#define ABI_HAS_ACCELERATORS 1
#define ABI_DESCRIBES_ARRIVALS 1
#define ABI_POLLS_BEFORE_WORLD 1
#define ABI_CRASHES_WITHOUT_BTL 0
#define ABI_LETS_BTL_DECIDE_OSC 0
#define ABI_LAST_FAULTY_OSC_RDMA (-1)
#define ABI_LEAVE_DEVICE_ALONE 0 /* here, checking an address does not start a device */
#define ABI_SELECTS_WITH_INFO 0
#define ABI_HAN_CALLS_BACK 0
#define ABI_SLOTS_BEFORE_RECEIVE 3
#define ABI_WORDS_BEFORE_HANDLER 4
#define ABI_HAS_STATE_OF_MTL 1

enum {
    ABI_FIRST_AFTER_FLOATS = 23 /* = OPAL_DATATYPE_BOOL */
};

typedef const char abi_text;

enum {
    ABI_ERR_LOST_RANK = 75 /* = MPI_ERR_PROC_FAILED */
};

enum {
    ABI_BTL_INTERFACE_MINOR = 3,     /* = BTL_VERSION / 10 % 10 */
    ABI_COMPLETES_REMOTELY = 1 << 23 /* = MCA_BTL_FLAGS_RDMA_REMOTE_COMPLETION */
};

struct abi_process { /* = opal_process_info_t */
    uint64_t unread_names[34];
    char *host_name; /* = nodename */
    char *unread_top_folder;
    char *session_folder; /* = job_session_dir */
    char *unread_own_folder;
    uint32_t neighbours; /* = num_local_peers */
    uint16_t local_rank; /* = my_local_rank */
    uint32_t unread_placement[7];
    uint32_t job_size; /* = num_procs */
};

#if ABI_MAJOR == 5

enum {
    ABI_CONVERTS_NOTHING = 1 << 19, /* = CONVERTOR_HOMOGENEOUS */
    ABI_ON_DEVICE = 1 << 22,        /* = CONVERTOR_ACCELERATOR */
};

/* Function pointers of an accelerator module between check_addr and mem_copy. */
#define ABI_SLOTS_BEFORE_COPY 5

#else

enum {
    ABI_CONVERTS_NOTHING = 1 << 24, /* = CONVERTOR_HOMOGENEOUS */
    ABI_ON_DEVICE = 1 << 28,        /* = CONVERTOR_ACCELERATOR */
};

#define ABI_SLOTS_BEFORE_COPY 7

#endif
#endif

#if ABI_MAJOR < 6 /* Open MPI 4.1 and 5.0 */

/* The version of the osc interface that an osc component has to claim. */
#define ABI_OSC_INTERFACE_MAJOR 3
/* MPI_Win_shared_query may be called on any window that is not dynamic, as MPI-4.1 says. */
#define ABI_QUERIES_ANY_WINDOW 0
/* Words that a window's name takes in ompi_win_t: an array of characters, or a pointer. */
#define ABI_WINDOW_NAME_WORDS 8

/* A coll module writes its functions into the communicator's table itself. */
#define ABI_LETS_COLL_INSTALL 0
/* An asynchronous modex may still be under way when the BTLs add their peers. */
#define ABI_MODEX_MAY_LAG 1

typedef int abi_count;         /* the count in a collective, or in an access to a window */
typedef int abi_unit;          /* a window's displacement unit */
typedef const int *abi_counts; /* an array with an entry for each rank, as is abi_displacements */
typedef const int *abi_displacements;
typedef uint16_t abi_datatype_flags;

static inline int64_t abi_number_at(const int *numbers, size_t index)
{
    return numbers[index];
}

struct abi_convertor { /* = opal_convertor_t */
    uint64_t unread_object[ABI_OBJECT_WORDS];
    uint32_t unread_architecture;
    uint32_t flags; /* = flags */
    size_t unread_sizes[2];
    const struct abi_datatype *datatype; /* = pDesc */
    void *unread_description;
    size_t count; /* = count */
    size_t unread_depth;
    unsigned char *buffer; /* = pBaseBuf */
    size_t unread_state[5];
    size_t position; /* = bConverted */
};

#else /* Open MPI 6.0 */

#define ABI_OSC_INTERFACE_MAJOR 4
#define ABI_QUERIES_ANY_WINDOW 1
#define ABI_WINDOW_NAME_WORDS 1
#define ABI_LETS_COLL_INSTALL 1
#define ABI_MODEX_MAY_LAG 0

typedef size_t abi_count;
typedef ptrdiff_t abi_unit;
typedef intptr_t abi_counts;
typedef intptr_t abi_displacements;
typedef uint32_t abi_datatype_flags;

/* The lowest bit of `numbers` is set if the array holds ints, and clear for 64-bit numbers. */
static inline int64_t abi_number_at(intptr_t numbers, size_t index)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    const void *array = (const void *) (numbers & ~(intptr_t) 1);

    return numbers % 2 != 0 ? ((const int *) array)[index] : ((const int64_t *) array)[index];
}

struct abi_convertor { /* = opal_convertor_t */
    uint64_t unread_object[ABI_OBJECT_WORDS];
    const struct abi_datatype *datatype; /* = pDesc */
    void *unread_description;
    size_t count; /* = count */
    size_t unread_methods[3];
    size_t position; /* = bConverted */
    size_t unread_sizes[2];
    unsigned char *buffer; /* = pBaseBuf */
    void *unread_state[2];
    uint32_t flags; /* = flags */
};

#endif

#endif
