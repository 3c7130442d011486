# SPDX-License-Identifier: BSD-3-Clause
"""The doctor on programs with and without a mistake: the verdict, the line and the message."""

import json
import os
import random
import re
import shutil
import subprocess
from pathlib import Path

from runner.hosts import FOLDER, expect_no_warning, warnings
from runner.outcomes import Skip, expect
from runner.registry import case, on

from cases import NOT_OURS
from cases.faults import IMPATIENT
from cases.watch import answer, doctor, expect_verdict, stalls, watched

PATIENTS = FOLDER / "patients"
TWO_EACH = on("unasked", "4on2")
ONE_HOST = on("unasked", "4on1")
UNDER_WAY = 'start_job "$@"; await_cue under-way'
UNCLEAR = 3


def line(name, file="patient.c"):
    """A pattern for the place that has the comment "line: NAME"."""
    lines = (PATIENTS / file).read_text().splitlines()
    number = next(i for i, text in enumerate(lines, 1) if re.search(rf"line: {name}\b", text))
    return re.escape(f"{file}:{number}")


def needs_lines(job):
    if b"libdw.so" not in doctor(job).read_bytes():
        raise Skip("the doctor was built without libdw")


def expect_line(output, label, pattern):
    lines = [text.strip() for text in answer(output, label)]
    expect(any(re.fullmatch(pattern, text) for text in lines), f"nothing like {pattern} in {lines}")


HALO = rf"MPI_Waitall \({line('halo')}\)"
SUM = rf"MPI_Allreduce \({line('sum')}\)"
END = rf"MPI_Finalize \({line('end')}\)"


def finds(name, words, verdict, *details, status=1, **suites):
    @case(name, seconds=60, **suites)
    def _(job):
        needs_lines(job)
        script = "await_verdict found h1 'deadlock|cannot tell'; ask tree h1 --stacks; kill_job"
        output = watched(job, UNDER_WAY, script).start("patients/patient", *words.split())
        expect_verdict(output, "found", verdict, status)
        for detail in details:
            expect_line(output, "tree", detail)


finds(
    "doctor_finds_wrong_tag",
    "tag",
    f"deadlock: rank 3 is in {HALO}; ranks 0-2 wait in {SUM}",
    "rank 3 waits for tag 7 from rank 2, which has sent tag 8",
    rf"swap_halo\S* \({line('halo')}\): rank 3",
    quick=TWO_EACH,
    address=on("mixed", "4on2"),
    full=ONE_HOST + on("mixed", "4on4"),
)
finds(
    "doctor_finds_early_finalize",
    "leave",
    f"deadlock: rank 2 is in {END}; ranks 0, 1 and 3 wait in {SUM}",
    "rank . waits for a collective's message from rank 2, which is in MPI_Finalize",
    quick=ONE_HOST,
    full=TWO_EACH,
)
finds(
    "doctor_finds_skipped_collective",
    "skip threads openmp",
    f"deadlock: rank 2 is in {HALO}; ranks 0, 1 and 3 wait in {SUM}",
    "rank 2 waits for tag 7 from rank 1, which is in MPI_Allreduce",
    full=TWO_EACH + ONE_HOST,
)
finds(
    "doctor_finds_wrong_communicator",
    "communicator",
    "deadlock: rank 3 is in .*",
    "rank 3 waits for tag 7 from rank 2, which has sent tag 7 on another communicator",
    full=TWO_EACH,
)
finds("doctor_ignores_one_late_sample", "tag hiccups", "deadlock: rank 3 is in .*", full=TWO_EACH)
finds(
    "doctor_finds_cycle_of_receives",
    "receive_first",
    r"deadlock: ranks 0-3 wait in MPI_Recv \(patient\.c:\d+\)",
    "a cycle: rank 0 waits for rank 3, 3 for 2, 2 for 1, and 1 for 0",
    full=TWO_EACH,
)
finds(
    "doctor_finds_cycle_of_sends",
    "send_first",
    r"deadlock: ranks 0-3 wait in MPI_Send \(patient\.c:\d+\)",
    "a cycle: rank 0 waits for rank 1, 1 for 2, 2 for 3, and 3 for 0",
    "rank 2 has no receive for tag 7 from rank 1, whose send waits for one",
    full=TWO_EACH + ONE_HOST + on("mixed rxm", "4on4"),
)
for name, words in ("polling", "poll"), ("slow_polling", "poll sleeps"):
    finds(
        f"doctor_cannot_tell_{name}",
        words,
        r"cannot tell: no message has moved for \d+ s, but rank 3 only polls, .*"
        rf"; rank 3 is in MPI_Test \({line('test')}\); ranks 0-2 wait in {SUM}",
        "rank 3 waits for tag 7 from rank 2, which has sent tag 8",
        status=UNCLEAR,
        full=TWO_EACH + ONE_HOST,
    )
finds(
    "doctor_finds_deadlock_among_some",
    "partial",
    "cannot tell: other ranks run, but ranks 2 and 3 seem to wait for each other; .*",
    status=UNCLEAR,
    full=TWO_EACH,
)

