/* SPDX-License-Identifier: BSD-3-Clause */
/* Parsers for parameter values as people type them. Each sets its result only on success. */
#ifndef FAB_VALUES_H
#define FAB_VALUES_H

#include <stdbool.h>

#include "btl_fabric/util/text.h"

enum {
    FAB_WORDS_MAX = 64,
    FAB_WORD_SIZE = 56
};

struct fab_words {
    size_t count;
    char word[FAB_WORDS_MAX][FAB_WORD_SIZE];
};

/*
 * Copies `value` without the white space and quotes around it, and replaces typeset spaces, quotes
 * and dashes with plain ones. A # at the start or after a blank begins a comment, which is dropped.
 * Returns false if the copy had to be truncated.
 */
bool fab_trim(const char *value, char *trimmed, size_t size);
bool fab_is_ascii(const char *text);

bool fab_parse_number(const char *value, uint64_t least, uint64_t most, uint64_t *number);

/* LOW-HIGH, or one number. */
bool fab_parse_range(const char *value, uint64_t least, uint64_t most, uint64_t *low,
                     uint64_t *high);

/* A number of bytes, with an optional suffix such as k, M, GB or KiB, all powers of 1024. */
bool fab_parse_size(const char *value, size_t least, size_t most, size_t *size);

/*
 * A number of seconds, or parts with units such as "90 s", "1.5 hours" or "1h30m". The total must
 * be a whole number of seconds.
 */
bool fab_parse_duration(const char *value, uint64_t most, uint64_t *seconds);

/* `names` ends with NULL. Letter case is ignored. */
bool fab_parse_choice(const char *value, const char *const *names, size_t *choice);
bool fab_parse_switch(const char *value, bool *on);

/* Words separated by commas or spaces. */
bool fab_parse_words(const char *value, struct fab_words *words);

#endif
