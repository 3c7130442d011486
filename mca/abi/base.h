/* SPDX-License-Identifier: BSD-3-Clause */
/* Open MPI's types and constants that every component uses. series.h explains the notation. */
#ifndef MCA_ABI_BASE_H
#define MCA_ABI_BASE_H

#include "mca/abi/series.h"

enum {
    ABI_SUCCESS = 0,          /* = OPAL_SUCCESS */
    ABI_OUT_OF_RESOURCE = -2, /* = OPAL_ERR_OUT_OF_RESOURCE */
    ABI_NOT_SUPPORTED = -8,   /* = OPAL_ERR_NOT_SUPPORTED */
    ABI_UNREACHABLE = -12,    /* = OPAL_ERR_UNREACH */
    ABI_NOT_AVAILABLE = -16,  /* = OPAL_ERR_NOT_AVAILABLE */
};

/*
 * The values of ompi_mpi_state during MPI_Init, and from just before the barrier in MPI_Finalize
 * until MPI_Finalize ends.
 */
enum {
    ABI_INITIALIZING = 1, /* = OMPI_MPI_STATE_INIT_STARTED */
    ABI_FINALIZING = 4    /* = OMPI_MPI_STATE_FINALIZE_PAST_COMM_SELF_DESTRUCT */
};

/* Objects */

struct abi_object;
struct abi_list;   /* = opal_list_t */
struct abi_bitmap; /* = opal_bitmap_t */

typedef void abi_destructor(struct abi_object *object);

struct abi_class { /* = opal_class_t */
    void *unread[6];
    abi_destructor **destructors; /* = cls_destruct_array */
    size_t instance_size;         /* = cls_sizeof */
};

#define ABI_OBJECT_MAGIC UINT64_C(0xdeafbeeddeafbeed)

struct abi_object { /* = opal_object_t */
#if ABI_DEBUG
    uint64_t magic; /* = obj_magic_id */
#endif
    const struct abi_class *its_class; /* = obj_class */
    int32_t references;                /* = obj_reference_count */
};

/* Components */

struct abi_framework; /* = mca_base_framework_t */

struct abi_component { /* = mca_base_component_t, whole */
    int mca_major;     /* = mca_major_version */
    int mca_minor;     /* = mca_minor_version */
    int unread_mca_release;
    char project[16];  /* = mca_project_name */
    int project_major; /* = mca_project_major_version */
    int project_minor; /* = mca_project_minor_version */
    int unread_project_release;
    char framework[32];  /* = mca_type_name */
    int framework_major; /* = mca_type_major_version */
    int framework_minor; /* = mca_type_minor_version */
    int unread_framework_release;
    char name[64];      /* = mca_component_name */
    int major;          /* = mca_component_major_version */
    int minor;          /* = mca_component_minor_version */
    int release;        /* = mca_component_release_version */
    int (*open)(void);  /* = mca_open_component */
    int (*close)(void); /* = mca_close_component */
    void *unread_query;
    int (*register_variables)(void); /* = mca_register_component_params */
    uint32_t unread_reserve[8];
};

enum {
    ABI_MCA_MAJOR = 2,      /* = MCA_BASE_VERSION_MAJOR */
    ABI_MCA_MINOR = 1,      /* = MCA_BASE_VERSION_MINOR */
    ABI_METADATA_WORDS = 5, /* = WORDS(mca_base_component_data_t) */
};

struct abi_folders { /* = opal_install_dirs_t */
    char *prefix;    /* = prefix */
};

/* Variables and counters */

enum {
    ABI_TYPE_INT = 0,                /* = MCA_BASE_VAR_TYPE_INT */
    ABI_TYPE_UNSIGNED_LONG_LONG = 3, /* = MCA_BASE_VAR_TYPE_UNSIGNED_LONG_LONG */
    ABI_TYPE_STRING = 5,             /* = MCA_BASE_VAR_TYPE_STRING */
    ABI_FIRST_LEVEL = 0,             /* = OPAL_INFO_LVL_1 */
    ABI_TUNING_LEVEL = 3,            /* = OPAL_INFO_LVL_4 */
    ABI_LAST_LEVEL = 8,              /* = OPAL_INFO_LVL_9 */
    ABI_READ_ONLY = 1,               /* = MCA_BASE_VAR_SCOPE_READONLY */
    ABI_FROM_DEFAULT = 0,            /* = MCA_BASE_VAR_SOURCE_DEFAULT */
    ABI_INTERNAL = 1,                /* = MCA_BASE_VAR_FLAG_INTERNAL */
    ABI_UNBOUND = 0,                 /* = MCA_BASE_VAR_BIND_NO_OBJECT */
    ABI_COUNTS_UP = 6,               /* = MCA_BASE_PVAR_CLASS_COUNTER */
    ABI_COUNTER_READ_ONLY = 1 << 7,  /* = MCA_BASE_PVAR_FLAG_READONLY */
    ABI_COUNTER_ALWAYS_ON = 1 << 8,  /* = MCA_BASE_PVAR_FLAG_CONTINUOUS */
};

struct abi_enumerator; /* = mca_base_var_enum_t */

struct abi_variable { /* = mca_base_var_t */
    uint64_t unread_start[ABI_OBJECT_WORDS + 3];
    char *name; /* = mbv_full_name */
    uint64_t unread_names[ABI_OBJECT_WORDS + 5];
    unsigned flags; /* = mbv_flags */
};

struct abi_counter { /* = mca_base_pvar_t */
    uint64_t unread[ABI_OBJECT_WORDS + 10];
    void *context; /* = ctx */
};

typedef int abi_read_counter(const struct abi_counter *counter, void *value, void *object);
typedef int abi_write_counter(struct abi_counter *counter, const void *value, void *object);
typedef int abi_notify_counter(struct abi_counter *counter, unsigned event, void *object,
                               int *count);

/* Processes */

struct abi_name {  /* = opal_process_name_t, whole */
    uint32_t job;  /* = jobid */
    uint32_t rank; /* = vpid */
};

struct abi_proc { /* = opal_proc_t */
    uint64_t unread[ABI_LIST_ITEM_WORDS];
    struct abi_name name; /* = proc_name */
};

/* Datatypes. A convertor's flags include the following flags of its datatype. */

enum {
    ABI_ITEM_IS_CONTIGUOUS = 1 << 4, /* = OPAL_DATATYPE_FLAG_CONTIGUOUS */
    ABI_ITEMS_ARE_ADJACENT = 1 << 5, /* = OPAL_DATATYPE_FLAG_NO_GAPS */
};

struct abi_datatype { /* = opal_datatype_t */
    uint64_t unread_object[ABI_OBJECT_WORDS];
    abi_datatype_flags flags; /* = flags */
    uint32_t basics;          /* = bdt_used */
    size_t size;              /* = size */
    ptrdiff_t first_byte;     /* = true_lb */
    ptrdiff_t end;            /* = true_ub */
    ptrdiff_t lower_bound;    /* = lb */
    ptrdiff_t upper_bound;    /* = ub */
};

/* Memory hooks */

enum {
    ABI_SEES_FREE = 1,   /* = OPAL_MEMORY_FREE_SUPPORT */
    ABI_SEES_MUNMAP = 2, /* = OPAL_MEMORY_MUNMAP_SUPPORT */
};

typedef void abi_release_hook(void *base, size_t size, void *context, bool from_allocator);

#endif
