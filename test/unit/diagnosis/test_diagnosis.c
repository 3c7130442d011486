/* SPDX-License-Identifier: BSD-3-Clause */
/* The verdicts, and the text of answers and report files. */
#include "btl_fabric/diagnosis/format.h"
#include "btl_fabric/diagnosis/losses.h"
#include "btl_fabric/diagnosis/profile.h"
#include "btl_fabric/diagnosis/symbols.h"
#include "btl_fabric/diagnosis/verdict.h"
#include "btl_fabric/diagnosis/waits.h"
#include "test/unit/unit.h"

/*
 * Makes a job with one rank for each letter: w waiting, a away, c computing, r running, f
 * finalizing, S stopped, and so on.
 */
static struct fab_job *job_of(const char *letters)
{
    struct fab_job *job = fab_job_create(strlen(letters));

    for (size_t i = 0; i < job->size; i++) {
        struct fab_status *rank = &job->ranks[i];
        const char *reply = strchr("?.SDU", letters[i]);

        snprintf(rank->host, sizeof(rank->host), "h%zu", i + 1);
        rank->reply =
            reply != NULL ? (enum fab_reply)(strlen("?.SDU") - strlen(reply)) : FAB_REPLY_ANSWERED;
        rank->quiet_for = letters[i] == 'r' ? 100 : 41000;
        rank->away_for = letters[i] == 'a' ? 41000 : 0;
        rank->waiting_for = strchr("wfi", letters[i]) != NULL ? 40000 : 0;
        rank->finalizing = letters[i] == 'f';
        rank->fabric.in_flight = letters[i] == 'i';
        rank->starting = letters[i] == 's';
        rank->ending = letters[i] == 'e';
        rank->locked_for = letters[i] == 'l' ? 9000 : 0;
    }
    return job;
}

static void assert_verdict(struct fab_job *job, const char *verdict, bool is_stall)
{
    struct fab_diagnosis diagnosis;

    fab_diagnose(job, FAB_NOTABLE_MILLISECONDS, &diagnosis);
    assert_string_equal(diagnosis.findings[0].text.chars, verdict);
    assert_int_equal(fab_is_stall(&diagnosis), is_stall);
    free(job);
}

TEST(ranks_give_their_verdicts)
{
    static const struct {
        const char *ranks;
        bool is_stall;
        const char *verdict;
    } cases[] = {
        {"wwa", true, "rank 2 on h3 has been outside MPI for 41 s; ranks 0 and 1 wait"},
        {"wc", true, "rank 1 on h2 has been computing for 41 s; rank 0 waits"},
        {"wf", true,
         "cannot tell: no message has moved for 40 s, but rank 0 does not show what it waits for; "
         "ranks 0 and 1 wait"},
        {"wl", true, "rank 1 on h2 has been stuck in fabric for 9 s; rank 0 waits"},
        {"wSwww", true, "rank 1 on h2 is stopped or in a debugger; ranks 0 and 2-4 wait"},
        {"aS", false, "rank 1 on h2 is stopped or in a debugger"},
        {"wSD", true,
         "rank 2 on h3 is dead: its host answers, and the process is gone; rank 0 waits"},
        {"UUUUr", false, "h1, h2, h3 and other hosts, with ranks 0-3, cannot be reached"},
        {"r?r?r?r?r?r?r?", false, "ranks 1, 3, 5, 7, 9 and 2 more could not be asked"},
        {"aaa", false, "healthy: all 3 ranks are outside MPI"},
        {"waa", false, "healthy: 2 ranks are outside MPI, 1 rank is waiting in MPI"},
        {"wwrr", false, "healthy: 2 ranks are waiting in MPI, 2 ranks are running"},
        {"iw", true,
         "cannot tell: no message has moved for 40 s, but rank 0 has data on its way; ranks 0 and "
         "1 wait"},
        {"ff", false, "healthy: all 2 ranks are waiting in MPI"},
        {"ws", false, "healthy: 1 rank is waiting in MPI, 1 rank is starting"},
        {"eD", false, "healthy: the job is ending"},
    };

    for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
        assert_verdict(job_of(cases[i].ranks), cases[i].verdict, cases[i].is_stall);
    }
}

