# SPDX-License-Identifier: BSD-3-Clause
"""Faults that a job rides out, and those that end it with an explanation."""

from runner.hosts import (
    expect_explained_failure,
    expect_explanation,
    expect_no_warning,
    in_shell,
    scripted,
    total,
    warnings,
)
from runner.outcomes import expect
from runner.registry import case, on

from cases import UCX_ENVIRONMENT, UCX_PML

TWO_HOSTS = on("mixed", "2on2")
TWO_EACH = on("mixed", "4on2")
CONNECTIONLESS = on("tcp-rdm", "2on2")

PEER_TIMEOUT = 2
IMPATIENT = {"btl_fabric_peer_timeout": str(PEER_TIMEOUT)}
# With no spare port, other hosts cannot ask a rank, and so take a stopped one for lost.
UNASKABLE = IMPATIENT | {"btl_fabric_port_range": "7100-7101"}
# For moving to another rail, and for ending the job once peer_timeout is over.
GRACE_MILLISECONDS = 5000
RESETS = 100

IN_TRAFFIC = 'start_job "$@"; await_traffic'
WHEN_READY = 'start_job "$@"; await_cue ready'
LOST_PEER = (
    r"^rank (0 on h1 lost rank 1 on h2|1 on h2 lost rank 0 on h1) "
    r"\(provider \S+, over eth0 \(10\.0\.0\.[12]\)\): .+\. .+"
)


def ride_out(job, script, scenario="steady_traffic", **rig):
    job = scripted(job, IN_TRAFFIC, script, "end_traffic", **rig)
    return job.run_scenarios(scenario)


@case(portable=True, seconds=40, quick=TWO_HOSTS, full=CONNECTIONLESS)
def outage(job):
    job = job.but({"btl_fabric_peer_timeout": "10"})
    expect_no_warning(ride_out(job, "partition eth0; sleep 3; heal eth0"))


@case(seconds=40, full=TWO_HOSTS)
def longest_outage(job):
    """The hosts last heard each other up to a keepalive before it began."""
    script = 'sleep 0.9; partition eth0; sleep 6.8; heal eth0; sleep 3; give_cue go; wait "$job"'
    job = scripted(job.but({"btl_fabric_peer_timeout": "7"}), WHEN_READY, script)
    job.run_scenarios("all_to_all", "paused", "all_to_all")


@case(seconds=40, full=TWO_HOSTS)
def outage_of_both_rails(job):
    job = job.but({"btl_fabric_peer_timeout": "20"})
    ride_out(job, "partition eth0; partition eth1; sleep 4; heal eth0; heal eth1", rails=2)


@case(seconds=40, full=TWO_HOSTS)
def outage_while_connecting(job):
    script = 'partition eth0; give_cue go; sleep 3; heal eth0; wait "$job"'
    job = scripted(job.but({"btl_fabric_peer_timeout": "10"}), WHEN_READY, script)
    job.run_scenarios("paused", "first_contact")


@case(seconds=120, quick=TWO_HOSTS, address=TWO_HOSTS)
def resets(job):
    """The hosts take turns."""
    script = f"""
        for i in $(seq {RESETS}); do
            reset_connections h$((1 + i % 2)) 10.0.0.$((2 - i % 2))
            await_traffic
        done
    """
    output = ride_out(job, script)
    lost = total(output, "links_lost")
    expect(lost >= RESETS, f"{RESETS} resets, but only {lost} links were lost")
    expect(total(output, "packets_resent") > 0, "no packet was sent again")


@case(seconds=60, full=TWO_EACH, address=TWO_HOSTS)
def resets_at_any_moment(job):
    """On two rails, and without waiting for the links to open again."""
    script = """
        for i in $(seq 150); do
            ss -N h$((1 + i % 2)) --kill --tcp dst 10.0.$((i / 2 % 2)).$((2 - i % 2)) >/dev/null
            sleep 0.00$((i % 10))
        done
    """
    expect(total(ride_out(job, script, rails=2), "packets_resent") > 0, "no packet was sent again")


