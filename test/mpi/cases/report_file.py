# SPDX-License-Identifier: BSD-3-Clause
"""btl_fabric_report_file, and what the doctor makes of the file."""

import json
import os
import re
import subprocess
from html.parser import HTMLParser

from runner.hosts import FOLDER, expect_no_warning, in_shell, warnings, wrapped
from runner.outcomes import expect
from runner.registry import case, on

from cases import NOT_OURS
from cases.faults import TWO_EACH
from cases.mistakes import ONE_HOST, line, needs_lines
from cases.watch import AWAY, UNASKED, doctor, watched

ANYWHERE = on("mixed", "1on1")
SAMPLE = FOLDER.parent / "unit" / "diagnosis" / "version-1.report"
MIB = 1 << 20


def review(job, path, *options, status=0):
    done = subprocess.run(
        [doctor(job), "--report", path, *options], capture_output=True, timeout=10, check=False
    )
    text = (done.stdout + done.stderr).decode()
    expect(done.returncode == status, f"--report exits with {done.returncode}: {text}")
    return text


def find(pattern, text):
    found = re.search(pattern, text, re.M)
    expect(found, f"nothing is like {pattern} in:\n{text}")
    return found


def recording(job, name="job.report"):
    path = job.folder / name
    path.unlink(missing_ok=True)
    return job.but({"btl_fabric_report_file": str(path)}), path


def sent_by_ranks(path):
    """For each rank, the bytes that went to each other, in its packets or the other's reads."""
    ranks = [
        dict(field.split("=") for field in line.split()[1:])
        for line in path.read_text().splitlines()
        if line.startswith("rank ")
    ]

    def column(rank, name, peer):
        return [*map(int, rank.get(name, "0").split(",")), *[0] * len(ranks)][peer]

    return [
        [column(own, "sent", j) + column(other, "read", i) for j, other in enumerate(ranks)]
        for i, own in enumerate(ranks)
    ]