# What the doctor may say of each mistake. A healthy job may have a rank that the others wait for.
MISTAKES = dict.fromkeys(
    ["tag", "leave", "skip", "communicator", "receive_first", "send_first"], "deadlock"
)
MISTAKES |= {"poll": "unclear", "partial": "unclear"}
HABITS = ["computes", "openmp", "sleeps", "broadcasts", "fences", "long", "wild", "threads"]
LONG_HABITS = ["", "local", "locks", "threads listens", "threads listens_to_sleeper"]
# A test host's cores are the machine's, so one busy loop for each loads them all.
LOAD = (
    'for _ in $(seq $(nproc)); do timeout 50 sh -c "while :; do :; done" & hogs="${hogs-} $!"; done'
)


def draws(seed, **suites):
    @case(f"doctor_on_random_program_{seed}", seconds=90, **suites)
    def _(job):
        dice = random.Random(f"{seed} {job.layout}")
        mistake = dice.choice(list(MISTAKES)) if seed % 2 else "none"
        words = [
            mistake,
            *dice.sample(HABITS, dice.randrange(4)),
            *dice.choice(LONG_HABITS).split(),
        ]
        if mistake == "none":
            looks = "for _ in $(seq 14); do sleep 0.5; ask look h1 --json; done; give_cue stop"
        else:
            looks = "await_verdict early h1 'deadlock|cannot tell'; sleep 1; ask look h1 --json"
        load = LOAD if dice.random() < 0.3 else "hogs="
        job = job.but({"mpi_yield_when_idle": dice.choice("01")})
        job = watched(job, UNDER_WAY, load, looks, "kill_job; kill $hogs 2>/dev/null || :")
        output = job.start("patients/patient", *words)
        seen = {json.loads(text)["verdict"] for text in answer(output, "look") if text[0] == "{"}
        allowed = {MISTAKES.get(mistake, "healthy")}
        if mistake == "none" and {"locks", "listens_to_sleeper"} & set(words):
            allowed |= {"unclear"}
        expect(seen and seen <= allowed, f"the verdicts on {' '.join(words)} are {seen}")


for seed in range(int(os.environ.get("FABRIC_TEST_DRAWS", "8"))):
    draws(seed, full=TWO_EACH + ONE_HOST + on("unasked", "6on3"))


def stays_healthy(name, words, verdict, status=0, **suites):
    @case(name, seconds=60, **suites)
    def _(job):
        script = "sleep 4.7; ask during h1; give_cue stop; wait $job"
        job = watched(job.but({"btl_fabric_stall_report": "2"}), UNDER_WAY, script)
        output = job.start("patients/patient", "none", *words.split())
        expect_verdict(output, "during", verdict, status)
        expect(status != 0 or not stalls(output), f"the job reported {stalls(output)}")
        expect(output.status == 0, f"exit status {output.status}")


stays_healthy("doctor_sees_shared_memory", "local", "healthy: all 4 .* running", quick=TWO_EACH)
stays_healthy(
    "doctor_sees_other_threads",
    "threads listens",
    "healthy: all 4 ranks are computing",
    full=TWO_EACH + ONE_HOST,
)
stays_healthy(
    "doctor_doubts_sleeping_threads",
    "threads listens_to_sleeper",
    "cannot tell: .* rank 0 has other threads that may wake; .*",
    UNCLEAR,
    full=TWO_EACH,
)


@case(seconds=60, full=on("tcp-msg", "4on4"))
def doctor_finds_rank_stuck_in_fabric(job):
    """Its peers do not take it for a rank in a debugger, and so the job ends."""
    script = "await_verdict stuck h1 'stuck in'; wait $job"
    job = watched(job.but({"btl_fabric_peer_timeout": "8"}), UNDER_WAY, script)
    output = job.start("patients/patient", "stuck")
    expect_verdict(output, "stuck", r"rank 2 on h3 has been stuck in fabric for \d+ s.*")
    expect(output.status != 0 and "rank 2" in "".join(output.errors), f"errors: {output.errors}")


@case(seconds=90, full=on("unasked", "4on2") + on("mixed", "4on1"))
def questions_to_a_stopped_rank_change_nothing(job):
    """Its queue is full before its peers first ask it themselves."""
    script = """
        for host in h1 h2; do
            [ ! -e /run/netns/$host ] || ip netns exec $host sysctl -qw net.core.somaxconn=4
        done
        [ -e /run/netns/h1 ] || sysctl -qw net.core.somaxconn=4
        start_job "$@"; await_cue under-way; signal_rank STOP 2
        for _ in $(seq 12); do on_host h1 "$doctor" --job >/dev/null & done
        sleep 9; ask late h1; signal_rank CONT 2; give_cue stop; wait $job
    """
    output = watched(job.but(IMPATIENT), script).start("patients/patient", "none")
    expect_verdict(output, "late", "rank 2 on .* is stopped or in a debugger; .*")
    expect(output.status == 0 and not output.errors, f"status {output.status}: {output.errors}")
    expect(all("is stopped" in said for said in warnings(output)), f"{warnings(output)}")


