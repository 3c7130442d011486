/* SPDX-License-Identifier: BSD-3-Clause */
/* Measures the link to one other host through the transport. Every wait has a deadline. */
#ifndef DOCTOR_PROBE_H
#define DOCTOR_PROBE_H

#include "btl_fabric/transport.h"

/* What one host saw of another: the time of a small message, and the rate of data from there. */
struct measurement {
    bool alive;
    double microseconds;
    double megabytes_per_second;
    /* These two are of the other direction, since only a sender knows of its losses. */
    double segments_sent;
    double segments_lost;
};

struct prober;

/* Becomes the host's receiver, so it comes before the transport is opened. */
struct prober *prober_create(struct fab_process *process, fab_time timeout);

/* Takes over the transport, which may be NULL. Returns what a partner needs, as memory to free. */
void *prober_start(struct prober *prober, struct fab_transport *transport, size_t *card_size);

/*
 * Both partners call this at about the same time, and the lower rank measures first. For a link
 * that is not alive, `cause` says why.
 */
struct measurement prober_measure(struct prober *prober, int rank, const void *card,
                                  size_t card_size, struct fab_text *cause);

void prober_destroy(struct prober *prober);

#endif
