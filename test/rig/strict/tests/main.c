/* SPDX-License-Identifier: BSD-3-Clause */
/* Runs each case under each of its profiles, and judges how the child ended. */

#include "test/rig/strict/tests/cases.h"
#include "test/rig/strict/tests/client.h"
#include "test/unit/libfabric_suppressions.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST_RUNS = 256,
    PATIENCE_SECONDS = 20
};

struct run {
    const struct strict_case *test;
    char profile[8];
    char name[96];
};

static struct run runs[MOST_RUNS];
static struct CMUnitTest tests[MOST_RUNS];
static size_t run_count;

static _Noreturn void be_child(const struct run *run, int output)
{
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    /* Abort on a failure, or the child would go on to the remaining tests. */
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    setenv("FABRIC_STRICT_PROFILE", run->profile, 1);
    alarm(PATIENCE_SECONDS); /* bounds every loop in the cases */
    run->test->run();
    exit(0);
}

static void run_in_child(void **state)
{
    const struct run *run = *state;
    char output[4096] = "";
    char expected[128];
    int status = 0;
    FILE *log = tmpfile();

    assert_non_null(log);
    OK(fflush(NULL));
    pid_t child = fork();
    if (child == 0) {
        be_child(run, fileno(log));
    }
    assert_true(child > 0 && waitpid(child, &status, 0) == child);
    assert_true(pread(fileno(log), output, sizeof(output) - 1, 0) >= 0);
    OK(fclose(log));

    const char *complaint = run->test->complaint;
    snprintf(expected, sizeof(expected), "strict: %s: ", complaint ? complaint : "");
    if (complaint ? status == 0 || !strstr(output, expected) : status != 0) {
        fail_msg("expected %s; got status %#x and: %s", complaint ? complaint : "success", status,
                 output);
    }
}

static void add_runs(const struct strict_case *test)
{
    for (; test->name; test++) {
        for (const char *word = test->profiles; *word; word += strspn(word, " ")) {
            int length = (int) strcspn(word, " ");

            assert_true(run_count < MOST_RUNS);
            struct run *run = &runs[run_count];
            run->test = test;
            snprintf(run->profile, sizeof(run->profile), "%.*s", length, word);
            snprintf(run->name, sizeof(run->name), "%s:%.*s", test->name, length, word);
            tests[run_count++] = (struct CMUnitTest){run->name, run_in_child, NULL, NULL, run};
            word += length;
        }
    }
}

int main(void)
{
    struct fi_param *parameters = NULL;
    int count = 0;

    /* Starts libfabric once for all the children. */
    OK(fi_getparams(&parameters, &count));
    fi_freeparams(parameters);

    add_runs(lawful_cases);
    add_runs(breach_cases);
    return _cmocka_run_group_tests("strict", tests, run_count, NULL, NULL);
}