static struct fab_job *with_link(const char *letters, struct fab_link_status link)
{
    struct fab_job *job = job_of(letters);

    link.peer = 1;
    job->ranks[0].fabric.links[job->ranks[0].fabric.link_count++] = link;
    return job;
}

#define LINK "the link from rank 0 on h1 to rank 1 on h2 "

TEST(links_give_their_verdicts)
{
    assert_verdict(with_link("iw", (struct fab_link_status){.stuck_for = 9000}),
                   LINK "has carried no data for 9 s, though both ranks answer; ranks 0 and 1 wait",
                   true);
    assert_verdict(with_link("rr", (struct fab_link_status){.loss_permille = 42, .segments = 500}),
                   "h2 loses 4.2% of the packets sent to it", false);
    assert_verdict(with_link("rr", (struct fab_link_status){.loss_permille = 9,
                                                            .segments = 500,
                                                            .silent_for = 2000}),
                   "healthy: all 2 ranks are running", false);
}

TEST(link_to_a_stopped_rank_is_not_blamed)
{
    struct fab_job *job = with_link("wS", (struct fab_link_status){.silent_for = 9000});
    struct fab_diagnosis diagnosis;

    fab_diagnose(job, FAB_NOTABLE_MILLISECONDS, &diagnosis);
    assert_int_equal(diagnosis.count, 1);
    free(job);
}

/* Deadlocks */

static void add_envelope(struct fab_job *job, size_t rank, struct fab_envelope envelope)
{
    job->ranks[rank].queues.envelopes[job->ranks[rank].queues.count++] = envelope;
}

/* Each rank waits in MPI_Recv for tag 7 from the next. */
static struct fab_job *ring_of(const char *letters)
{
    struct fab_job *job = job_of(letters);

    for (size_t rank = 0; rank < job->size; rank++) {
        job->ranks[rank].last_seen = (struct fab_call_site){"MPI_Recv", {.place = "a.c:5"}, 0};
        job->ranks[rank].in_call_for = job->ranks[rank].waiting_for;
        job->ranks[rank].queues.are_known = true;
        add_envelope(job, rank, (struct fab_envelope){.peer = (rank + 1) % job->size, .tag = 7});
    }
    return job;
}

TEST(deadlock_lists_the_odd_ranks_first)
{
    struct fab_job *job = ring_of("wwfw");

    job->ranks[2].last_seen = (struct fab_call_site){"MPI_Finalize", {.place = "a.c:9"}, 0};
    job->ranks[2].queues.count = 0;
    assert_verdict(
        job,
        "deadlock: rank 2 is in MPI_Finalize (a.c:9); ranks 0, 1 and 3 wait in MPI_Recv (a.c:5)",
        true);
}

/* Ranks 0 and 1 wait for each other, and rank 2 still counts as running. */
static struct fab_job *with_cycle_aged(uint64_t milliseconds)
{
    struct fab_job *job = ring_of("wwr");

    for (size_t rank = 0; rank < 2; rank++) {
        job->ranks[rank].queues.envelopes[0].peer = 1 - rank;
        job->ranks[rank].quiet_for = job->ranks[rank].waiting_for = milliseconds;
    }
    return job;
}

TEST(partial_deadlock_waits_for_ranks_that_notice_later)
{
    assert_verdict(with_cycle_aged(3200), "healthy: 2 ranks are waiting in MPI, 1 rank is running",
                   false);
    assert_verdict(with_cycle_aged(4500),
                   "cannot tell: other ranks run, but ranks 0 and 1 seem to wait for each other; "
                   "ranks 0 and 1 wait in MPI_Recv (a.c:5)",
                   true);
}

