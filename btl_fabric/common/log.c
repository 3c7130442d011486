/* SPDX-License-Identifier: BSD-3-Clause */
/* Writes log lines and warnings to stderr. */
#include "btl_fabric/common/log.h"

#include <stdio.h>

/*
 * Uses one fwrite, because fprintf may write a line in parts, between which mpirun would print the
 * output of other ranks.
 */
static void write_line(struct fab_text *line)
{
    line->chars[line->length] = '\n';
    (void) fwrite(line->chars, 1, line->length + 1, stderr);
}

void fab_log(const struct fab_process *process, enum fab_log_level level, const char *format, ...)
{
    struct fab_text line;
    va_list arguments;

    if (level != FAB_LOG_ALWAYS && process->verbosity < (int) level) {
        return;
    }
    fab_text_set(&line, "btl/fabric: ");
    if (level != FAB_LOG_ALWAYS) {
        fab_text_add(&line, "rank %u on %s: ", process->name.rank, process->host_name);
    }
    va_start(arguments, format);
    fab_text_add_list(&line, format, arguments);
    va_end(arguments);
    write_line(&line);
}

void fab_warn(const struct fab_process *process, const char *topic, const char *text)
{
    if (process->warn != NULL) {
        process->warn(topic, text);
    } else {
        fab_log(process, FAB_LOG_ALWAYS, "warning: %s", text);
    }
}
