/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads the providers' queues, and takes each entry up to the layer that it is for. */
#ifndef FAB_POLL_H
#define FAB_POLL_H

#include "btl_fabric/engine/state.h"

/* One read of the completion queue. Returns the number of entries. */
int fab_poll_completions(struct fab_transport *transport, struct fab_domain *domain);

/* Requests, answers and closes, on every domain. Returns their number. */
int fab_poll_link_events(struct fab_transport *transport);

/* Frees the closed links whose posts are back. At the end, `force` takes the others' back too. */
void fab_reap_links(struct fab_transport *transport, bool force);

/* Reads the domain's completions until none is left, within a bound. */
void fab_drain_completions(struct fab_transport *transport, struct fab_domain *domain);

#endif
