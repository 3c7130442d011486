/* SPDX-License-Identifier: BSD-3-Clause */
/* Registers and reads the MCA variables: the transport's own, and those that every BTL has. */
#include "mca/btl_fabric.h"

enum {
    HEADER_MOST = 128, /* room for the longest of ob1's headers */
    /*
     * The default eager limit, which is close to btl/tcp's. A message below the limit is sent
     * without waiting for its receive, so a higher limit would let a fast sender pile up unexpected
     * messages at a receiver where btl/tcp would have made it wait.
     */
    FRAGMENT_DEFAULT = 64 * 1024 + HEADER_MOST,
    /* Above this size, one read from the other process is faster than shm's small packets. */
    ONE_HOST_EAGER_LIMIT = 8 * 1024 + HEADER_MOST,
    /*
     * The default max_send_size: the size of the fragments after a rendezvous's first. With its
     * headers, it fits in two of the 64 KiB segments that TCP segmentation offload uses.
     */
    LATER_FRAGMENT_DEFAULT = 126 * 1024,
    FRAGMENT_LEAST = 256,
    SOFTWARE_EXCLUSIVITY = 512, /* above btl/tcp, and below any BTL for a NIC */
};

/* The values are strings so that the transport's parsers see what was typed. Open MPI owns them. */
static char *values[FAB_PARAMETER_COUNT];

static void set_standard_defaults(struct abi_btl *btl)
{
    btl->exclusivity = SOFTWARE_EXCLUSIVITY;
    btl->flags =
        ABI_SENDS | ABI_SENDS_IN_PLACE | ABI_PUTS_AND_GETS | ABI_DOES_ATOMICS | ABI_FETCHES_ATOMICS;
    btl->atomic_flags = ABI_CAN_ADD | ABI_CAN_AND | ABI_CAN_OR | ABI_CAN_XOR | ABI_CAN_LOGICAL_AND
                        | ABI_CAN_LOGICAL_OR | ABI_CAN_LOGICAL_XOR | ABI_CAN_SWAP
                        | ABI_CAN_COMPARE_SWAP | ABI_CAN_32_BITS;
    btl->handle_size = sizeof(struct fab_handle);

    btl->eager_limit = FRAGMENT_DEFAULT;
    btl->rndv_eager_limit = FRAGMENT_DEFAULT;
    btl->max_send_size = LATER_FRAGMENT_DEFAULT;

    /* The transport splits and stripes a transfer better if it is given all of it at once. */
    btl->get_limit = SIZE_MAX;
    btl->put_limit = SIZE_MAX;
    btl->min_rdma_pipeline_size = SIZE_MAX / 2;
    btl->rdma_pipeline_send_length = FRAGMENT_DEFAULT;
    btl->rdma_pipeline_frag_size = 64 * FAB_MIB;

    /*
     * These figures are not measurements; Open MPI only compares them with those of other BTLs. It
     * gives each RDMA-capable BTL that reaches a peer a weight in proportion to its bandwidth, even
     * a BTL that carries no messages to that peer because another has a higher exclusivity. ob1 may
     * stop using RDMA on a BTL whose weight is under one half. If fabric claimed more than
     * btl/self's 100, that would happen to btl/self.
     */
    btl->bandwidth = 100;
    btl->latency = 10;
}

void mca_btl_fabric_register_params(void)
{
    struct abi_component *component = &mca_btl_fabric_component.super.base;

    for (size_t i = 0; i < FAB_PARAMETER_COUNT; i++) {
        const struct fab_parameter *parameter = &fab_parameters[i];

        values[i] = (char *) parameter->default_value;
        (void) ompi.mca_base_component_var_register(
            component, parameter->name, parameter->help, ABI_TYPE_STRING, NULL, 0, 0,
            ABI_FIRST_LEVEL + parameter->level - 1, ABI_READ_ONLY, &values[i]);
    }
    set_standard_defaults(&mca_btl_fabric.super);
    (void) ompi.mca_btl_base_param_register(component, &mca_btl_fabric.super);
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
    const struct abi_btl *btl = &mca_btl_fabric.super;

    fab_settings_init(&mca_btl_fabric.settings);
    for (size_t i = 0; i < FAB_PARAMETER_COUNT; i++) {
        if (!fab_settings_set(&mca_btl_fabric.settings, fab_parameters[i].name,
                              values[i] != NULL ? values[i] : "", error)) {
            return false;
        }
    }
    return check_size("eager_limit", btl->eager_limit, FRAGMENT_LEAST, FAB_MESSAGE_MAX, error)
           && check_size("rndv_eager_limit", btl->rndv_eager_limit, 0, FAB_MESSAGE_MAX, error)
           && check_size("max_send_size", btl->max_send_size, FRAGMENT_LEAST, FAB_MESSAGE_MAX,
                         error)
           && check_size("rdma_pipeline_frag_size", btl->rdma_pipeline_frag_size, 1, SIZE_MAX,
                         error);
}

/* ob1 has one eager limit for all of a BTL's peers, so lower it only if shm reaches them all. */
void mca_btl_fabric_choose_eager_limit(bool only_shm)
{
    if (only_shm && abi_variable_if_set("btl_fabric_eager_limit") == NULL) {
        mca_btl_fabric.super.eager_limit = ONE_HOST_EAGER_LIMIT;
    }
}
