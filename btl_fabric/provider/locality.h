/* SPDX-License-Identifier: BSD-3-Clause */
/* Orders a host's NICs for one rank: nearest first, with ranks spread over equally near ones. */

#ifndef BTL_FABRIC_PROVIDER_LOCALITY_H
#define BTL_FABRIC_PROVIDER_LOCALITY_H

#include <hwloc.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* How to find a NIC in the topology: by PCI address if it has one, else by name. */
struct fab_nic_place {
    const char *name; /* OS device or interface, such as mlx5_0 or eth0; may be NULL */
    bool has_pci;
    uint16_t pci_domain;
    uint8_t pci_bus, pci_device, pci_function;
};

/*
 * Fills order[0..count) with indices into nics, best first for the calling process, and returns how
 * many of them are the nearest. NICs that hwloc does not know come last. If hwloc fails or knows
 * none, all are equally near and the order is a rotation by local rank.
 *
 * The ranks of a host must list their NICs in the same order for the spread to be even.
 */
size_t fab_locality_order(const struct fab_nic_place *nics, size_t count, unsigned local_rank,
                          size_t *order);

/* Like fab_locality_order, for a process with the given binding in a loaded topology. */
size_t fab_locality_order_in(hwloc_topology_t topology, hwloc_const_cpuset_t binding,
                             const struct fab_nic_place *nics, size_t count, unsigned local_rank,
                             size_t *order);

#endif
