/* SPDX-License-Identifier: BSD-3-Clause */
/* Measures the link to one other host through the transport. Every wait has a deadline. */
#ifndef DOCTOR_LINK_TESTER_H
#define DOCTOR_LINK_TESTER_H

#include "btl_fabric/transport.h"

/*
 * What one host measured of another: the latency of small messages, and the rate of incoming data.
 */
struct measurement {
    bool alive;
    double microseconds;
    double megabytes_per_second;
    /* These two fields count outgoing segments, because only a sender knows of its losses. */
    double segments_sent;
    double segments_lost;
};

struct link_tester;

/* Installs the tester's callbacks in `process`, so call it before opening the transport. */
struct link_tester *link_tester_create(struct fab_process *process, fab_time timeout);

/*
 * Takes ownership of `transport`, which may be NULL. Returns the test info that a partner needs,
 * which the caller must free.
 */
void *link_tester_start(struct link_tester *link_tester, struct fab_transport *transport,
                        size_t *info_size);

/*
 * Both partners call this at about the same time, and the lower rank measures first. For a link
 * that is not alive, `cause` says why.
 */
struct measurement link_tester_measure(struct link_tester *link_tester, int rank,
                                       const void *test_info, size_t info_size,
                                       struct fab_text *cause);

void link_tester_destroy(struct link_tester *link_tester);

#endif
