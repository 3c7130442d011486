/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The test cases. Each runs in a child process, because a process has only one profile, and a
 * breach kills it.
 */

#ifndef STRICT_CASES_H
#define STRICT_CASES_H

struct strict_case {
    const char *name;
    void (*run)(void);
    const char *profiles;  /* separated by spaces */
    const char *complaint; /* what follows "strict: " as the child dies; NULL if it must pass */
};

#define ALL_PROFILES "efa cxi psm3 opx"
#define CASE(run, profiles, complaint) \
    {                                  \
#run, run, profiles, complaint \
    }

/* Each list ends with an entry that has no name. */
extern const struct strict_case breach_cases[];
extern const struct strict_case lawful_cases[];

#endif
