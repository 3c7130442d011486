/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Writes log lines to stderr. They do not go through the application, because the ticker thread
 * logs too, and may not call the application.
 */
#ifndef FAB_LOG_H
#define FAB_LOG_H

#include "btl_fabric/common/process.h"
#include "btl_fabric/util/text.h"

void fab_log(const struct fab_process *process, enum fab_log_level level, const char *format, ...)
    FAB_PRINTF(3, 4);

/*
 * Passes the warning to process->warn, which prints only the first on each topic. Without that
 * callback, the warning goes to stderr.
 */
void fab_warn(const struct fab_process *process, const char *topic, const char *text);

#endif
