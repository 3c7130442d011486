/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Implements btl_fabric_report_file. Rank 0 surveys the job periodically, and replaces the file by
 * a rename. The hosts therefore need no shared file system, and a kill or a full disk leaves the
 * last complete file in place.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "btl_fabric/common/log.h"
#include "btl_fabric/diagnosis/format.h"
#include "btl_fabric/diagnosis/state.h"

#define LONGEST_INTERVAL (30 * FAB_SECOND)

enum {
    INTERVALS_PER_RUN = 100 /* the interval is the run so far divided by this, within limits */
};

static void warn(struct fab_agent *agent, const char *cause)
{
    const struct fab_process *process = agent->config.process;
    struct fab_text text;

    if (!agent->recorder.warned) {
        fab_text_set(&text, "cannot write btl_fabric_report_file %.400s on %s: %s",
                     fab_agent_settings(agent)->report_file, process->host_name, cause);
        fab_warn(process, "report_file", text.chars);
    }
    agent->recorder.warned = true;
}

/*
 * Returns the reason why `path` must not be replaced, or NULL. A mistyped path must not destroy an
 * unrelated file or a device.
 */
static const char *objection_to(const char *path)
{
    char start[sizeof(FAB_REPORT_MAGIC)] = "";
    struct stat status;
    FILE *file;

    if (stat(path, &status) != 0) {
        return errno == ENOENT ? NULL : strerror(errno);
    }
    if (!S_ISREG(status.st_mode)) {
        return S_ISDIR(status.st_mode) ? strerror(EISDIR) : "it is not a regular file";
    }
    file = fopen(path, "r+e");
    if (file == NULL) {
        return strerror(errno);
    }
    (void) !fread(start, 1, sizeof(start) - 1, file);
    fclose(file);
    return status.st_size == 0 || strcmp(start, FAB_REPORT_MAGIC) == 0
               ? NULL
               : "it exists, and is not a report file";
}

/* Makes the path absolute at the start, because the program may change its working directory. */
void fab_recorder_open(struct fab_agent *agent)
{
    struct fab_recorder *recorder = &agent->recorder;
    const char *given = fab_agent_settings(agent)->report_file;
    const char *home = strncmp(given, "~/", 2) == 0 ? getenv("HOME") : NULL;
    char folder[PATH_MAX] = "";
    char suffix[16] = "";

    if (home == NULL && given[0] != '/' && getcwd(folder, sizeof(folder)) == NULL) {
        warn(agent, strerror(errno));
        return;
    }
    if (agent->config.spawned) {
        snprintf(suffix, sizeof(suffix), ".%u", agent->rank_info.job);
    }
    if (asprintf(&recorder->path, "%s/%s%s", home != NULL ? home : folder,
                 given + (home != NULL ? 2 : given[0] == '/'), suffix)
        < 0) {
        recorder->path = NULL;
        warn(agent, strerror(ENOMEM));
    }
}

/* Writes a temporary file beside `path`, and renames it. Returns NULL, or the cause of failure. */
static const char *write_beside(const char *path, const struct fab_job *job)
{
    char draft[PATH_MAX + 32];
    FILE *file;
    int error = 0;

    snprintf(draft, sizeof(draft), "%s.%u.part", path, (unsigned) job->id);
    (void) unlink(draft);
    file = fopen(draft, "wxe");
    if (file == NULL) {
        return strerror(errno);
    }
    fab_write_report(file, job);
    if (fflush(file) != 0 || ferror(file)) {
        error = errno;
    } else if (ftell(file) > FAB_REPORT_MAX) {
        error = EFBIG;
    }
    if (fclose(file) != 0 && error == 0) {
        error = errno;
    }
    if (error == 0 && rename(draft, path) == 0) {
        return NULL;
    }
    error = error != 0 ? error : errno;
    (void) unlink(draft);
    return strerror(error);
}

static void save(struct fab_agent *agent)
{
    char target[PATH_MAX];
    const char *path = realpath(agent->recorder.path, target) ? target : agent->recorder.path;
    const char *cause = objection_to(path);

    if (cause == NULL) {
        cause = write_beside(path, agent->recorder.job);
    }
    if (cause != NULL) {
        warn(agent, cause);
    }
}

/*
 * Appends the job's current totals. Moments are cumulative, so every second one can be dropped when
 * the array is full. The new moment replaces the previous one if that lies less than `moment_gap`
 * after its own predecessor.
 */
static void add_moment(struct fab_recorder *recorder)
{
    struct fab_job *job = recorder->job;
    struct fab_moment moment = {0};
    uint64_t answers = 0;

    for (const struct fab_status *rank = job->ranks; rank < job->ranks + job->size; rank++) {
        moment.elapsed += rank->elapsed;
        moment.inside += rank->inside;
        moment.bytes += rank->fabric.bytes;
        moment.resent += rank->fabric.resent + rank->fabric.retransmitted;
        if (rank->reply == FAB_REPLY_ANSWERED) {
            moment.at += rank->elapsed;
            answers++;
        }
    }
    moment.at /= fab_max(answers, 1);
    if (job->moment_count == FAB_MOMENTS_MAX) {
        job->moment_count /= 2;
        for (size_t i = 0; i < job->moment_count; i++) {
            job->moments[i] = job->moments[2 * i + 1];
        }
        recorder->moment_gap = moment.at / job->moment_count;
    }
    if (job->moment_count >= 2
        && job->moments[job->moment_count - 1].at - job->moments[job->moment_count - 2].at
               < recorder->moment_gap) {
        job->moment_count--;
    }
    job->moments[job->moment_count++] = moment;
}

void fab_record_job(struct fab_agent *agent, bool is_last)
{
    struct fab_recorder *recorder = &agent->recorder;
    fab_time elapsed;

    if (recorder->path == NULL || (!is_last && fab_now() < recorder->due_at)) {
        return;
    }
    if (recorder->job == NULL && (recorder->job = fab_job_create(agent->rank_info.size)) == NULL) {
        warn(agent, strerror(ENOMEM));
        return;
    }
    recorder->job->id = agent->rank_info.job;
    recorder->job->started = agent->rank_info.started;
    recorder->job->ended = is_last;
    memcpy(recorder->job->program, agent->rank_info.program, sizeof(agent->rank_info.program));
    FAB_COPY_NAME(recorder->job->scheduler_job, agent->rank_info.scheduler_job);
    elapsed = fab_now() - agent->opened_at;
    fab_survey_job(agent, recorder->job, is_last ? FAB_ASK_LAST : FAB_ASK_STATUS);
    add_moment(recorder);
    save(agent);
    recorder->due_at = agent->opened_at + elapsed
                       + fab_longer(fab_survey_interval(agent),
                                    fab_shorter(elapsed / INTERVALS_PER_RUN, LONGEST_INTERVAL));
}
