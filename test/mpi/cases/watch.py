# SPDX-License-Identifier: BSD-3-Clause
"""Looking into a running job: each verdict of the doctor's, and the stall report."""

import json
import re
import shlex
import shutil
import sys

from runner.hosts import expect_no_warning, in_shell, scripted, warnings
from runner.outcomes import Skip, expect
from runner.registry import case, on

from cases.faults import CONNECTIONLESS, IMPATIENT, TWO_EACH, TWO_HOSTS
from cases.shaped import shaped

UNASKED = on("unasked", "4on2")
THREE_HOSTS = on("mixed", "3on3")
ANSWER_MILLISECONDS = 5000
# A shell that outlives its rank keeps the launcher from ending the job.
OUTLIVE = '"$@"; status=$?; [ $status != 137 ] || sleep 60; exit $status'

FUNCTIONS = """
    # on_host HOST COMMAND...: in a job on one host, that is the launcher's.
    on_host() {
        if [ -e /run/netns/h1 ]; then "$CLUSTER_AGENT" "$@"; else shift; "$@"; fi
    }
    # ask LABEL HOST [OPTION]...
    ask() {
        label=$1 host=$2 status=0
        shift 2
        start_clock
        on_host "$host" "$doctor" --job "$@" >/run/answer 2>&1 || status=$?
        read_clock answer
        echo "status $status" >>/run/answer
        sed "s/^/test: $label: /" /run/answer
    }
    # await_verdict LABEL HOST PATTERN: leaves the last answer under the label.
    await_verdict() {
        for _ in $(seq 40); do
            ask "$1" "$2" >/run/latest
            ! head -n 1 /run/answer | grep -Eq "$3" || break
            sleep 0.5
        done
        cat /run/latest
    }
    kill_job() {
    echo "test: killing the ranks"
        for rank in /run/cue-rank-*; do kill -s KILL "$(cat "$rank")" 2>/dev/null || :; done
    }
"""


def doctor(job):
    return job.build.file("doctor/btl-fabric-doctor")


def watched(job, *script, **rig):
    return scripted(job, f"doctor={shlex.quote(str(doctor(job)))}", FUNCTIONS, *script, **rig)


def answer(output, label):
    return output.lines(f"test: {label}: (.*)")


def expect_verdict(output, label, pattern, status=1):
    lines = answer(output, label) or ["nothing"]
    expect(re.fullmatch(pattern, lines[0]), f'the verdict on {label} is "{lines[0]}"')
    expect(lines[-1] == f"status {status}", f"the answer on {label} ends with {lines[-1]}")
    took = output.measured("answer")
    expect(took <= ANSWER_MILLISECONDS, f"an answer took {took} ms")


def stalls(output):
    return output.lines("btl/fabric: stall: (.*)")


def phase(name, *script):
    return "\n".join([f"await_cue {name}", *script, f"give_cue {name}-over"])


SITE = r"MPI_\w+ \(\S+\)"
LAST_SEEN = f"(, last seen in {SITE})?"
AWAY = rf"rank 3 on h2 has been outside MPI for \d+ s{LAST_SEEN}; ranks 0-2 wait in {SITE}"
DEADLOCK = r"deadlock: rank 3 is in MPI_Finalize \(\S+\); ranks 0-2 wait in MPI_Recv \(\S+\)"


@case(seconds=60, quick=UNASKED, thread=TWO_EACH, full=TWO_EACH + on("rxm strict-efa", "4on2"))
def job_with_rank_away(job):
    """No link is open at first. The job goes on, and has said so itself, once."""
    script = phase(
        "last_is_away",
        "await_verdict first h1 0-2",
        "ask json h2 --json",
        "ask again h2; sleep 1",
    )
    job = watched(
        job.but({"btl_fabric_stall_report": "2"}), 'start_job "$@"', script, 'wait "$job"'
    )
    output = job.run_scenarios("last_is_away")
    expect_verdict(output, "first", AWAY)
    expect_verdict(output, "again", AWAY)
    parsed = json.loads(answer(output, "json")[0])
    states = [rank["state"] for rank in parsed["ranks"]]
    expect(states == ["waiting in MPI"] * 3 + ["outside MPI"], f"the ranks are {states}")
    expect(parsed["verdict"] == "computing", f"the verdict is {parsed['verdict']}")
    expect(len(stalls(output)) == 1, f"the job reported {stalls(output)}")
    # It speaks as soon as half of the ranks have waited that long.
    told = re.fullmatch(AWAY.replace("0-2", ".*"), stalls(output)[0])
    expect(told, f"the job reported {stalls(output)}")


