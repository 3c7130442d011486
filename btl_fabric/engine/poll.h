/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads the providers' queues, and takes each entry up to the layer that it is for. */
#ifndef FAB_POLL_H
#define FAB_POLL_H

#include "btl_fabric/engine/state.h"

/* Reads the domain's completion queue once. Returns the number of entries. */
int fab_poll_completions(struct fab_transport *transport, struct fab_domain *domain);

/* Handles requests for links, answers and closes on every domain. Returns their number. */
int fab_poll_link_events(struct fab_transport *transport);

/*
 * Frees the closed links whose posts the provider has all returned. With `force`, which is for
 * shutdown, it takes back the outstanding posts and frees every closed link.
 */
void fab_reap_links(struct fab_transport *transport, bool force);

/* Reads the domain's completion queue until it is empty, but a bounded number of times. */
void fab_drain_completions(struct fab_transport *transport, struct fab_domain *domain);

#endif
