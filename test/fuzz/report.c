/* SPDX-License-Identifier: BSD-3-Clause */
/* Fuzzes the reading, judging, summarising and drawing of a rank's answer and of a report file. */
#include <assert.h>
#include <stdlib.h>

#include "btl_fabric/diagnosis/format.h"
#include "doctor/print_job.h"
#include "doctor/summary.h"
#include "test/fuzz/fuzz.h"

enum {
    RANKS_MOST = 300 /* more would only be slower */
};

static void use_report(char *text, size_t length)
{
    FILE *file = fmemopen(text, length, "r");
    struct fab_text error = {0};
    struct fab_job *job = fab_read_report(file, &error);

    fclose(file);
    assert(job != NULL || error.length > 0);
    if (job != NULL && job->size <= RANKS_MOST) {
        struct summary *summary = summarize(job);

        assert(strchr(summary->title.chars, '\033') == NULL);
        file = freopen("/dev/null", "w", stdout);
        print_page(file, summary);
        print_summary_as_json(summary);
        if (summary->has_diagnosis) {
            print_job(&summary->diagnosis, true);
            print_job_as_json(&summary->diagnosis);
        }
        free(summary);
    }
    free(job);
}

/* The input is parsed as it is, and is also used as a list of changes to a valid report file. */
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const char honest[] =
        "btl-fabric-report 1\njob id=7 size=002 program=a%20b started=1700000000\n"
        "moment at=1000 elapsed=2000 inside=900 bytes=5000\nmoment at=9000 bytes=99999 resent=3\n"
        "rank rank=0 reply=answered host=h1 elapsed=9000 inside=8000 waiting_for=5000 "
        "quiet_for=5000 message_sizes=1,2,3 sent=0,99999 knows_queues=1 "
        "in_call_for=5000 call=MPI_Recv place=a+0x1 object=1 offset=1\n"
        "object path=/a build_id=0123\nsite call=MPI_Recv place=b object=1 time=7000\n"
        "frame place=c\nframe place=main+0x2\nunmatched peer=1 tag=7\n"
        "unmatched has_arrived=1 holds_sender=1 peer=1 tag=4294967297 communicator=1\n"
        "link peer=1 timed_bytes=90000000 timed_us=5000000 congested=4000 segments=90 "
        "retransmitted=30 loss_permille=99\nrail name=eth0 bytes=99999\n"
        "rank rank=1 reply=answered host=h2 elapsed=9000 away_for=0 read=5 waiting_for=5000 "
        "quiet_for=5000 knows_queues=1 in_call_for=5000 call=MPI_Send\n"
        "unmatched peer=4294967296 tag=3\nend\n";
    struct input input = {bytes, size};
    struct fab_status status;
    char text[sizeof(honest) + 512];
    size_t length = sizeof(honest) - 1;
    const char *answer;

    (void) fab_read_answer((const char *) bytes, size, 0, &status);
    memcpy(text, honest, length);
    for (unsigned changes = take_byte(&input) % 8; changes > 0; changes--) {
        size_t at = (take_byte(&input) * 256U + take_byte(&input)) % length;
        size_t count = take_byte(&input) % 20;
        char digit = (char) ('0' + take_byte(&input) % 10);

        if (count == 0) {
            text[at] = (char) take_byte(&input);
        }
        memmove(text + at + count, text + at, length - at);
        memset(text + at, digit, count);
        length += count;
    }
    use_report(text, length);
    answer = memmem(text, length, "rank ", strlen("rank "));
    if (answer != NULL) {
        (void) fab_read_answer(answer, length - (size_t) (answer - text), 0, &status);
    }
    if (size > 0) {
        length = strlen("btl-fabric-report 1\njob size=3\n");
        memcpy(text, "btl-fabric-report 1\njob size=3\n", length + 1);
        memcpy(text + length, bytes, fab_min(size, 512));
        use_report(text, length + fab_min(size, 512));
    }
    return 0;
}
