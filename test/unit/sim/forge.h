/* SPDX-License-Identifier: BSD-3-Clause */
/* Bytes that no honest rank would send, handed to a simulated one. */
#ifndef SIM_FORGE_H
#define SIM_FORGE_H

#include "test/unit/sim/world.h"

/* These are what `from` would send next. For a packet, its link must be up. */
struct fab_wire_hello sim_honest_request(unsigned from, unsigned to);
struct fab_wire_packet sim_honest_header(unsigned from, unsigned to, uint8_t flags);

/* As if the provider had received them. */
void sim_forge_packet(unsigned to, const void *bytes, size_t length);
void sim_forge_datagram(unsigned to, const void *bytes, size_t length); /* its port must be open */

/*
 * A process that is no rank calls `to` with these bytes, and hangs up. Returns the verdict, or
 * FAB_REQUEST if there was none.
 */
enum fab_verdict sim_forge_request(unsigned to, const void *bytes, size_t length);

#endif
