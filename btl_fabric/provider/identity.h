/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Hashes that tell whether two processes can share memory, or share a network stack. Equal host
 * names are not enough to prove either.
 */
#ifndef FAB_IDENTITY_H
#define FAB_IDENTITY_H

#include <stdint.h>

/* Equal for processes that can read each other's memory, and each other's files in /dev/shm. */
uint64_t fab_shm_identity(const char *host_name);

/* Equal for processes that share a network stack. */
uint64_t fab_network_identity(void);

#endif