@case(seconds=60, full=TWO_EACH + UNASKED)
def job_with_rank_computing(job):
    """The rank calls MPI every 2 ms, as often as a tick can see. Each stall gets its own report."""
    job = watched(
        job.but({"btl_fabric_stall_report": "2"}),
        'start_job "$@"',
        phase("last_computes", "await_verdict polls h1 'computing.*0-2'", "sleep 3"),
        phase("last_is_away", "await_verdict away h1 'outside.*0-2'", "sleep 3"),
        'wait "$job"',
    )
    output = job.run_scenarios("last_computes", "last_is_away")
    expect_verdict(output, "polls", AWAY.replace("outside MPI", "computing"))
    expect_verdict(output, "away", AWAY)
    expect(len(stalls(output)) == 2, f"the job reported {stalls(output)}")


def stays_healthy(name, phases, **suites):
    @case(name, seconds=90, **suites)
    def _(job):
        looks = "for _ in $(seq 9); do sleep 0.5; ask {0} h1; done; ask last_{0} h2"
        script = [phase(one, looks.format(one)) for one in phases]
        job = job.but({"btl_fabric_stall_report": "1"})
        output = watched(job, 'start_job "$@"', *script, 'wait "$job"').run_scenarios(*phases)
        for one, verdict in phases.items():
            expect(answer(output, one).count("status 0") == 9, f"{one}: {answer(output, one)}")
            expect_verdict(output, f"last_{one}", f"healthy: {verdict}", status=0)
        expect(not stalls(output), f"the job reported {stalls(output)}")
        expect_no_warning(output)


ALL_AWAY = {"all_are_away": "all 4 ranks are outside MPI"}
stays_healthy("job_that_is_healthy", ALL_AWAY, full=TWO_EACH)
stays_healthy(
    "job_that_is_healthy_in_other_ways",
    {
        "all_compute_and_probe": "all 4 ranks are computing",
        "master_waits": "3 ranks are outside MPI, 1 rank is waiting in MPI",
    },
    full=TWO_EACH + UNASKED,
)


def deadlocks(name, mca, **suites):
    @case(name, seconds=60, **suites)
    def _(job):
        script = "await_cue deadlock; await_verdict stuck h1 deadlock; sleep 3; kill_job"
        job = job.but(mca | {"btl_fabric_stall_report": "1"})
        output = watched(job, 'start_job "$@"', script).start("run_scenarios", "deadlock")
        expect_verdict(output, "stuck", DEADLOCK)
        expect(len(stalls(output)) == 1, f"the job reported {stalls(output)}")
        expect(re.fullmatch(DEADLOCK, stalls(output)[0]), f"the job reported {stalls(output)}")


deadlocks("job_in_deadlock", {}, full=UNASKED + TWO_EACH)
deadlocks("job_in_deadlock_asleep", {"btl_fabric_wait": "adaptive"}, full=TWO_EACH)
deadlocks("job_in_deadlock_with_thread", {"btl_fabric_progress_thread": "1"}, full=TWO_EACH)
# Even without the plugin, Open MPI 4.1 often fails to start with this, and 5.0's btl/sm hangs.
deadlocks(
    "job_in_deadlock_lazy_modex", {"opal_pmix_base_async_modex": "1"}, least_ompi=5, full=TWO_EACH
)


def rides_out_stop(name, stop, resume, **suites):
    """For longer than btl_fabric_peer_timeout. Rank 0 is stopped, so a deputy has to report."""

    @case(name, seconds=60, **suites)
    def _(job):
        if "gdb" in stop and not shutil.which("gdb"):
            raise Skip("gdb is not installed")
        job = watched(
            job.but(IMPATIENT | {"btl_fabric_stall_report": "1"}),
            'start_job "$@"; await_traffic; ask running h1; pid=$(cat /run/cue-rank-0)',
            stop,
            "ask there h1; sleep 1; await_verdict elsewhere h2 waits; sleep 2",
            resume,
            "end_traffic",
        )
        output = job.run_scenarios("steady_traffic")
        stopped = "rank 0 on h1 is stopped or in a debugger"
        expect_verdict(output, "running", "healthy: all 2 ranks are running", status=0)
        waits = f"; rank 1 waits in {SITE}"
        expect_verdict(output, "there", f"{stopped}({waits})?")
        expect_verdict(output, "elsewhere", stopped + waits)
        told = "\n".join(stalls(output))
        expect(re.fullmatch(stopped + waits, told), f"the job reported {told}")
        expect(warnings(output) == [f"{stopped}; the job waits for it"], f"{warnings(output)}")


