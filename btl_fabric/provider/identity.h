/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Hashes that tell whether two processes can share memory, or share a network stack. Equal host
 * names are not enough to prove either.
 */
#ifndef FAB_IDENTITY_H
#define FAB_IDENTITY_H

#include <stdint.h>

/*
 * Equal for processes that can use the shm provider together: they have the same kernel, host name,
 * /dev/shm, PID namespace, user and release of libfabric. The kernel may still forbid them to read
 * each other's memory directly.
 */
uint64_t fab_shm_identity(const char *host_name);

/* Equal for processes that share a network stack. */
uint64_t fab_network_identity(void);

#endif
