/* SPDX-License-Identifier: BSD-3-Clause */
/* Makes requests to the launcher, through OPAL's table of functions or directly through PMIx. */
#include "mca/abi/launcher.h"

#include <stdlib.h>

#include "mca/abi/symbols.h"

#if ABI_WRAPS_PMIX

static struct abi_value *get(const char *key, struct abi_name name)
{
    struct abi_value *value = NULL;

    return ompi.opal_pmix->get(&name, key, NULL, &value) == ABI_SUCCESS ? value : NULL;
}

uint32_t abi_job_size(void)
{
    struct abi_name job = {abi_own_name().job, (uint32_t) ABI_WHOLE_JOB};
    struct abi_value *value = get(ABI_JOB_SIZE_KEY, job);
    uint32_t size = 0;

    if (value != NULL) {
        size = ((const struct abi_number *) value)->number;
        abi_delete(value, ompi.opal_value_t_class);
    }
    return size;
}

bool abi_publish(const char *key, const void *data, size_t size)
{
    struct abi_value value = {
        .key = (char *) key, .type = ABI_BYTES, .size = (int32_t) size, .bytes = (void *) data};

    return ompi.opal_pmix->put(ABI_FOR_ALL_RANKS, &value) == ABI_SUCCESS;
}

void *abi_look_up(const char *key, struct abi_name name, bool at_once, size_t *size)
{
    struct abi_value *value = get(key, name);
    void *data = NULL;

    (void) at_once;
    if (value == NULL) {
        return NULL;
    }
    if (value->type == ABI_BYTES) {
        data = value->bytes;
        *size = (size_t) value->size;
        value->bytes = NULL;
    }
    abi_delete(value, ompi.opal_value_t_class);
    return data;
}

void abi_remove_at_exit(const char *path)
{
    if (ompi.opal_pmix->clean_up != NULL) {
        (void) ompi.opal_pmix->clean_up((char *) path, false, false, false);
    }
}

bool abi_abort_job(const char *reason)
{
    return ompi.opal_pmix->abort != NULL && ompi.opal_pmix->abort(1, reason, NULL) == ABI_SUCCESS;
}

#else

uint32_t abi_job_size(void)
{
    return ompi.opal_process_info->job_size;
}

bool abi_publish(const char *key, const void *data, size_t size)
{
    struct abi_value value = {.type = ABI_BYTES, .bytes = (char *) data, .size = size};

    return ompi.PMIx_Put(ABI_FOR_ALL_RANKS, key, &value) == 0;
}

void *abi_look_up(const char *key, struct abi_name name, bool at_once, size_t *size)
{
    struct abi_option option = {.key = ABI_AT_ONCE_KEY, .type = ABI_FLAG, .flag = true};
    struct abi_pmix_name owner = {.rank = name.rank};
    struct abi_value *value = NULL;
    void *data = NULL;

    if (ompi.opal_pmix_convert_jobid(owner.job, name.job) != ABI_SUCCESS
        || ompi.PMIx_Get(&owner, key, at_once ? &option : NULL, at_once, &value) != 0) {
        return NULL;
    }
    if (value->type == ABI_BYTES) {
        data = value->bytes;
        *size = value->size;
    }
    free(value);
    return data;
}

void abi_remove_at_exit(const char *path)
{
    (void) ompi.opal_pmix_register_cleanup((char *) path, false, false, false);
}

bool abi_abort_job(const char *reason)
{
    return ompi.PMIx_Abort(1, reason, NULL, 0) == 0;
}

#endif
