/* SPDX-License-Identifier: BSD-3-Clause */
/* The job's launcher, through PMIx. series.h explains the notation. */
#ifndef MCA_ABI_LAUNCHER_H
#define MCA_ABI_LAUNCHER_H

#include "mca/abi/base.h"

#if ABI_WRAPS_PMIX

enum {
    ABI_FOR_ALL_RANKS = 3, /* = OPAL_PMIX_GLOBAL */
    ABI_BYTES = 20,        /* = OPAL_BYTE_OBJECT */
    ABI_WHOLE_JOB = -2,    /* = (int32_t) OPAL_VPID_WILDCARD */
};

#define ABI_JOB_SIZE_KEY "pmix.job.size" /* = OPAL_PMIX_JOB_SIZE */

struct abi_value { /* = opal_value_t */
    uint64_t unread_item[ABI_LIST_ITEM_WORDS];
    char *key;    /* = key */
    uint8_t type; /* = type */
    uint8_t unread_padding[7];
    int32_t size;   /* = data.bo.size */
    uint8_t *bytes; /* = data.bo.bytes */
};

/* The layout of struct abi_value when it holds a number. */
struct abi_number { /* = opal_value_t */
    uint64_t unread[ABI_LIST_ITEM_WORDS + 2];
    uint32_t number; /* = data.uint32 */
};

typedef int abi_abort(int status, const char *reason, struct abi_list *ranks);
typedef int abi_put_value(unsigned scope, struct abi_value *value);
typedef int abi_get_value(const struct abi_name *name, const char *key, struct abi_list *options,
                          struct abi_value **value);
typedef int abi_clean_up(char *path, bool is_folder, bool ignore, bool with_job);

struct abi_launcher { /* = opal_pmix_base_module_t */
    void *unread_life_cycle[4];
    abi_abort *abort; /* = abort */
    void *unread_fences[3];
    abi_put_value *put; /* = put */
    abi_get_value *get; /* = get */
    void *unread_services[20];
    abi_clean_up *clean_up; /* = register_cleanup */
};

#else

enum {
    ABI_FOR_ALL_RANKS = 3, /* = PMIX_GLOBAL */
    ABI_FLAG = 1,          /* = PMIX_BOOL */
    ABI_BYTES = 27,        /* = PMIX_BYTE_OBJECT */
};

#define ABI_AT_ONCE_KEY "pmix.immediate" /* = PMIX_IMMEDIATE */

struct abi_pmix_name { /* = pmix_proc_t, whole */
    char job[256];     /* = nspace */
    uint32_t rank;     /* = rank */
};

struct abi_value { /* = pmix_value_t, whole */
    uint16_t type; /* = type */
    char *bytes;   /* = data.bo.bytes */
    size_t size;   /* = data.bo.size */
    uint64_t unread;
};

/* An option whose value is a flag. */
struct abi_option { /* = pmix_info_t, whole */
    char key[512];  /* = key */
    uint64_t unread_directives;
    uint16_t type; /* = value.type */
    uint8_t unread_padding[6];
    bool flag; /* = value.data.flag */
    uint64_t unread_end[2];
};

#endif

uint32_t abi_job_size(void);

bool abi_publish(const char *key, const void *data, size_t size);

/*
 * Returns the value that rank `name` has published under `key`, which the caller frees, or NULL.
 * With ABI_WRAPS_PMIX, this waits only until the rank has published its data, with or without the
 * key. Otherwise it waits for the key, possibly for ever, unless `at_once` is set.
 */
void *abi_look_up(const char *key, struct abi_name name, bool at_once, size_t *size);

/* Has the launcher remove the file when this process ends, even if it crashes. */
void abi_remove_at_exit(const char *path);

bool abi_abort_job(const char *reason);

#endif