rides_out_stop(
    "job_with_rank_stopped",
    "kill -s STOP $pid",
    "kill -s CONT $pid",
    quick=TWO_HOSTS,
    full=CONNECTIONLESS,
)
rides_out_stop(
    "job_with_rank_in_gdb",
    """
    gdb -nx -batch -iex 'set auto-solib-add off' -iex 'set debuginfod enabled off' -p $pid \\
        -ex 'shell echo >/run/cue-attached; until [ -e /run/cue-detach ]; do sleep 0.1; done' \\
        >/dev/null 2>&1 &
    await_cue attached
    """,
    "give_cue detach",
    full=TWO_HOSTS,
)


@case(seconds=60, full=on("shm", "2on1"))
def job_with_neighbour_stopped(job):
    script = "signal_rank STOP 1; sleep 7; signal_rank CONT 1; give_cue go"
    job = scripted(job.but(IMPATIENT), 'start_job "$@"; await_cue ready', script, 'wait "$job"')
    said = warnings(job.run_scenarios("all_to_all", "paused", "all_to_all"))
    expect(len(said) == 1 and "is stopped" in said[0], f"the plugin said {said}")


@case(seconds=60, full=THREE_HOSTS)
def job_with_faults(job):
    """A link is cut, then a host, and then a rank dies."""
    job = watched(
        in_shell(job, OUTLIVE),
        'start_job "$@"; await_traffic',
        "partition eth0; await_verdict cut h3 carried; heal eth0; await_traffic",
        "ip link set h3-eth0 down; await_verdict host h1 'reached.*wait'",
        "ip link set h3-eth0 up; await_traffic",
        "signal_rank KILL 1; await_verdict death h1 'dead.*[02].*[02].* wait'; kill_job",
        management=True,
    )
    output = job.start("run_scenarios", "steady_traffic")
    link = "rank (0 on h1 to rank 1 on h2|1 on h2 to rank 0 on h1)"
    expect_verdict(
        output, "cut", rf"the link from {link} has carried (nothing|no data) for \d+ s.*"
    )
    expect_verdict(output, "host", "h3, with rank 2, cannot be reached; ranks? .* waits? in .*")
    expect_verdict(output, "death", "rank 1 on h2 is dead: .*; ranks? [02] .*[02] waits? in .*")


@case(seconds=60, full=TWO_HOSTS)
def job_on_lossy_link(job):
    script = 'start_job "$@"; await_cue rank-1; await_verdict lossy h1 loses; kill_job'
    job = watched(job, shaped(job, "--round-trip 1 --loss 4"), script, management=True)
    output = job.start("run_scenarios", "steady_traffic")
    expect_verdict(output, "lossy", r".*h[12] loses [1-9]\.\d% of (its|the) packets.*")


@case(seconds=60, full=TWO_HOSTS)
def job_on_congested_link(job):
    queue = (
        "for h in h1 h2; do tc -n $h qdisc add dev eth0 root tbf rate 4mbit burst 8k limit 4m; done"
    )
    script = f'start_job "$@"; await_traffic; {queue}; await_verdict slow h1 congested; sleep 2'
    job = job.but({"btl_fabric_stall_report": "2", "btl_fabric_connections": "1"})
    output = watched(job, script, management=True).start("run_scenarios", "steady_traffic")
    expect_verdict(output, "slow", r"the link .* congested for \d+ s: it moves [2-5]\d\d kB/s.*")
    expect(not stalls(output), f"the job reported {stalls(output)}")


@case(seconds=60, full=TWO_HOSTS)
def job_among_several(job):
    script = """
        ask none h1
        start_job "$@"; first=$job; await_cue all_are_away
        pid=$(cat /run/cue-rank-0); rm /run/cue-all_are_away
        start_job "$@"; await_cue all_are_away
        ask both h1; ask chosen h1 $(awk 'NR == 2 { print $1 }' /run/answer)
        ask by_pid h1 $pid --json; ask wrong h1 77777777
        echo "test: pid: $pid"
        ask watching h1 $pid --watch 1 --json & sleep 2.5
        give_cue all_are_away-over; wait
    """
    # Each job meets on a board of its own.
    job = in_shell(job, 'FABRIC_TEST_BOARD=/run/board-$PMIX_NAMESPACE exec "$@"')
    output = watched(job, script).start("run_scenarios", "all_are_away")
    expect_verdict(output, "none", ".*no job of yours uses btl/fabric on this host.*", status=2)
    expect_verdict(output, "both", "JOB .*", status=2)
    listed = [line for line in answer(output, "both") if line.endswith("run_scenarios")]
    expect(len(listed) == 2, f"the jobs are listed as {listed}")
    expect_verdict(output, "chosen", "healthy.*", status=0)
    chosen = json.loads(answer(output, "by_pid")[0])["ranks"][0]["pid"]
    expect([str(chosen)] == answer(output, "pid"), f"the chosen job's rank 0 is process {chosen}")
    expect_verdict(output, "wrong", "JOB .*", status=2)
    seen = [json.loads(line)["verdict"] for line in answer(output, "watching")[:-1]]
    expect(seen[:2] == ["healthy"] * 2 and seen[-1] == "ended", f"--watch saw {seen}")


