/* SPDX-License-Identifier: BSD-3-Clause */
/* Nonblocking calls: their requests, and the progress function that advances them. */
#ifndef MCA_COLL_FABRIC_REQUEST_H
#define MCA_COLL_FABRIC_REQUEST_H

#include "mca/coll/call.h"

#pragma GCC visibility push(hidden)

/* Starts a nonblocking call. Returns a status, and sets `*handle` on success. */
int mca_coll_fabric_start_request(struct mca_coll_fabric_module *module,
                                  const struct arguments *arguments,
                                  const struct fab_coll_call *outline, struct abi_request **handle);

/* Called when Open MPI is about to unregister all progress functions. */
void mca_coll_fabric_close_requests(void);

#pragma GCC visibility pop

#endif
