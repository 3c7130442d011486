/* SPDX-License-Identifier: BSD-3-Clause */
/* MCA variables: the transport's own, and those that every BTL has. */
#include "mca/btl_fabric.h"

#include <string.h>

#include "opal/mca/base/mca_base_var.h"
#include "opal/mca/btl/base/base.h"
#include "opal/util/argv.h"

enum {
    HEADER_MOST = 128, /* of ob1's */
    FRAGMENT_DEFAULT = 64 * 1024 + HEADER_MOST,
    /* On a socket, two copies of this much cost less than a rendezvous. */
    SOCKET_EAGER_LIMIT = 128 * 1024 + HEADER_MOST,
    /* Above this, one read between processes beats shm's small packets. */
    ONE_HOST_EAGER_LIMIT = 8 * 1024 + HEADER_MOST,
    LATER_FRAGMENT_DEFAULT = 126 * 1024, /* just within two TCP segments, with offload */
    FRAGMENT_LEAST = 256,
    SOFTWARE_EXCLUSIVITY = 512, /* above btl/tcp, and below any BTL for a NIC */
};

/* Strings, so that the transport's parsers see what was typed. Open MPI owns the memory. */
static char *values[FAB_PARAMETER_COUNT];

static void set_standard_defaults(mca_btl_base_module_t *btl)
{
    btl->btl_exclusivity = SOFTWARE_EXCLUSIVITY;
    btl->btl_flags = MCA_BTL_FLAGS_SEND | MCA_BTL_FLAGS_SEND_INPLACE | MCA_BTL_FLAGS_RDMA
                     | MCA_BTL_FLAGS_ATOMIC_OPS | MCA_BTL_FLAGS_ATOMIC_FOPS;
    btl->btl_atomic_flags = MCA_BTL_ATOMIC_SUPPORTS_ADD | MCA_BTL_ATOMIC_SUPPORTS_AND
                            | MCA_BTL_ATOMIC_SUPPORTS_OR | MCA_BTL_ATOMIC_SUPPORTS_XOR
                            | MCA_BTL_ATOMIC_SUPPORTS_LAND | MCA_BTL_ATOMIC_SUPPORTS_LOR
                            | MCA_BTL_ATOMIC_SUPPORTS_LXOR | MCA_BTL_ATOMIC_SUPPORTS_SWAP
                            | MCA_BTL_ATOMIC_SUPPORTS_CSWAP | MCA_BTL_ATOMIC_SUPPORTS_32BIT;
    btl->btl_registration_handle_size = sizeof(struct fab_handle);

    btl->btl_eager_limit = FRAGMENT_DEFAULT;
    btl->btl_rndv_eager_limit = FRAGMENT_DEFAULT;
    btl->btl_max_send_size = LATER_FRAGMENT_DEFAULT;

    /* The transport cuts and stripes a transfer better when it is given the whole. */
    btl->btl_get_limit = SIZE_MAX;
    btl->btl_put_limit = SIZE_MAX;
    btl->btl_min_rdma_pipeline_size = SIZE_MAX / 2;
    btl->btl_rdma_pipeline_send_length = FRAGMENT_DEFAULT;
    btl->btl_rdma_pipeline_frag_size = 64 * FAB_MIB;

    /*
     * These are ranks, not measurements. An outranked BTL still takes its share of a peer's RDMA
     * weight, and ob1 stops using RDMA on one that has under half: so claim no more than btl/self.
     */
    btl->btl_bandwidth = 100;
    btl->btl_latency = 10;
}

void mca_btl_fabric_register_params(void)
{
    mca_base_component_t *component = &mca_btl_fabric_component.btl_version;

    for (size_t i = 0; i < FAB_PARAMETER_COUNT; i++) {
        const struct fab_parameter *parameter = &fab_parameters[i];

        values[i] = (char *) parameter->default_value;
        (void) mca_base_component_var_register(
            component, parameter->name, parameter->help, MCA_BASE_VAR_TYPE_STRING, NULL, 0, 0,
            OPAL_INFO_LVL_1 + parameter->level - 1, MCA_BASE_VAR_SCOPE_READONLY, &values[i]);
    }
    set_standard_defaults(&mca_btl_fabric.super);
    (void) mca_btl_base_param_register(component, &mca_btl_fabric.super);
}

static bool check_size(const char *name, size_t size, size_t least, size_t most,
                       struct fab_text *error)
{
    if (size >= least && size <= most) {
        return true;
    }
    fab_text_set(error, "btl_fabric_%s: \"%zu\" is not valid; use a size ", name, size);
    if (most == SIZE_MAX) {
        fab_text_add(error, "of at least %zu", least);
    } else {
        fab_text_add(error, "from %zu to %zu", least, most);
    }
    return false;
}

bool mca_btl_fabric_read_params(struct fab_text *error)
{
    const mca_btl_base_module_t *btl = &mca_btl_fabric.super;

    fab_settings_init(&mca_btl_fabric.settings);
    for (size_t i = 0; i < FAB_PARAMETER_COUNT; i++) {
        if (!fab_settings_set(&mca_btl_fabric.settings, fab_parameters[i].name,
                              values[i] != NULL ? values[i] : "", error)) {
            return false;
        }
    }
    return check_size("eager_limit", btl->btl_eager_limit, FRAGMENT_LEAST, FAB_MESSAGE_MAX, error)
           && check_size("rndv_eager_limit", btl->btl_rndv_eager_limit, 0, FAB_MESSAGE_MAX, error)
           && check_size("max_send_size", btl->btl_max_send_size, FRAGMENT_LEAST, FAB_MESSAGE_MAX,
                         error)
           && check_size("rdma_pipeline_frag_size", btl->btl_rdma_pipeline_frag_size, 1, SIZE_MAX,
                         error);
}

/* ob1 has one limit for all of a BTL's peers, so it moves only where they are all of one kind. */
void mca_btl_fabric_choose_eager_limit(bool only_shm, bool only_sockets)
{
    if ((only_shm || only_sockets) && mca_btl_fabric_param_is_default("eager_limit")) {
        mca_btl_fabric.super.btl_eager_limit = only_shm ? ONE_HOST_EAGER_LIMIT : SOCKET_EAGER_LIMIT;
    }
}

bool mca_btl_fabric_param_is_default(const char *name)
{
    int index = mca_base_var_find("opal", "btl", "fabric", name);
    mca_base_var_source_t source;

    return index < 0 || mca_base_var_get_value(index, NULL, &source, NULL) != OPAL_SUCCESS
           || source == MCA_BASE_VAR_SOURCE_DEFAULT;
}

const void *mca_btl_fabric_host_param(const char *full_name)
{
    const void *storage = NULL;
    int index;

    if (mca_base_var_find_by_name(full_name, &index) != OPAL_SUCCESS
        || mca_base_var_get_value(index, &storage, NULL, NULL) != OPAL_SUCCESS) {
        return NULL;
    }
    return storage;
}

bool mca_btl_fabric_is_listed(const char *framework, const char *component, bool excluded)
{
    const char *const *selection = (const char *const *) mca_btl_fabric_host_param(framework);
    bool found = false;
    char **names;

    if (selection == NULL || *selection == NULL || (**selection == '^') != excluded) {
        return false;
    }
    names = opal_argv_split(*selection + excluded, ',');
    for (size_t i = 0; names != NULL && names[i] != NULL; i++) {
        found |= strcmp(names[i], component) == 0;
    }
    opal_argv_free(names);
    return found;
}
