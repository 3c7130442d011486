/* SPDX-License-Identifier: BSD-3-Clause */
/* The command line of btl-fabric-doctor. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include "btl_fabric/settings/values.h"
#include "doctor/examine.h"
#include "doctor/nic.h"
#include "doctor/support.h"

enum {
    DEFAULT_TIMEOUT = 5,
    LONGEST_TIMEOUT = 3600
};

static void print_usage(void)
{
    printf("usage: " PROGRAM " [OPTION]...\n"
           "       mpirun --host HOST,HOST... " PROGRAM " [OPTION]...\n"
           "       srun --mpi=pmix -N COUNT " PROGRAM " [OPTION]...\n"
           "\n"
           "Checks that Open MPI can use btl/fabric on this host, and says how to mend what is\n"
           "wrong. Under mpirun it checks every host, and measures the link between each pair.\n"
           "\n"
           "  --json             print the report as JSON\n"
           "  --nic              with two ranks on two hosts, try the NIC with a checked job\n"
           "  --timeout SECONDS  call a link dead after this much silence (default %d)\n"
           "  --verbose          say on stderr why each provider and interface lost\n"
           "  --help             print this text\n"
           "  --version          print the version\n"
           "\n"
           "Exits with 0 if it found no error, 1 if it found one, and 2 if it could not look.\n",
           DEFAULT_TIMEOUT);
}

static unsigned parse_timeout(const char *text)
{
    uint64_t seconds;

    if (!fab_parse_number(text, 1, LONGEST_TIMEOUT, &seconds)) {
        die("--timeout: \"%s\" is not valid; use a number of seconds from 1 to %d", text,
            LONGEST_TIMEOUT);
    }
    return (unsigned) seconds;
}

int main(int argc, char **argv)
{
    static const struct option known[] = {
        {"json", no_argument, NULL, 'j'},
        {"timeout", required_argument, NULL, 't'},
        {"verbose", no_argument, NULL, 'v'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},
        {"nic", no_argument, NULL, 'n'},
        {0},
    };
    struct options options = {.timeout = DEFAULT_TIMEOUT};
    bool nic = false;

    for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        switch (option) {
        case 'j':
            options.json = true;
            break;
        case 'n':
            nic = true;
            break;
        case 't':
            options.timeout = parse_timeout(optarg);
            break;
        case 'v':
            options.verbose = true;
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
    return nic ? try_nic(&options) : examine(&options);
}
