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
    bool near;                /* no other NIC is nearer to this rank */
    bool source_routed;       /* a routing rule selects by this address */
    uint64_t megabits;        /* 0 if unknown */
};

/* Fills up to FAB_RAILS_MAX entries, best first. If there are none, `error` says why. */
size_t fab_choose_nics(const struct fab_offer *offer, const struct fab_settings *settings,
                       const struct fab_process *process, struct fab_nic *nics,
                       struct fab_text *error);

void fab_nic_describe(const struct fab_nic *nic, struct fab_text *text);

/* The host's IPv4 and IPv6 addresses that the settings allow, whatever the provider. */
size_t fab_list_allowed_ips(const struct fab_settings *settings, struct fab_ip *ips, size_t most);

#endif
