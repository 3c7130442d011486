/* SPDX-License-Identifier: BSD-3-Clause */
/* The command line of btl-fabric-doctor. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include "btl_fabric/settings/values.h"
#include "doctor/examine.h"
#include "doctor/job.h"
#include "doctor/nic.h"
#include "doctor/review.h"
#include "doctor/support.h"

enum {
    DEFAULT_TIMEOUT = 5,
    DEFAULT_WATCH = 2,
    LONGEST_TIME = 3600
};

static void print_usage(void)
{
    printf("usage: " PROGRAM " [OPTION]...\n"
           "       mpirun --host HOST,HOST... " PROGRAM " [OPTION]...\n"
           "       srun --mpi=pmix -N COUNT " PROGRAM " [OPTION]...\n"
           "       " PROGRAM " --job [ID] [--stacks] [--watch [SECONDS]] [--json]\n"
           "       " PROGRAM " --report FILE [--html PAGE] [--json]\n"
           "\n"
           "Checks that Open MPI can use btl/fabric on this host, and says how to mend what is\n"
           "wrong. Under mpirun it checks every host, and measures the link between each pair.\n"
           "\n"
           "  --job [ID]         ask a job that runs on this host who waits for whom\n"
           "  --stacks           also show the ranks' stacks, merged into a tree\n"
           "  --watch [SECONDS]  ask again and again (default every %d), until the job ends\n"
           "  --report FILE      sum up what btl_fabric_report_file has kept\n"
           "  --html PAGE        also write that as a web page\n"
           "  --json             print the report as JSON\n"
           "  --nic              with two ranks on two hosts, try the NIC with a checked job\n"
           "  --timeout SECONDS  call a link dead after this much silence (default %d)\n"
           "  --verbose          say on stderr why each provider and interface lost\n"
           "  --help             print this text\n"
           "  --version          print the version\n"
           "\n"
           "Exits with 0 if it found no error, 1 if it found one, 2 if it could not look,\n"
           "and 3 if it cannot tell whether a job is in a deadlock.\n",
           DEFAULT_WATCH, DEFAULT_TIMEOUT);
}

static unsigned parse_seconds(const char *option, const char *text)
{
    uint64_t seconds;

    if (!fab_parse_number(text, 1, LONGEST_TIME, &seconds)) {
        die("%s: \"%s\" is not valid; use a number of seconds from 1 to %d", option, text,
            LONGEST_TIME);
    }
    return (unsigned) seconds;
}

/* getopt accepts an optional value only after "=", so also take it from the next argument. */
static const char *optional_value(int argc, char **argv)
{
    return optarg == NULL && optind < argc && argv[optind][0] != '-' ? argv[optind++] : optarg;
}

struct request {
    struct options options;
    bool checks; /* some option is only for the checks */
    bool nic;
    bool asks_job;
    bool stacks;
    const char *job;
    unsigned watch;
    const char *report;
    const char *page;
};

static int carry_out(const struct request *request)
{
    if (request->page != NULL && request->report == NULL) {
        die("--html needs --report FILE");
    }
    if (request->report != NULL && request->asks_job) {
        die("--report goes with none of --job, --stacks and --watch");
    }
    if (request->checks && (request->asks_job || request->report != NULL)) {
        die("--nic, --timeout and --verbose go with neither --job nor --report");
    }
    if (request->report != NULL) {
        return review(request->report, request->page, request->options.json);
    }
    if (request->nic) {
        return try_nic(&request->options);
    }
    return request->asks_job
               ? ask_job(request->job, request->watch, request->options.json, request->stacks)
               : examine(&request->options);
}

int main(int argc, char **argv)
{
    static const struct option known[] = {
        {"json", no_argument, NULL, 'j'},         {"timeout", required_argument, NULL, 't'},
        {"verbose", no_argument, NULL, 'v'},      {"job", optional_argument, NULL, 'J'},
        {"watch", optional_argument, NULL, 'w'},  {"stacks", no_argument, NULL, 's'},
        {"report", required_argument, NULL, 'r'}, {"html", required_argument, NULL, 'p'},
        {"help", no_argument, NULL, 'h'},         {"version", no_argument, NULL, 'V'},
        {"nic", no_argument, NULL, 'n'},          {0},
    };
    struct request request = {.options.timeout = DEFAULT_TIMEOUT};
    const char *value;

    for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        switch (option) {
        case 'j':
            request.options.json = true;
            break;
        case 'n':
            request.nic = request.checks = true;
            break;
        case 't':
            request.options.timeout = parse_seconds("--timeout", optarg);
            request.checks = true;
            break;
        case 'v':
            request.options.verbose = request.checks = true;
            break;
        case 'J':
            request.job = optional_value(argc, argv);
            request.asks_job = true;
            break;
        case 'w':
            value = optional_value(argc, argv);
            request.watch = value != NULL ? parse_seconds("--watch", value) : DEFAULT_WATCH;
            request.asks_job = true;
            break;
        case 's':
            request.stacks = request.asks_job = true;
            break;
        case 'r':
            request.report = optarg;
            break;
        case 'p':
            request.page = optarg;
            break;
        case 'h':
            print_usage();
            return EXIT_SUCCESS;
        case 'V':
            puts(PROGRAM " " FAB_VERSION);
            return EXIT_SUCCESS;
        default:
            die("try --help");
        }
    }
    if (optind < argc) {
        die("unexpected argument \"%s\"; try --help", argv[optind]);
    }
    return carry_out(&request);
}
