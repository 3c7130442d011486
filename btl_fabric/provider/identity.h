/* SPDX-License-Identifier: BSD-3-Clause */
/* Numbers that tell whether two processes are neighbours. A host name alone does not. */
#ifndef FAB_IDENTITY_H
#define FAB_IDENTITY_H

#include <stdint.h>

/* Equal for processes that can read each other's memory, and each other's files in /dev/shm. */
uint64_t fab_shm_identity(const char *host_name);

/* Equal for processes that share a network stack. */
uint64_t fab_network_identity(void);

#endif
