/* SPDX-License-Identifier: BSD-3-Clause */
/* Queries about routing by source address ("ip rule from ..."). They send no network traffic. */
#ifndef FAB_FIB_H
#define FAB_FIB_H

#include "btl_fabric/util/ip.h"

bool fab_fib_has_rule_from(const struct fab_ip *source);

/* Whether a packet between the two addresses has a route, and leaves by that interface. */
bool fab_fib_leaves_by(const char *interface, const struct fab_ip *source,
                       const struct fab_ip *destination);

#endif