@case(seconds=40, full=CONNECTIONLESS)
def reset_without_connections(job):
    """A connectionless link need not survive, but must not hang or lose data in silence."""
    script = "reset_connections h1 10.0.0.2; sleep 1; give_cue stop; start_clock; await_end"
    job = scripted(job.but(IMPATIENT), IN_TRAFFIC, script)
    output = job.start("run_scenarios", "steady_traffic")
    if output.status != 0:
        expect_explanation(job, output, LOST_PEER)


def rail_dies(name, fault, dead, alive, **suites):
    @case(name, seconds=40, **suites)
    def _(job):
        script = f"{fault}; start_clock; await_traffic; read_clock stall; sleep 1"
        output = ride_out(job, script, rails=2, management=True)
        stall = output.measured("stall")
        expect(stall <= GRACE_MILLISECONDS, f"the traffic stood still for {stall} ms")
        told = output.lines(
            r"btl/fabric: warning: rank \d+ on (\S+) lost its link to rank \d+ on \S+ "
            rf"over {dead} \(.*\), and carries on over {alive} \("
        )
        expect(told, f"no warning says that {alive} took over from {dead}")
        expect(len(set(told)) == len(warnings(output)), "a host warned more than once")


rail_dies("first_rail_silent", "partition eth0", "eth0", "eth1", full=TWO_HOSTS)
rail_dies("second_rail_silent", "partition eth1", "eth1", "eth0", full=TWO_HOSTS)
# On slow rails, the round's large message is half read when the fault lands.
rail_dies(
    "rail_silent_during_a_read",
    "limit_rate eth0 50mbit; limit_rate eth1 50mbit; await_traffic; sleep 0.03; partition eth0;"
    " tc -n h1 qdisc delete dev eth1 root; tc -n h2 qdisc delete dev eth1 root",
    "eth0",
    "eth1",
    quick=TWO_EACH,
)
rail_dies("first_rail_down", "ip -n h1 link set eth0 down", "eth0", "eth1", full=TWO_HOSTS)
rail_dies(
    "second_rail_down",
    "ip -n h2 link set eth1 down; reset_connections h1 10.0.1.2",
    "eth1",
    "eth0",
    quick=TWO_HOSTS,
    address=TWO_HOSTS,
)


def not_lost(name, *scenarios, **suites):
    @case(name, portable=True, seconds=40, **suites)
    def _(job):
        output = job.but(IMPATIENT | {"btl_fabric_report": "1"}).run_scenarios(*scenarios)
        expect_no_warning(output)
        expect(total(output, "links_lost") == 0, "a link to a healthy peer was given up")


not_lost("peer_computes", "all_to_all", "absent_receiver", quick=TWO_EACH, full=CONNECTIONLESS)
not_lost("peer_computes_first", "absent_receiver", full=TWO_EACH + CONNECTIONLESS)
not_lost("all_compute", "all_absent", full=TWO_EACH)
not_lost("peer_finalizes_late", "late_finalize", full=TWO_EACH)


@case(portable=True, seconds=40, quick=TWO_HOSTS)
def peer_in_debugger(job):
    job = job.but({"btl_fabric_peer_timeout": "0"})
    expect_no_warning(ride_out(job, "signal_rank STOP 1; sleep 6; signal_rank CONT 1"))


def expect_timely_end(output, unnoticed=0):
    took = output.measured("milliseconds_to_end")
    limit = unnoticed + PEER_TIMEOUT * 1000 + GRACE_MILLISECONDS
    expect(took <= limit, f"the job ended {took} ms after the fault, not within {limit}")


def with_fault(job, moment, fault):
    return scripted(job.but(IMPATIENT), moment, fault, "start_clock; give_cue go; await_end")


def peer_lost(name, fault, scenario, unnoticed=0, error=LOST_PEER, **suites):
    @case(name, seconds=30, **suites)
    def _(job):
        job = with_fault(job, IN_TRAFFIC if scenario == "steady_traffic" else WHEN_READY, fault)
        # A shell that outlives its rank keeps the launcher from ending the job for the plugin.
        job = in_shell(job, '"$@"; status=$?; [ $status != 137 ] || sleep 60; exit $status')
        expect_timely_end(expect_explained_failure(job, error, scenario), unnoticed)


