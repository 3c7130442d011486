/* SPDX-License-Identifier: BSD-3-Clause */
/* Nonblocking calls: their requests, and the progress function that advances them. */
#ifndef MCA_COLL_FABRIC_REQUEST_H
#define MCA_COLL_FABRIC_REQUEST_H

#include "mca/coll/call.h"

#pragma GCC visibility push(hidden)

/* Returns a status, and sets `handle` if that is a success. */
int mca_coll_fabric_start_request(struct mca_coll_fabric_module *module,
                                  const struct arguments *arguments,
                                  const struct fab_coll_call *outline, struct abi_request **handle);

/* Open MPI is about to forget all progress functions. */
void mca_coll_fabric_close_requests(void);

#pragma GCC visibility pop

#endif