static void assert_doubt(struct fab_job *job, const char *doubt)
{
    struct fab_census census;
    struct fab_text text;

    fab_take_census(job, FAB_NOTABLE_MILLISECONDS, &census);
    fab_find_doubt(&census, &text);
    assert_string_equal(text.chars, doubt);
    free(job);
}

TEST(each_way_out_of_a_wait_raises_a_doubt)
{
    struct fab_job *job;

    assert_doubt(ring_of("ww"), "");
    job = ring_of("ww");
    FAB_COPY_NAME(job->ranks[1].last_seen.call, "MPI_Testany");
    assert_doubt(job, "rank 1 only polls, and may stop by itself");
    job = ring_of("ww");
    FAB_COPY_NAME(job->ranks[1].last_seen.call, "MPI_Win_lock");
    assert_doubt(job, "rank 1 is in a call that needs no message");
    (job = ring_of("ww"))->ranks[1].in_call_for = 100;
    assert_doubt(job, "rank 1 goes from call to call");
    (job = ring_of("ww"))->ranks[1].threads_may_wake = true;
    assert_doubt(job, "rank 1 has other threads that may wake");
    (job = ring_of("ww"))->ranks[1].queues.envelopes[0].peer = FAB_OF_ANOTHER_JOB;
    assert_doubt(job, "rank 1 waits for another job");
    (job = ring_of("ww"))->ranks[1].queues.count = 0;
    assert_doubt(job, "rank 1 waits for something else than a message");
    (job = ring_of("ww"))->ranks[1].queues.count = 0;
    job->ranks[0].queues.untold = 1;
    FAB_COPY_NAME(job->ranks[1].last_seen.call, "MPI_Wait");
    assert_doubt(job, "rank 1 waits for something else than a message");
    (job = ring_of("ww"))->ranks[1].queues.count = 0;
    add_envelope(job, 0,
                 (struct fab_envelope){.has_arrived = true, .holds_sender = true, .peer = 1});
    assert_doubt(job, "");
}

TEST(waits_start_with_the_cycle_and_the_mismatch)
{
    struct fab_job *job = ring_of("wwwwwwww");
    struct fab_census census;
    struct fab_text lines[8];

    add_envelope(job, 5, (struct fab_envelope){.has_arrived = true, .peer = 6, .tag = 8});
    add_envelope(job, 3, (struct fab_envelope){.has_arrived = true, .peer = 0, .tag = 1});
    fab_take_census(job, FAB_NOTABLE_MILLISECONDS, &census);
    assert_int_equal(fab_describe_waits(&census, lines, 4), 4);
    assert_string_equal(lines[0].chars,
                        "a cycle: rank 0 waits for rank 1, 1 for 2, 2 for 3, 3 for 4, "
                        "4 for 5, 5 for 6, and so on through 8 ranks");
    assert_string_equal(lines[1].chars, "rank 5 waits for tag 7 from rank 6, which has sent tag 8");
    assert_string_equal(lines[2].chars, "rank 3 has no receive for tag 1 from rank 0");
    assert_string_equal(lines[3].chars, "rank 0 waits for tag 7 from rank 1");

    /* Ranks that run ahead leave such messages, so this wait gets no special place. */
    job->ranks[5].queues.envelopes[0].tag = FAB_OF_A_COLLECTIVE;
    job->ranks[5].queues.envelopes[1].tag = FAB_OF_A_COLLECTIVE;
    assert_int_equal(fab_describe_waits(&census, lines, 8), 8);
    assert_string_equal(
        lines[7].chars,
        "rank 5 waits for a collective's message from rank 6, which has sent another collective's");
    free(job);
}

/* Losses */

/*
 * `matrix` has one digit for each flow among four hosts, in rows by sender: the flow's loss in
 * percent, or - for none.
 */
