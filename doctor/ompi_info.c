/* SPDX-License-Identifier: BSD-3-Clause */
/* Runs ompi_info and reads its parsable output. */
#include "doctor/ompi_info.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "doctor/support.h"

enum {
    TIMEOUT_SECONDS = 120
};

/*
 * Prefers the ompi_info on the PATH, which belongs to the user's mpirun. Falls back on that of the
 * Open MPI which the doctor was built with.
 */
static bool spawn(int output, pid_t *child)
{
    char *const arguments[] = {"ompi_info", "--parsable", "--all", NULL};
    posix_spawn_file_actions_t actions;
    bool started;

    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    started = posix_spawnp(child, arguments[0], &actions, NULL, arguments, environ) == 0
              || posix_spawn(child, DOCTOR_OMPI_INFO, &actions, NULL, arguments, environ) == 0;
    posix_spawn_file_actions_destroy(&actions);
    return started;
}

static char *read_and_close(int descriptor)
{
    FILE *stream = allocated(fdopen(descriptor, "r"));
    char *text = NULL;
    size_t capacity = 0;

    if (getdelim(&text, &capacity, '\0', stream) < 0) {
        free(text);
        text = allocated(strdup(""));
    }
    fclose(stream);
    return text;
}

void install_info_run(struct install_info *info)
{
    int ends[2];
    int status;
    pid_t child;
    bool started;

    if (pipe2(ends, O_CLOEXEC) != 0) {
        die("cannot run ompi_info: %s", strerror(errno));
    }
    start_waiting(TIMEOUT_SECONDS, "ompi_info");
    started = spawn(ends[1], &child);
    close(ends[1]);
    info->output = read_and_close(ends[0]);
    info->succeeded = started && waitpid(child, &status, 0) == child && status == 0;
    stop_waiting();
}

void install_info_free(struct install_info *info)
{
    free(info->output);
}

/* ompi_info puts quotes around a value that has a colon in it. */
static void copy_line(const char *start, struct fab_text *text)
{
    int length = (int) strcspn(start, "\n");
    bool quoted = length >= 2 && start[0] == '"' && start[length - 1] == '"';

    fab_text_set(text, "%.*s", length - 2 * quoted, start + quoted);
}

bool install_info_get(const struct install_info *info, struct fab_text *value, const char *format,
                      ...)
{
    struct fab_text key = {0};
    va_list arguments;

    va_start(arguments, format);
    fab_text_add_list(&key, format, arguments);
    va_end(arguments);
    fab_text_clear(value);
    for (const char *at = info->output; (at = strstr(at, key.chars)) != NULL; at++) {
        if (at == info->output || at[-1] == '\n') {
            copy_line(at + key.length, value);
            return true;
        }
    }
    return false;
}

bool install_info_search(const struct install_info *info, const char *words, struct fab_text *line)
{
    const char *at = strstr(info->output, words);

    if (at != NULL) {
        copy_line(at, line);
    }
    return at != NULL;
}
