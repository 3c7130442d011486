/* SPDX-License-Identifier: BSD-3-Clause */
/* Which of a provider's NICs and addresses this rank uses, and in what order. */
#ifndef FAB_NICS_H
#define FAB_NICS_H

#include "btl_fabric/provider/catalog.h"
#include "btl_fabric/util/ip.h"

/* One address on one NIC. */
struct fab_nic {
    struct fi_info *info;
    char name[FAB_WORD_SIZE]; /* the IP interface where there is one, else the device */
    struct fab_subnet subnet; /* AF_UNSPEC without IP */
    uint8_t interface;        /* equal for the addresses of one NIC */
    /*
     * False if this is one of the fastest NICs, and another of those is nearer to this rank's
     * cores. Slower NICs are not ranked by distance, so it is true for them.
     */
    bool near;
    /* An "ip rule from" matches this address, so packets from it may have routes of their own. */
    bool source_routed;
    uint64_t megabits; /* 0 if unknown */
};

/*
 * Stores the addresses to use in `nics`, best first, and returns their number. `nics` needs room
 * for FAB_RAILS_MAX entries, though fewer are returned. If there are none, `error` says why.
 */
size_t fab_choose_nics(const struct fab_offer *offer, const struct fab_settings *settings,
                       const struct fab_process *process, struct fab_nic *nics,
                       struct fab_text *error);

void fab_nic_describe(const struct fab_nic *nic, struct fab_text *text);

/*
 * Stores up to `most` of the host's IPv4 and IPv6 addresses that the settings allow, whatever the
 * provider, and returns their number. Loopback and link-local addresses are left out.
 */
size_t fab_list_allowed_ips(const struct fab_settings *settings, struct fab_ip *ips, size_t most);

#endif