static void assert_blame(const char *matrix, const char *blame)
{
    static const char *const hosts[] = {"h1", "h2", "h3", "h4"};
    struct fab_flow flows[16];
    struct fab_text text = {0};

    for (size_t i = 0; i < 16; i++) {
        char digit = matrix[i + i / 4];

        flows[i] = (struct fab_flow){hosts[i / 4], hosts[i % 4], digit == '-' ? 0 : 10000,
                                     digit == '-' ? 0 : 100 * (digit - '0')};
    }
    (void) fab_blame_losses(flows, 16, (struct fab_loss_limits){0.01, 20}, &text);
    assert_string_equal(text.chars, blame);
}

TEST(losses_are_laid_at_the_host_that_they_share)
{
    assert_blame("-000 0-00 00-0 000-", "");
    assert_blame("-020 0-20 00-0 002-", "h3 loses 2.0% of the packets sent to it");
    assert_blame("-000 0-00 33-3 000-", "h3 loses 3.0% of the packets that it sends");
    assert_blame("-020 0-20 22-2 002-", "h3 loses 2.0% of the packets sent to it and by it");
    assert_blame("-000 0-50 00-0 000-", "the path from h2 to h3 loses 5.0% of its packets");
    assert_blame(
        "-4-- 3--- ---- ----",
        "the path from h1 to h2 loses 4.0% of its packets, and the way back loses some too");
    assert_blame("-322 2-22 22-2 222-",
                 "the path from h1 to h2 loses 3.0% of its packets, and other paths lose some too");
}

/* Names and times */

TEST(every_binding_gives_the_name_of_the_call)
{
    static const char *const symbols[] = {"PMPI_Win_fence",   "MPI_WIN_FENCE",
                                          "pmpi_win_fence__", "mpi_win_fence_f08_",
                                          "MPI_Win_fence_f",  "ompi_win_fence_f"};
    char name[40];

    for (size_t i = 0; i < sizeof(symbols) / sizeof(symbols[0]); i++) {
        fab_name_mpi_call(symbols[i], name, sizeof(name));
        assert_string_equal(name, "MPI_Win_fence");
    }
    fab_name_mpi_call("ompi_mpi_finalize", name, sizeof(name));
    assert_string_equal(name, "MPI_Finalize");
    fab_name_mpi_call("ompi_request_default_wait", name, sizeof(name));
    assert_string_equal(name, "MPI");
}

TEST(profile_loses_no_time_when_it_is_full)
{
    static struct fab_profile profile;
    static struct fab_status status;
    uint64_t total = 0;

    for (uintptr_t caller = 1; caller <= 3000; caller++) {
        fab_profile_add(&profile, (struct fab_timed_site){1 + caller % 5, caller, FAB_SECOND});
    }
    fab_profile_describe(&profile, &status);
    for (size_t i = 0; i < status.site_count; i++) {
        total += status.sites[i].time;
    }
    assert_int_equal(total, 3000 * 1000);
}

/* The format */

#define FILL_NAME(name) (memset(name, '%', sizeof(name) - 1), (name)[sizeof(name) - 1] = '\0')

/* Every figure is as long as it can be, and every name needs the most escapes. */
static void fill(struct fab_status *status)
{
    uint64_t *words = (uint64_t *) (void *) status;

    for (size_t i = 0; i < sizeof(*status) / sizeof(*words); i++) {
        words[i] = INT64_MAX - i;
    }
    memset(&status->reply, 0,
           offsetof(struct fab_status, pid) - offsetof(struct fab_status, reply));
    status->reply = FAB_REPLY_ANSWERED;
    FILL_NAME(status->host);
    FILL_NAME(status->fabric.provider);
    FILL_NAME(status->last_seen.call);
    FILL_NAME(status->last_seen.caller.place);
    status->last_seen.time = 0;
    for (status->fabric.rail_count = 0; status->fabric.rail_count < FAB_RAILS_REPORTED;
         status->fabric.rail_count++) {
        FILL_NAME(status->fabric.rails[status->fabric.rail_count].name);
    }
    for (status->object_count = 0; status->object_count < FAB_OBJECTS_REPORTED;
         status->object_count++) {
        FILL_NAME(status->objects[status->object_count].path);
        FILL_NAME(status->objects[status->object_count].build_id);
    }
    for (status->site_count = 0; status->site_count < FAB_SITES_REPORTED; status->site_count++) {
        status->sites[status->site_count] = status->last_seen;
        status->sites[status->site_count].time = INT64_MAX;
    }
    for (status->frame_count = 0; status->frame_count < FAB_FRAMES_REPORTED;
         status->frame_count++) {
        FILL_NAME(status->stack[status->frame_count].place);
    }
    status->fabric.link_count = FAB_LINKS_REPORTED;
    status->queues.count = FAB_ENVELOPES_REPORTED;
}

