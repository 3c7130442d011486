/* SPDX-License-Identifier: BSD-3-Clause */
/* Fatal errors and the watchdog. */
#include "doctor/support.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "btl_fabric/util/text.h"

static struct fab_text last_words;

void die(const char *format, ...)
{
    struct fab_text text = {0};
    va_list arguments;

    va_start(arguments, format);
    fab_text_add_list(&text, format, arguments);
    va_end(arguments);
    fprintf(stderr, PROGRAM ": %s\n", text.chars);
    exit(EXIT_TROUBLE);
}

void *allocated(void *memory)
{
    if (memory == NULL) {
        die("out of memory");
    }
    return memory;
}

static void give_up(int signal_number)
{
    ssize_t written = write(STDERR_FILENO, last_words.chars, last_words.length);

    (void) signal_number, (void) written;
    _exit(EXIT_TROUBLE);
}

void start_waiting(unsigned seconds, const char *format, ...)
{
    const struct sigaction action = {.sa_handler = give_up};
    va_list arguments;

    fab_text_set(&last_words, PROGRAM ": gave up after %u s of waiting for ", seconds);
    va_start(arguments, format);
    fab_text_add_list(&last_words, format, arguments);
    va_end(arguments);
    fab_text_add(&last_words, "\n");
    sigaction(SIGALRM, &action, NULL);
    alarm(seconds);
}

void stop_waiting(void)
{
    alarm(0);
}