WITHOUT_KEY = """
import socket
for question in (bytes(20), b"GET / HTTP/1.0\\r\\n\\r\\n", bytes(5000), b""):
    with socket.create_connection(("10.0.0.1", 9999), 10) as call:
        try:
            call.sendall(question)
            print("test: stranger:", len(call.recv(100)))
        except ConnectionError:
            print("test: stranger: 0")
"""


@case(seconds=60, full=TWO_HOSTS)
def job_is_its_owners(job):
    """It keeps to the port range and the interface, and holds no connection while nobody asks."""
    script = phase(
        "all_are_away",
        "sleep 1; list_sockets listening; list_sockets established",
        shlex.join([sys.executable, "-c", WITHOUT_KEY]),
        # With fewer capabilities than the ranks, the doctor has no more rights than another user.
        'doctor="setpriv --bounding-set=-all --inh-caps=-all $doctor" ask other h1',
        "ask owner h1",
    )
    job = job.but({"btl_fabric_port_range": "7100-9999", "btl_fabric_if_include": "eth0"})
    job = watched(job, 'start_job "$@"', script, 'wait "$job"', rails=2)
    output = job.run_scenarios("all_are_away")
    found = set(output.lines(r"listening: (\S+)"))
    wanted = {f"10.0.0.{host}:{port}" for host in (1, 2) for port in (7100, 9999)}
    expect(found == wanted, f"the ranks listen on {found}")
    expect(not output.lines(r"established: .*:9999\b"), "a connection is open with nobody asking")
    expect(answer(output, "stranger") == ["0"] * 4, f"strangers got {answer(output, 'stranger')}")
    expect_verdict(output, "other", ".*no job of yours.*", status=2)
    expect_verdict(output, "owner", "healthy.*", status=0)


@case(seconds=60, full=TWO_HOSTS)
def job_without_spare_port(job):
    script = 'start_job "$@"', phase("all_are_away", "ask narrow h1"), 'wait "$job"'
    job = watched(job.but({"btl_fabric_port_range": "7100-7100"}), *script)
    expect_verdict(job.run_scenarios("all_are_away"), "narrow", "rank 1 could not be asked")


@case(seconds=90, full=on("mixed", "4on4"))
def job_of_1000_ranks(job):
    """The agents and their sockets are real, and the transports are made up."""
    record, page = job.folder / "crowd.report", job.folder / "crowd.html"
    script = f"""
        ulimit -n 4096
        for i in 0 1 2 3; do
            "$CLUSTER_AGENT" h$((i + 1)) "echo \\$\\$ >/run/cue-rank-$i; exec $1" \\
                1000 $((i * 250)) 250 {record} &
        done
        sleep 3; await_verdict away h2 '0-616 and 618-999'; sleep 12
        kill -s STOP $(cat /run/cue-rank-3); ask stopped h3
        kill_job; "$doctor" --report {record} --html {page} | sed 's/^/test: summary: /'
    """
    output = watched(job, script).execute([job.build.file("test/mpi/crowd")])
    away = r"rank 617 on node24 has been outside MPI for \d+ s, .*; ranks 0-616 and 618-999 wait .*"
    expect_verdict(output, "away", away)
    expect_verdict(
        output, "stopped", "ranks 750-999 on node30, .* are stopped or in a debugger; .*"
    )
    for label in ("away", "stopped"):
        expect(len(answer(output, label)) <= 24, f"the answer on {label} does not fit a screen")
    expect(re.search(away, "\n".join(answer(output, "summary"))), "the file lacks the verdict")
    blamed = "node12 loses 2.0% of the packets sent to it"
    expect(blamed in "".join(answer(output, "summary")), "the summary blames no host")
    expect(page.stat().st_size < 2 << 20, "the page has over 2 MiB")