TEST(longest_answer_keeps_every_field)
{
    static char text[FAB_ANSWER_MAX];
    FILE *file = fmemopen(text, sizeof(text), "w");
    struct fab_status sent;
    struct fab_status read;

    fill(&sent);
    fab_write_answer(file, &sent);
    fclose(file);
    assert_true(fab_read_answer(text, strlen(text), sent.rank, &read));
    assert_memory_equal(&sent, &read, sizeof(sent));
    assert_false(fab_read_answer(text, strlen(text), 0, &read));
    assert_false(fab_read_answer(text, strlen(text) - 1, sent.rank, &read));
}

static struct fab_job *read_report(const char *text, size_t length)
{
    FILE *file = fmemopen((void *) text, length, "r");
    struct fab_text error = {0};
    struct fab_job *job = fab_read_report(file, &error);

    assert_true((job == NULL) == (error.length > 0));
    fclose(file);
    return job;
}

TEST(report_gives_what_it_has_wherever_it_is_cut)
{
    struct fab_job *whole = job_of("wwaS");
    size_t known = 0;
    size_t length;
    char *text;
    FILE *file = open_memstream(&text, &length);

    whole->moments[whole->moment_count++].at = 5;
    fab_write_report(file, whole);
    fclose(file);
    for (size_t cut = 1; cut <= length; cut++) {
        struct fab_job *job = read_report(text, cut);

        assert_true(job != NULL || cut <= (size_t) (strstr(text, "\nmoment") - text));
        while (job != NULL && known < job->size && job->ranks[known].quiet_for > 0) {
            known++;
        }
        if (job != NULL) {
            assert_int_equal(job->cut_short, cut < length);
            assert_memory_equal(job->ranks, whole->ranks, known * sizeof(job->ranks[0]));
        }
        free(job);
    }
    assert_int_equal(known, whole->size);
    free(text);
    free(whole);
}

TEST(report_may_have_later_additions_and_other_line_ends)
{
    static const char text[] = "btl-fabric-report 1\r\njob size=1 colour=red\r\nweather fine\r\n"
                               "rank mood=good elapsed=7\r\nend\r\n";
    struct fab_job *job = read_report(text, strlen(text));

    assert_false(job->cut_short);
    assert_int_equal(job->ranks[0].elapsed, 7);
    free(job);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_give_their_verdicts),
        cmocka_unit_test(links_give_their_verdicts),
        cmocka_unit_test(link_to_a_stopped_rank_is_not_blamed),
        cmocka_unit_test(deadlock_lists_the_odd_ranks_first),
        cmocka_unit_test(each_way_out_of_a_wait_raises_a_doubt),
        cmocka_unit_test(partial_deadlock_waits_for_ranks_that_notice_later),
        cmocka_unit_test(waits_start_with_the_cycle_and_the_mismatch),
        cmocka_unit_test(losses_are_laid_at_the_host_that_they_share),
        cmocka_unit_test(every_binding_gives_the_name_of_the_call),
        cmocka_unit_test(profile_loses_no_time_when_it_is_full),
        cmocka_unit_test(longest_answer_keeps_every_field),
        cmocka_unit_test(report_gives_what_it_has_wherever_it_is_cut),
        cmocka_unit_test(report_may_have_later_additions_and_other_line_ends),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