PARTITION, DEATH = "partition eth0", "signal_rank KILL 1"
# A stopped rank is waited for, but only while it is there and its host answers.
FREEZE = "signal_rank STOP 1; sleep 6"
EITHER_KIND = TWO_HOSTS + CONNECTIONLESS
peer_lost("partition_connecting", PARTITION, "lost_while_connecting", full=EITHER_KIND)
peer_lost("partition_sending", PARTITION, "steady_traffic", quick=TWO_HOSTS, full=CONNECTIONLESS)
peer_lost("partition_receiving", PARTITION, "lost_while_receiving", full=TWO_HOSTS)
peer_lost("death_connecting", DEATH, "lost_while_connecting", full=TWO_HOSTS)
peer_lost("death_sending", DEATH, "steady_traffic", full=EITHER_KIND)
peer_lost("death_receiving", DEATH, "lost_while_receiving", full=TWO_HOSTS)
IN_COLLECTIVE = {
    "scenario": "lost_in_a_collective",
    "error": r"^rank \d on h[12] lost rank \d on h[12] ",
    "full": on("unasked", "4on2"),
}
peer_lost("partition_in_a_collective", PARTITION, **IN_COLLECTIVE)
# Rank 2 is its host's leader. Only the launcher can notice the death of a rank that has no link.
peer_lost("death_in_a_collective", "signal_rank KILL 2", **IN_COLLECTIVE)
peer_lost("freeze_and_death_sending", f"{FREEZE}; {DEATH}", "steady_traffic", full=EITHER_KIND)
# Its deadlines stand still until TCP's keepalives have gone unanswered for 3 s.
peer_lost(
    "freeze_and_partition_sending",
    f"{FREEZE}; {PARTITION}",
    "steady_traffic",
    unnoticed=3000,
    full=TWO_HOSTS,
)


def lost_under_pml(name, mca, **details):
    """Only ob1 gives a BTL a callback for errors. Open MPI 5 starts no BTL under another PML."""

    @case(name, seconds=30, osc_rdma=True, **details)
    def _(job):
        job.needs(*(("mtl", mca["mtl"]) if "mtl" in mca else ("pml", mca["pml"])))
        job = with_fault(job.but(mca | {"osc": "rdma"}, UCX_ENVIRONMENT), WHEN_READY, PARTITION)
        expect_timely_end(expect_explained_failure(job, LOST_PEER, "lost_while_getting"))


OFI_PML = {"pml": "cm", "mtl": "ofi", "mtl_ofi_provider_include": "tcp;ofi_rxm"}
lost_under_pml("partition_getting", {"pml": "ob1"}, full=TWO_HOSTS)
lost_under_pml(
    "partition_under_ucx", UCX_PML, most_ompi=4, quick=TWO_HOSTS, full=on("unasked", "2on2")
)
lost_under_pml("partition_under_cm", OFI_PML, most_ompi=4, full=TWO_HOSTS)


@case(seconds=30, full=EITHER_KIND)
def partition_in_finalize(job):
    """Past the barrier of MPI_Finalize, no rank wants anything more."""
    output = with_fault(job, WHEN_READY, PARTITION).run_scenarios("lost_in_finalize")
    expect_no_warning(output)
    expect_timely_end(output)


@case(seconds=30, quick=TWO_HOSTS)
def partition_in_finalize_without_barrier(job):
    job = with_fault(job.but({"async_mpi_finalize": "1"}), WHEN_READY, PARTITION)
    output = job.start("run_scenarios", "lost_in_finalize")
    expect_explanation(job, output, LOST_PEER)
    expect_timely_end(output)


