/* SPDX-License-Identifier: BSD-3-Clause */
/* What differs between providers, beyond what fi_info says. No other file knows their names. */
#ifndef FAB_TRAITS_H
#define FAB_TRAITS_H

#include <rdma/fabric.h>
#include <stdbool.h>

/* How to learn that a write is visible at its target. */
enum fab_put_proof {
    FAB_PROOF_DELIVERY,   /* FI_DELIVERY_COMPLETE is honoured */
    FAB_PROOF_COMPLETION, /* the writer does the copy, so any completion will do */
    FAB_PROOF_READ_BACK,  /* only a read behind it tells */
};

struct fab_traits {
    const char *name;
    const char *alias;          /* its name in other releases of libfabric */
    const char *skipped_fabric; /* the start of a fabric name that is better left alone */
    uint32_t until_version;     /* the row is for releases before this one; 0 for all */
    int rank;                   /* the highest wins; 0 is used only when asked for */
    size_t packet_limit;        /* 0 for FAB_PACKET_MAX */
    size_t file_size;           /* what an endpoint may take of /dev/shm */
    unsigned peer_limit;        /* ranks on a host, leaving room for spawned ones; 0 for any */
    unsigned wait_quirks;       /* of enum fab_wait_quirk */
    enum fab_put_proof put_proof;
    bool shared_memory;
    bool hardware;      /* it drives a NIC: polls are cheap, and registration pins pages */
    bool one_domain;    /* one domain can serve the connections of all interfaces */
    bool never_inject;  /* it overruns a queue unless every send is counted to its completion */
    bool fragile_reads; /* closing an endpoint frees a half-received read twice */
};

/* A provider that the table lacks gets cautious defaults. */
const struct fab_traits *fab_traits_of(const struct fi_info *info);

/* Whether the user's `word` means `provider`: its name, its core's, or an alias of that. */
bool fab_provider_matches(const char *provider, const char *word);

/* Whether the word means any provider in the table, present or not. */
bool fab_provider_known(const char *word);

#endif
