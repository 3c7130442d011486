/* SPDX-License-Identifier: BSD-3-Clause */
/* Errors and warnings, once per host however many of its ranks run into them. */
#include "mca/btl_fabric.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "btl_fabric/common/log.h"

/* A file in the job's session directory, which the launcher removes. Returns -1 without one. */
static int open_marker(const char *topic)
{
    const char *directory = mca_btl_fabric.session_folder;
    char path[PATH_MAX];
    int length;

    if (*directory == '\0') {
        return -1;
    }
    length = snprintf(path, sizeof(path), "%s/btl_fabric.%s.%u.%s", directory,
                      mca_btl_fabric.host_name, mca_btl_fabric.process.name.job, topic);
    if (length < 0 || (size_t) length >= sizeof(path)) {
        return -1;
    }
    return open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
}

/* The lock holds the other ranks back until the line is out: the first to exit ends the job. */
FAB_PRINTF(3, 0)
static void print_once(const char *kind, const char *topic, const char *format, va_list arguments)
{
    int marker = open_marker(topic);
    struct fab_text text;

    if (marker >= 0 && flock(marker, LOCK_EX) == 0 && lseek(marker, 0, SEEK_END) > 0) {
        close(marker);
        return;
    }
    fab_text_clear(&text);
    fab_text_add_list(&text, format, arguments);
    fab_log(&mca_btl_fabric.process, FAB_LOG_ALWAYS, "%s: %s", kind, text.chars);
    if (marker >= 0) {
        (void) dprintf(marker, "%s\n", text.chars);
        close(marker);
    }
}

void mca_btl_fabric_error(const char *topic, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    print_once("error", topic, format, arguments);
    va_end(arguments);
}

FAB_COLD void mca_btl_fabric_warning(const char *topic, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    print_once("warning", topic, format, arguments);
    va_end(arguments);
}