@case(portable=True, seconds=30, full=TWO_HOSTS)
def death_in_finalize(job):
    """MPI_Finalize waits for the launcher, so here the launcher has to see the death."""
    job = with_fault(in_shell(job, '"$@"; exit'), WHEN_READY, DEATH)
    output = job.start("run_scenarios", "lost_in_finalize")
    expect(output.status != 0, "the job succeeded")
    expect_timely_end(output)


def expect_survivors(job, script):
    under_ulfm = 'mpirun=$1; shift; set -- "$mpirun" --with-ft ulfm "$@"'
    job = scripted(job.but(IMPATIENT), under_ulfm, WHEN_READY, script, 'wait "$job"')
    output = job.start("run_scenarios", "survivors")
    survivors = sorted(map(int, output.lines(r"test: rank (\d+) survived$")))
    expect(survivors == [0, 1, 2], f"only ranks {survivors} survived")
    return output


@case(portable=True, least_ompi=5, seconds=40, full=TWO_EACH)
def ulfm_death(job):
    expect_survivors(job, "signal_rank KILL 3; give_cue go")


@case(least_ompi=5, seconds=40, quick=TWO_EACH)
def ulfm_freeze(job):
    """Only the plugin can tell rank 0 of the loss."""
    job = job.but(UNASKABLE)
    script = "signal_rank STOP 3; give_cue go; await_cue noticed; signal_rank KILL 3"
    output = expect_survivors(job, script)
    expect_explanation(job.but(script=script), output, r"lost rank 3 on h2 \(")


def differently_on_h2(job, **settings):
    exports = " ".join(f"OMPI_MCA_btl_fabric_{name}='{value}'" for name, value in settings.items())
    return in_shell(job, f'[ "$(hostname)" != h2 ] || export {exports}; exec "$@"')


@case(seconds=30, quick=TWO_HOSTS)
def mismatched_link_kinds(job):
    job = differently_on_h2(job, endpoint="rdm")
    expect_explained_failure(job, "btl_fabric_endpoint", "all_pairs")


@case(seconds=30, full=CONNECTIONLESS)
def mismatched_providers(job):
    job = differently_on_h2(job, provider="tcp;ofi_rxm")
    expect_explained_failure(job, "tcp;ofi_rxm.*btl_fabric_provider", "all_pairs")


@case(seconds=30, quick=TWO_HOSTS)
def mismatched_wire_versions(job):
    other = job.build.file("test/mpi/other_wire/.libs/mca_btl_fabric.so").parent
    path = f"OMPI_MCA_opal_mca_base_component_path='{other}:SYS_DEFAULT'"
    job = in_shell(job, f'[ "$(hostname)" != h2 ] || export {path}; exec "$@"')
    expect_explained_failure(job, r"wire version \d+.* same .*release", "all_pairs")


@case(seconds=40, quick=TWO_HOSTS)
def harmless_mismatches(job):
    job = differently_on_h2(job, window="128k", batch="0", max_rails="1", peer_timeout="1000")
    job = job.but(IMPATIENT, rig=("--rails", "2"))
    job.run_scenarios("all_pairs", "first_contact", "absent_receiver")


def leaves_no_file(name, ending, **suites):
    @case(name, seconds=30, **suites)
    def _(job):
        script = f"""
            [ "$(shm_files)" ] || give_up "the job has no file in /dev/shm"
            {ending}
            ! wait "$job" || give_up "the job succeeded"
            # The daemons may outlive mpirun by a moment.
            for _ in $(seq 50); do [ -z "$(shm_files)" ] || sleep 0.1; done
            shm_files | sed "s/^/left: /"
        """
        job = scripted(in_shell(job, '"$@"; exit'), WHEN_READY, script)
        output = job.start("run_scenarios", "aborted")
        expect(output.status == 0, "".join(output.lines("FAILED on .*")))
        expect(not output.lines("left: "), f"the job left {output.lines('left: (.*)')}")


leaves_no_file("killed_ranks", "for i in 0 3; do signal_rank KILL $i; done", quick=TWO_EACH)
leaves_no_file("aborted_job", "give_cue go", full=TWO_EACH)
leaves_no_file("cancelled_job", 'kill -s TERM "$job"', full=TWO_EACH)
