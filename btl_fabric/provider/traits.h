/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What differs between providers, beyond what fi_info says. Other files test these traits instead
 * of a provider's name.
 */
#ifndef FAB_TRAITS_H
#define FAB_TRAITS_H

#include <rdma/fabric.h>
#include <stdbool.h>

/* How to learn that a write is visible at its target. */
enum fab_put_proof {
    FAB_PROOF_DELIVERY,   /* FI_DELIVERY_COMPLETE is honoured */
    FAB_PROOF_COMPLETION, /* the writer does the copy, so any completion will do */
    FAB_PROOF_READ_BACK,  /* only a read that follows the write proves it */
};

struct fab_traits {
    const char *name;
    const char *alias;          /* its name in other releases of libfabric */
    const char *skipped_fabric; /* fabrics whose names start with this are not used */
    /*
     * If not NULL, a NULL-terminated list: only fabrics whose names start with an entry are used.
     */
    const char *const *fabrics;
    uint32_t skipped_protocol; /* 0 for none */
    uint32_t until_version;    /* the row is for releases before this one; 0 for all */
    int priority;              /* the highest wins; 0 is used only when asked for */
    size_t packet_limit;       /* 0 for the default, which is smaller with `hardware` */
    size_t file_size;          /* what an endpoint may take of /dev/shm */
    /*
     * The most ranks of a job that may use the provider on one host. It is below the provider's own
     * limit, to leave room for spawned ranks. Read only for `shared_memory` providers, which must
     * set it.
     */
    unsigned peer_limit;
    unsigned wait_quirks; /* of enum fab_wait_quirk */
    enum fab_put_proof put_proof;
    bool proven; /* the tests have run on it, and not only on a simulation */
    bool shared_memory;
    /*
     * Ignore the provider's FI_EP_MSG entries. It has only connectionless endpoints, but its
     * fi_getinfo reports whatever type the hints ask for.
     */
    bool connectionless_only;
    bool near_nics_only; /* an endpoint takes too much memory to have one on every NIC */
    bool hardware;       /* drives a NIC: polls are cheap, and registration pins pages */
    bool one_domain;     /* one domain can serve the connections of all interfaces */
    /*
     * Do not use fi_inject. An injected send has no completion, so it cannot be counted against the
     * domain's `post_limit`, and this provider overruns a queue if it is given too many sends.
     */
    bool never_inject;
    /*
     * Data that arrives on a connection with no receive posted waits there, without using the CPU.
     * A stream needs this, because a push arrives before its receive is posted.
     */
    bool parks;
    /*
     * If an endpoint is closed while the data of a read is partly received, the provider frees that
     * read twice. shut_down in link/connected.c avoids this by breaking the socket first.
     */
    bool fragile_reads;
};

/* A provider that the table lacks gets cautious defaults. */
const struct fab_traits *fab_traits_of(const struct fi_info *info);

/* Whether the provider's entry is one that can be used. */
bool fab_traits_admit(const struct fab_traits *traits, const struct fi_info *info);

/* The traits of the shared-memory provider that `word` means, or NULL if it means none. */
const struct fab_traits *fab_shared_memory_traits(const char *word);

/* The provider whose datagrams can go beside a TCP link. */
extern const char fab_datagram_provider[];

/* A filter for the hints' prov_name that excludes providers not worth querying here, or NULL. */
const char *fab_provider_filter(void);

/*
 * From libfabric 1.19, tcp clears 1,024 buffers of this size for each domain, 16 MiB by default.
 * They serve only early tagged messages, which we never send; longer ones would go to the heap.
 */
#define FAB_TCP_POOL_VARIABLE "FI_TCP_MAX_RX_SIZE"
#define FAB_TCP_POOL_VALUE "128"

/*
 * Whether starting libfabric would spend time on verbs although the host has no such device. Before
 * 1.19, no filter can prevent that.
 */
bool fab_verbs_starts_without_device(void);

/*
 * Whether the user's `word` means `provider`: the word is its full name, the name of its core
 * provider (the part before ';'), or an alias of the core provider.
 */
bool fab_provider_matches(const char *provider, const char *word);

/* Whether the word means any provider in the table, present or not. */
bool fab_provider_known(const char *word);

#endif
