/* SPDX-License-Identifier: BSD-3-Clause */
/* The checks that one host can do alone. */
#ifndef DOCTOR_CHECKS_H
#define DOCTOR_CHECKS_H

#include "btl_fabric/transport.h"
#include "doctor/findings.h"

/* Also fills in `settings` with those that the plugin would run with. */
void check_install(struct findings *findings, struct fab_settings *settings);

/* Opens the transport as the plugin would. Returns NULL if that fails. */
struct fab_transport *check_providers(struct findings *findings,
                                      const struct fab_settings *settings,
                                      const struct fab_process *process);

void check_hardware(struct findings *findings);
void check_locality(struct findings *findings, struct fab_transport *transport);

/* `transport` may be NULL. */
void check_limits(struct findings *findings, struct fab_transport *transport, unsigned ranks,
                  unsigned local_ranks);

/* Lists the kernel's RDMA devices. False if it has none. */
bool list_rdma_devices(struct fab_text *names);

#endif
