/* SPDX-License-Identifier: BSD-3-Clause */
/* A libfabric in memory. It aborts the test if the transport breaks one of its rules. */
#ifndef SIM_NETWORK_H
#define SIM_NETWORK_H

#include "test/unit/sim/system.h"

enum {
    SIM_HOSTS_MAX = 8,
    SIM_NICS_MAX = 2,
    SIM_REUSED = 0xee /* fills memory that has gone back to the application */
};

/* The name picks the transport's traits. */
struct sim_provider {
    const char *name;
    bool connected;
    bool has_ip;
    bool reorders;
    bool completes_writes_early; /* it ignores FI_DELIVERY_COMPLETE */
    int mr_mode;
    size_t inject_size;
    size_t iov_limit;
    size_t message_limit;
    size_t queue_size;
};

extern const struct sim_provider sim_tcp, sim_verbs, sim_rxm, sim_efa, sim_shm, sim_udp;

struct sim_network {
    const struct sim_provider *provider; /* between hosts; sim_shm is offered beside it */
    unsigned nic_count;
    unsigned calling_host; /* of the process that is opening its transport */
    bool offers_shm;

    fab_time distance;      /* the least delay */
    fab_time delay;         /* the longest usual one on top of that */
    unsigned busy_percent;  /* of posts, that meet -FI_EAGAIN */
    size_t refused_from;    /* sends, reads and writes this long always meet it; 0 for none */
    unsigned stall_percent; /* of parcels, that are held up for long */
    bool streams_are_dead;  /* nothing arrives on them */
    bool dead[SIM_HOSTS_MAX][SIM_NICS_MAX]; /* traffic waits, and nobody is told */

    unsigned lost_percent;    /* of datagrams */
    unsigned doubled_percent; /* likewise */
    size_t lost_from;         /* datagrams this long are all lost; 0 for none */
    fab_time datagram_delay;
    uint32_t retransmitted; /* as each TCP socket reports it */
    size_t segment_size;    /* of TCP; 0 for Ethernet's */
    bool lacks_udp;
    size_t longest_datagram; /* so far */

    unsigned open_objects;
    uint64_t refused_accesses; /* reads and writes with a bad key, range or right */
};

extern struct sim_network network;

/* Moves all that is due. False if nothing was. */
bool sim_network_run(void);
bool sim_network_is_empty(void);

/* Breaks one end of some connection; the other hears of it later. False if there is none. */
bool sim_reset_a_connection(void);

/* Fails every connection on the NIC, as a pulled cable does on hardware. */
void sim_reset_nic(unsigned host, unsigned nic);

/* Once every transport has closed. */
void sim_network_clear(void);

#endif