@case(seconds=60, full=TWO_EACH)
def doctor_names_a_host_with_ranks(job):
    script = 'status=0; "$doctor" --job 2>&1 | sed "s/^/test: here: /"; give_cue stop; wait $job'
    output = watched(job, UNDER_WAY, script).start("patients/patient", "none")
    expect_line(output, "here", r".* has no rank on this host\. Run this on one of: h[12], h[12]")


@case(seconds=60, quick=ONE_HOST)
def watching_one_host_takes_no_network(job):
    script = """
        pid=$(cat /run/cue-rank-0); ask well h1
        # An Open MPI whose components are built in may link libfabric itself.
        folders=$(tr '\\0' '\\n' </proc/$pid/environ | sed -n 's/^LD_LIBRARY_PATH=//p')
        linked=$(LD_LIBRARY_PATH=$folders ldd /proc/$pid/exe |
            awk '/libfabric/ { print $3 }' | xargs -r realpath)
        echo "test: libraries: $(grep -o '/.*libfabric\\.so.*' /proc/$pid/maps |
            grep -cvxF "$linked" || :)"
        echo "test: ports: $(ss -Hlntup | grep -c "pid=$pid," || :)"
        give_cue stop; wait $job
    """
    job = watched(job.but({"btl": "^tcp,ofi,openib,uct"}), UNDER_WAY, script)
    output = job.start("patients/patient", "none")
    expect_verdict(output, "well", "healthy: all 4 ranks are running", status=0)
    taken = answer(output, "libraries") + answer(output, "ports")
    expect(taken == ["0", "0"], f"libfabric's maps and the ports number {taken}")
    expect_no_warning(output)


@case(seconds=60, full=TWO_EACH + ONE_HOST)
def stall_report_needs_no_transport(job):
    job = job.but({"btl_fabric_unasked": "0", "btl_fabric_stall_report": "1"}, NOT_OURS)
    output = watched(job, UNDER_WAY, "sleep 5; kill_job").start("patients/patient", "tag")
    place = r"\(\S*patient\+0x[0-9a-f]+\)"
    wanted = f"deadlock: rank 3 is in MPI_Waitall {place}; ranks 0-2 wait in MPI_Allreduce {place}"
    expect(len(stalls(output)) == 1 and re.fullmatch(wanted, stalls(output)[0]), stalls(output))
    expect(output.lines("btl/fabric:   rank 3 waits for tag 7 .* sent tag 8"), "no tag is named")
    expect(not output.lines("btl/fabric: network"), "the transport has started")


def compile_with(job, wrapper, *arguments):
    command = shutil.which(wrapper, path=Path(job.build.mpirun).parent) or wrapper
    if not shutil.which(command) or job.build.sanitizer in ("address", "thread"):
        raise Skip(f"this needs {wrapper}, and a build without a sanitizer")
    subprocess.run([command, "-O2", *arguments], cwd=job.folder, check=True, timeout=60)


def verdict_on(job, program, *more):
    needs_lines(job)
    script = 'start_job "$@"; await_verdict stuck h1 deadlock', *more, "kill $job; wait"
    return watched(job, *script).start(job.folder / program)


@case(seconds=90, full=on("unasked", "4on2"))
def doctor_reads_fortran(job):
    compile_with(job, "mpifort", "-g", "-o", "solver", PATIENTS / "solver.f90")
    old, new = (line(name, "solver.f90") for name in ("old", "new"))
    wanted = rf"deadlock: rank 0 is in MPI_Recv \({old}\); ranks 1-3 wait in MPI_Barrier \({new}\)"
    expect_verdict(verdict_on(job, "solver"), "stuck", wanted)


@case(seconds=90, full=on("unasked", "2on1"))
def doctor_reads_shared_libraries(job):
    """With debug information, without it, and after the library was built anew."""
    source, library = PATIENTS / "mesh.cpp", job.folder / "libmesh.so"
    for name, flag in ("libmesh.so", "-g"), ("plain.so", "-g0"), ("other.so", "-O0"):
        compile_with(job, "mpicxx", "-g", flag, "-DLIBRARY", "-shared", "-fPIC", "-o", name, source)
    compile_with(job, "mpicxx", "-o", "mesh", source, library)
    output = verdict_on(
        job, "mesh", f"mv {job.folder}/other.so {library}; ask other h1", "ask tree h1 --stacks"
    )
    start = r"deadlock: ranks 0 and 1 wait in MPI_Recv \("
    expect_verdict(output, "stuck", rf"{start}{line('receive', 'mesh.cpp')}\)")
    expect_verdict(output, "other", rf"{start}_ZN4mesh7receiveEi\+0x\w+\)")
    expect_line(output, "tree", r"main\+0x\w+: ranks 0 and 1")
    (job.folder / "plain.so").replace(library)
    expect_verdict(verdict_on(job, "mesh"), "stuck", rf"{start}mesh::receive\+0x\w+\)")
