/* SPDX-License-Identifier: BSD-3-Clause */
/* Lines on stderr. The ticker logs too, and may not call the host, so the host has no part in it.
 */
#ifndef FAB_LOG_H
#define FAB_LOG_H

#include "btl_fabric/common/process.h"
#include "btl_fabric/util/text.h"

void fab_log(const struct fab_process *process, enum fab_log_level level, const char *format, ...)
    FAB_PRINTF(3, 4);

/* Through the host if it takes warnings, which then prints only the first on each topic. */
void fab_warn(const struct fab_process *process, const char *topic, const char *text);

#endif
