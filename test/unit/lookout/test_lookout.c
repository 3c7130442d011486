/* SPDX-License-Identifier: BSD-3-Clause */
/* The verdicts, and the text of answers and report files. */
#include "btl_fabric/lookout/format.h"
#include "btl_fabric/lookout/verdict.h"
#include "test/unit/unit.h"

/* One letter for each rank: waiting, away, computing, running, finalizing, stopped, and so on. */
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
        rank->in_flight = letters[i] == 'i';
        rank->starting = letters[i] == 's';
        rank->ending = letters[i] == 'e';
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
         "likely deadlock: every rank has been waiting in MPI for 40 s, with nothing in flight"},
        {"wSwww", true, "rank 1 on h2 is stopped or in a debugger; ranks 0 and 2-4 wait"},
        {"aS", false, "rank 1 on h2 is stopped or in a debugger"},
        {"wSD", true,
         "rank 2 on h3 is dead: its host answers, and the process is gone; rank 0 waits"},
        {"UUUUr", false, "h1, h2, h3 and other hosts, with ranks 0-3, cannot be reached"},
        {"r?r?r?r?r?r?r?", false, "ranks 1, 3, 5, 7, 9 and 2 more could not be asked"},
        {"aaa", false, "healthy: all 3 ranks are outside MPI"},
        {"waa", false, "healthy: 2 ranks are outside MPI, 1 rank is waiting in MPI"},
        {"wwrr", false, "healthy: 2 ranks are waiting in MPI, 2 ranks are running"},
        {"wi", false, "healthy: all 2 ranks are waiting in MPI"},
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
    job->ranks[0].links[job->ranks[0].link_count++] = link;
    return job;
}

#define LINK "the link from rank 0 on h1 to rank 1 on h2 "

TEST(links_give_their_verdicts)
{
    assert_verdict(with_link("iw", (struct fab_link_status){.stuck_for = 9000}),
                   LINK "has carried no data for 9 s, though both ranks answer; ranks 0 and 1 wait",
                   true);
    assert_verdict(with_link("rr", (struct fab_link_status){.loss_permille = 42}),
                   LINK "is losing 4.2% of its packets", false);
    assert_verdict(
        with_link("rr", (struct fab_link_status){.loss_permille = 9, .silent_for = 2000}),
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

/* Every figure is as long as it can be, and every name needs the most escapes. */
static void fill(struct fab_status *status)
{
    uint64_t *words = (uint64_t *) (void *) status;

    for (size_t i = 0; i < sizeof(*status) / sizeof(*words); i++) {
        words[i] = INT64_MAX - i;
    }
    memset(&status->reply, 0,
           offsetof(struct fab_status, pid) - offsetof(struct fab_status, reply));
    memset(status->host, '%', FAB_NAME_SIZE - 1);
    memset(status->provider, ' ', FAB_NAME_SIZE - 1);
    for (size_t i = 0; i < FAB_RAILS_TOLD; i++) {
        memcpy(status->rails[i].name, status->host, FAB_NAME_SIZE);
    }
    status->reply = FAB_REPLY_ANSWERED;
    status->link_count = FAB_LINKS_TOLD;
    status->rail_count = FAB_RAILS_TOLD;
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
        cmocka_unit_test(longest_answer_keeps_every_field),
        cmocka_unit_test(report_gives_what_it_has_wherever_it_is_cut),
        cmocka_unit_test(report_may_have_later_additions_and_other_line_ends),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
