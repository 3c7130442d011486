/* SPDX-License-Identifier: BSD-3-Clause */
/* Hands a simulated rank bytes that no correct rank would send. */
#ifndef SIM_FORGE_H
#define SIM_FORGE_H

#include "test/unit/sim/world.h"

/* These return what `from` would send next. For a packet header, the link must be up. */
struct fab_wire_hello sim_honest_request(unsigned from, unsigned to);
struct fab_wire_packet sim_honest_header(unsigned from, unsigned to, uint8_t flags);

/* These deliver the bytes to rank `to` as if the provider had received them. */
void sim_forge_packet(unsigned to, const void *bytes, size_t length);
/* The rank's UDP port must be open. */
void sim_forge_datagram(unsigned to, const void *bytes, size_t length);

/*
 * A process outside the job connects to `to` with these bytes, and disconnects. Returns the
 * verdict, or FAB_REQUEST if there was none.
 */
enum fab_verdict sim_forge_request(unsigned to, const void *bytes, size_t length);

#endif
