/* SPDX-License-Identifier: BSD-3-Clause */
/* Prints each error or warning once per host, however many of the host's ranks run into it. */
#include "mca/btl_fabric.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "btl_fabric/common/log.h"

/*
 * Opens the file that records whether `topic` has been printed on this host, or returns -1. The
 * file is in the job's session directory, which the launcher removes.
 */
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

/*
 * The file lock makes the other ranks wait until the line has been printed. Otherwise one of them
 * could exit first, which would end the job and lose the line.
 */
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
