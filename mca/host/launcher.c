/* SPDX-License-Identifier: BSD-3-Clause */
/* Asks the launcher, through OPAL's table or through PMIx's own functions. */
#include "mca/host/launcher.h"

#include <stdlib.h>

#include "mca/host/symbols.h"

#if HOST_WRAPS_PMIX

static struct host_value *get(const char *key, struct host_name name)
{
    struct host_value *value = NULL;

    return ompi.opal_pmix->get(&name, key, NULL, &value) == HOST_SUCCESS ? value : NULL;
}

uint32_t host_job_size(void)
{
    struct host_name job = {host_own_name().job, (uint32_t) HOST_WHOLE_JOB};
    struct host_value *value = get(HOST_JOB_SIZE_KEY, job);
    uint32_t size = 0;

    if (value != NULL) {
        size = ((const struct host_number *) value)->number;
        host_delete(value, ompi.opal_value_t_class);
    }
    return size;
}

bool host_publish(const char *key, const void *data, size_t size)
{
    struct host_value value = {
        .key = (char *) key, .type = HOST_BYTES, .size = (int32_t) size, .bytes = (void *) data};

    return ompi.opal_pmix->put(HOST_FOR_ALL_RANKS, &value) == HOST_SUCCESS;
}

void *host_look_up(const char *key, struct host_name name, bool at_once, size_t *size)
{
    struct host_value *value = get(key, name);
    void *data = NULL;

    (void) at_once;
    if (value == NULL) {
        return NULL;
    }
    if (value->type == HOST_BYTES) {
        data = value->bytes;
        *size = (size_t) value->size;
        value->bytes = NULL;
    }
    host_delete(value, ompi.opal_value_t_class);
    return data;
}

void host_remove_at_exit(const char *path)
{
    if (ompi.opal_pmix->clean_up != NULL) {
        (void) ompi.opal_pmix->clean_up((char *) path, false, false, false);
    }
}

bool host_abort_job(const char *reason)
{
    return ompi.opal_pmix->abort != NULL && ompi.opal_pmix->abort(1, reason, NULL) == HOST_SUCCESS;
}

#else

uint32_t host_job_size(void)
{
    return ompi.opal_process_info->job_size;
}

bool host_publish(const char *key, const void *data, size_t size)
{
    struct host_value value = {.type = HOST_BYTES, .bytes = (char *) data, .size = size};

    return ompi.PMIx_Put(HOST_FOR_ALL_RANKS, key, &value) == 0;
}

void *host_look_up(const char *key, struct host_name name, bool at_once, size_t *size)
{
    struct host_option option = {.key = HOST_AT_ONCE_KEY, .type = HOST_FLAG, .flag = true};
    struct host_pmix_name owner = {.rank = name.rank};
    struct host_value *value = NULL;
    void *data = NULL;

    if (ompi.opal_pmix_convert_jobid(owner.job, name.job) != HOST_SUCCESS
        || ompi.PMIx_Get(&owner, key, at_once ? &option : NULL, at_once, &value) != 0) {
        return NULL;
    }
    if (value->type == HOST_BYTES) {
        data = value->bytes;
        *size = value->size;
    }
    free(value);
    return data;
}

void host_remove_at_exit(const char *path)
{
    (void) ompi.opal_pmix_register_cleanup((char *) path, false, false, false);
}

bool host_abort_job(const char *reason)
{
    return ompi.PMIx_Abort(1, reason, NULL, 0) == 0;
}

#endif