@case(seconds=60, thread=TWO_EACH, full=TWO_EACH + on("rxm", "4on2"))
def report_file_of_a_whole_job(job):
    """Rank R is outside MPI for R + 1 seconds, and sends 20 MiB to the next."""
    job, path = recording(job, "größe 1.report")
    expect_no_warning(job.run_scenarios("uneven_ring"))
    text = review(job, path)
    find(r"^run_scenarios: 4 ranks, .*\nIt reached MPI_Finalize after [\d.]+ s\.$", text)
    rows = re.findall(r"^  rank (\d) on h\d +([\d.]+) s +([\d.]+) s ", text, re.M)
    expect([rank for rank, _, _ in rows] == list("3210"), f"the slowest ranks are {rows}")
    lead = float(rows[0][1]) - float(rows[3][1])
    expect(2.3 < lead < 3.7, f"rank 3 was outside MPI {lead} s longer than rank 0, and not 3")
    find(r"^  256 KiB to 4 MiB +0 +80$", text)
    find(r"^  1 to 16 KiB +80 +0$", text)
    find(r"^  eth0 +\S+ +4 +\d+ MB$", text)
    find(r"^  0 links were lost, and 0 of \d+ packets resent$", text)
    for rank, row in enumerate(sent_by_ranks(path)):
        wanted = [20 if peer == (rank + 1) % 4 else 0 for peer in range(4)]
        expect([size // MIB for size in row] == wanted, f"rank {rank} sent {row}")


@case(seconds=60, quick=UNASKED, full=TWO_EACH)
def report_file_of_a_killed_job(job):
    """Only rank 0's host has the file's folder."""
    job, path = recording(job)
    job = in_shell(job, f'[ $(hostname) = h1 ] || mount -n -t tmpfs none {job.folder}; exec "$@"')
    script = f"""
        start_job "$@"; await_cue last_is_away
        until "$doctor" --report {path} | grep -q 'ranks 0-2 wait'; do sleep 0.2; done
        kill_job
    """
    watched(job, script).start("run_scenarios", "last_is_away")
    text = review(job, path)
    find("^It was killed, or still runs", text)
    find(f"^  {AWAY}$", text)


@case(seconds=60, full=on("tcp-msg", "4on4"))
def report_file_blames_a_host(job):
    job, path = recording(job)
    script = 'drop_packets h3 3; start_job "$@"; await_cue rank-1; sleep 5; kill_job'
    watched(job, script, management=True).start("run_scenarios", "steady_traffic")
    text = review(job, path)
    find(r"^  Packets were lost: h3 loses [2-4]\.\d% of the packets sent to it\.", text)
    find(r"^Slowest links\n.*\n  rank . on h. with rank 2 on h3 .* [1-9]\.\d%$", text)


def expect_known_times(job, *arguments):
    """Returns the summary. Its shares must be within 3 points of what the ranks have timed."""
    needs_lines(job)
    job, path = recording(job.but(environment={"SLURM_JOB_ID": "4711"}))
    output = job.start("patients/known_times", *arguments)
    timed = [list(map(float, times.split())) for times in output.lines("test: times (.*)")]
    *waits, total = map(sum, zip(*timed, strict=True))
    report = json.loads(review(job, path, "--json"))
    expect(report["scheduler_job"] == "4711", f"the scheduler's job is {report['scheduler_job']}")
    for name, known in zip(("barrier", "bcast"), waits, strict=True):
        sampled = sum(
            site["ms"] / 1000
            for site in report["sites"]
            if site["call"] == f"MPI_{name.title()}"
            and re.fullmatch(line(name, "known_times.c"), site["place"])
        )
        shares = [100 * seconds / total for seconds in (sampled, known)]
        expect(abs(shares[0] - shares[1]) <= 3, f"{name}: sampled and timed are {shares}")
    return review(job, path)


@case(seconds=60, alone=True, quick=UNASKED, full=ONE_HOST)
def report_file_times_the_calls(job):
    text = expect_known_times(job, "two calls")
    find(rf"^  {line('bcast', 'known_times.c')} +MPI_Bcast +[\d.]+ s +[\d.]+%$", text)


@case(seconds=60, alone=True, full=UNASKED)
def report_file_prices_a_slow_rank(job):
    """The job has opted out of the transport, and has asked for the report."""
    text = expect_known_times(job.but({"btl_fabric_unasked": "0"}, NOT_OURS))
    found = find(r"rank 2 on h2 computes (\d+)% longer .*, which costs the job (\d+)%", text)
    expect(abs(int(found[1]) - 20) <= 5 and abs(int(found[2]) - 16) <= 4, found[0])


@case(seconds=60, full=on("mixed", "2on1"))
def report_file_of_a_spawned_job(job):
    job, path = recording(job)
    for stale in job.folder.glob("job.report.*"):
        stale.unlink()
    expect_no_warning(job.run_scenarios("spawn"))
    files = [path, *job.folder.glob("job.report.*")]
    jobs = {find(r"job (\d+), .*\nIt reached", review(job, file))[1] for file in files}
    expect(len(jobs) == len(files) > 1, f"{len(files)} files are of the jobs {jobs}")


def costs_one_warning(name, path, cause, setup="", **suites):
    @case(name, seconds=40, **suites)
    def _(job):
        script = 'start_job "$@"; await_cue ready; sleep 1.5; give_cue go; wait "$job"'
        job = watched(job.but({"btl_fabric_report_file": path}), setup, script, "cat /run/own || :")
        output = job.run_scenarios("paused", "all_pairs")
        wanted = [f"cannot write btl_fabric_report_file {path} on h1: {cause}"]
        expect(warnings(output) == wanted, f"the plugin said {warnings(output)}")
        expect("/run/own" not in setup or output.lines("test: mine$"), "the file was replaced")


costs_one_warning(
    "report_file_in_no_folder", "/run/no/job", "No such file or directory", full=TWO_EACH
)
costs_one_warning(
    "report_file_on_full_disk",
    "/run/full/job",
    "No space left on device",
    "mkdir /run/full; mount -n -t tmpfs -o size=4k none /run/full; echo >/run/full/filler",
    full=TWO_EACH,
)
costs_one_warning(
    "report_file_is_a_pipe",
    "/run/pipe",
    "it is not a regular file",
    "mkfifo /run/pipe",
    full=TWO_EACH,
)
costs_one_warning(
    "report_file_is_another_file",
    "/run/own",
    "it exists, and is not a report file",
    "echo 'test: mine' >/run/own",
    full=TWO_EACH,
)


@case(seconds=40, full=on("tcp-msg", "2on2"))
def report_file_past_size_limit(job):
    job, _ = recording(job)
    said = warnings(wrapped(job, "prlimit", "--fsize=300").run_scenarios("all_pairs"))
    expect(len(said) == 1 and said[0].endswith("File too large"), f"the plugin said {said}")


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attrs}

    def handle_data(self, data):
        self.text += data


@case(quick=ANYWHERE)
def report_file_of_version_1(job):
    """Every later release must open the sample. Names in it stay text."""
    path, page = job.folder / "copy", job.folder / "page.html"
    sample = SAMPLE.read_text()
    text = review(job, SAMPLE, "--html", page)
    expect(text == SAMPLE.with_suffix(".txt").read_text(), f"the summary is:\n{text}")
    plain = Page(page)
    expect(not plain.attributes & {"src", "href"}, "the page refers to something")
    find("rank 1 on h1 to rank 2 on h2: 21 MB", plain.text)

    name = "</title><script>&lt;%1B[2J%0A%C2%9B%FF%25s%C3%A9"
    path.write_text(re.sub("=(run_scenarios|h2|eth0|net) ", f"={name} ", sample))
    shown = "</title><script>&lt;?[2J???%sé"
    expect(review(job, path, "--html", page).count(shown) > 4, "the terminal lacks the names")
    expect(Page(page).tags == plain.tags, "a name has changed the page's elements")
    expect(Page(page).text.count(shown) > 4, "the page lacks the names")

    path.write_text(sample[: sample.index("rank rank=2") + 30])
    find("cut short or damaged, and has figures of 2 of the ranks", review(job, path))


@case(quick=ANYWHERE)
def report_file_is_refused(job):
    path = job.folder / "other"
    for content, cause in {
        b"": "it is not a report file",
        b"\x7fELF" + bytes(100000): "it is not a report file",
        b"btl-fabric-report 2\n": "it has version 2 of the format, and this release reads",
        b"btl-fabric-report 1\njob si": "it ends or is damaged before it names its job",
        b"btl-fabric-report 1\njob size=70000\n": "its job has 70000 ranks",
    }.items():
        path.write_bytes(content)
        find(cause, review(job, path, status=2))
    os.truncate(path, 257 * MIB)
    find("a report file at most 256 MiB", review(job, path, status=2))
    path.unlink()
    find("No such file or directory; .* host of rank 0", review(job, path, status=2))
    find("Is a directory", review(job, job.folder, status=2))
    path.write_bytes(SAMPLE.read_bytes())
    find("is the report file itself", review(job, path, "--html", path, status=2))
    find("cannot write", review(job, path, "--html", job.folder / "no" / "page", status=2))
