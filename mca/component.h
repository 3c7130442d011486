/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The component structure: the one symbol that Open MPI looks for. Both the plugin and the chooser
 * (chooser.c), which can be installed in its place, define it.
 */
#ifndef MCA_BTL_FABRIC_COMPONENT_H
#define MCA_BTL_FABRIC_COMPONENT_H

#include "mca/abi/btl.h"

/* A chooser may open a plugin of another release, so change this structure only by appending. */
struct mca_btl_fabric_component {
    struct abi_btl_component super;
    /* Like register_variables, for the Open MPI whose library contains the address `caller`. */
    int (*register_in)(const void *caller);
};

extern struct mca_btl_fabric_component mca_btl_fabric_component
    __attribute__((visibility("default")));

#define MCA_BTL_FABRIC_IDENTITY                                                             \
    .mca_major = ABI_MCA_MAJOR, .mca_minor = ABI_MCA_MINOR, .project = "opal",              \
    .project_major = ABI_MAJOR, .project_minor = ABI_MINOR, .framework = "btl",             \
    .framework_major = ABI_BTL_INTERFACE_MAJOR, .framework_minor = ABI_BTL_INTERFACE_MINOR, \
    .name = "fabric", .major = ABI_MAJOR, .minor = ABI_MINOR

#endif
