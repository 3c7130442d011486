/* SPDX-License-Identifier: BSD-3-Clause */
/* Reading completion queues. */
#ifndef FAB_COMPLETIONS_H
#define FAB_COMPLETIONS_H

#include "btl_fabric/engine/state.h"

/* One read. Returns the number of completions. */
int fab_poll_completions(struct fab_domain *domain);
void fab_drain_completions(struct fab_domain *domain);

/* Takes a send, read or write off its link, and gives it back to its owner. */
void fab_post_finish(struct fab_post *post, bool succeeded);

#endif
