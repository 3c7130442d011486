# SPDX-License-Identifier: BSD-3-Clause
"""Windows: osc/fabric, and the BTL's puts, gets and atomics beneath osc/rdma."""

from runner.hosts import (
    expect_explained_failure,
    expect_explanation,
    in_shell,
    scripted,
    total,
    warnings,
)
from runner.outcomes import expect
from runner.registry import case, on, scenarios
from runner.transports import Transport

from cases import EVERY_TRANSPORT, NOT_OURS, PROVIDERS, STRICT, UCX_ENVIRONMENT
from cases.faults import IN_TRAFFIC, TWO_EACH, TWO_HOSTS, UNASKABLE, WHEN_READY

OSC_RDMA = {"osc": "rdma"}
NOT_ATTACHED = "has not attached that memory; .* osc_fabric_unattached 1"
NOT_MAPPED = "has no memory there"
LAYOUTS = "1on1 2on1 5on1 2on2 5on2"
QUICK = on("mixed", "1on1 2on1 4on2") + on("beside", "4on2") + on("tcp-rdm rxm", "2on2")

scenarios(
    "put_get",
    "rma_fence rma_pscw rma_lock rma_lock_all rma_flush rma_requests rma_datatypes"
    " completion_is_visibility",
    quick=QUICK,
    full=on(EVERY_TRANSPORT, LAYOUTS) + on("unasked", "4on2"),
    address=on("mixed", "4on2"),
    strict=on(STRICT, "2on2"),
)
scenarios(
    "atomics",
    "every_operation every_operation_intrinsic compare_and_swap_outcomes accumulate_arrays"
    " get_accumulate_strided",
    quick=on("mixed", "1on1 4on2") + on("beside", "4on2"),
    full=on(EVERY_TRANSPORT, LAYOUTS),
    address=on("mixed", "2on2"),
)
scenarios(
    "contention",
    "contended_counter contended_lock",
    quick=on("mixed beside", "4on2"),
    full=on(EVERY_TRANSPORT, "2on1 5on1 5on2"),
    strict=on(STRICT, "2on2"),
)
# A little of each of the above, for where all of it takes too long.
scenarios(
    "windows",
    "rma_fence rma_flush compare_and_swap_outcomes accumulate_arrays",
    seconds=300,
    quick=on("tcp-rdm rxm", "3on2"),
    full=on(EVERY_TRANSPORT, "16on1 16on4"),
    verbs=on("verbs", "2on1"),
)


scenarios(
    "osc_rdma",
    "rma_fence rma_lock rma_datatypes every_operation_intrinsic get_accumulate_strided"
    " contended_counter",
    OSC_RDMA,
    osc_rdma=True,
    quick=on("mixed", "4on2"),
    full=on(PROVIDERS, "1on1 2on1 5on2") + on("beside", "4on2"),
    strict=on(STRICT, "2on2"),
)


@case(quick=on("unasked", "7on3"), full=on("mixed", "7on3"))
def uneven_hosts(job):
    job.run_scenarios("put_to_every_rank")


@case(osc_rdma=True, quick=on("mixed", "7on3"), full=on("unasked", "7on3"))
def uneven_hosts_under_osc_rdma(job):
    job.but(OSC_RDMA).run_scenarios("put_to_every_rank")


@case(quick=on("unasked", "2on2"), full=on("mixed", "2on2"))
def faulty_osc_rdma_is_kept_off(job):
    """The warning comes in MPI_Init, and then the window fails as it does over btl/tcp."""
    job = job.but(OSC_RDMA)
    found = warnings(job.run_scenarios("all_pairs"))
    if not job.build.has_faulty_osc_rdma:
        expect(not found, f"the plugin warns: {found}")
        return
    expect(len(found) == 2 and all("drop that flag" in text for text in found), f"it says {found}")
    output = job.start("run_scenarios", "put_to_every_rank")
    expect(output.status != 0 and "MPI_ERR_WIN" in output.text, "osc/rdma has made a window")


def of_fabric(name, names, mca=None, provoked=None, **details):
    """Like scenarios(), for what only osc/fabric promises."""
    case(name, **details)(lambda job: job.but(mca, provoked=provoked).run_scenarios(*names.split()))


of_fabric(
    "random_programs",
    "random_programs",
    seconds=300,
    quick=on("mixed", "3on2") + on("shm tcp-msg", "2on1"),
    full=on(EVERY_TRANSPORT, "2on1 5on2") + on("unasked", "7on3"),
    address=on("mixed", "3on2"),
    thread=on("mixed", "3on2"),
    strict=on(STRICT, "2on2"),
    verbs=on("verbs", "2on1"),
)
of_fabric(
    "random_programs_in_little_room",
    "random_programs",
    {"btl_fabric_window": "128k", "btl_fabric_batch": "0", "btl_fabric_wait": "adaptive"},
    seconds=300,
    full=on("mixed rxm", "3on2"),
)
of_fabric(
    "window_rules",
    "every_type out_of_range dynamic_regions unattached_is_refused out_of_epoch window_too_large"
    " window_hints windows_of_one_host neighbours_share_memory windows_left_open",
    provoked=NOT_ATTACHED,
    quick=on("mixed", "3on2") + on("unasked", "4on2"),
    full=on("rxm", "4on2"),
    address=on("mixed", "3on2"),
)
of_fabric(
    "window_locks",
    "round_trips target_computes writers_take_turns nested_locks readers_wait_for_each_other",
    quick=on("mixed", "4on2"),
    full=on("unasked tcp-rdm", "4on2"),
    thread=on("mixed", "4on2"),
)
of_fabric("window_past_2_gib", "window_past_2_gib", seconds=600, full=TWO_HOSTS)
of_fabric(
    "random_transfers",
    "random_transfers lock_all_says_little",
    seconds=200,
    quick=on("unasked", "7on3"),
    full=on("mixed", "2on2 3on3 12on4") + on("tcp-rdm", "5on2"),
    address=on("mixed", "4on2"),
    thread=on("mixed", "4on2"),
)
of_fabric(
    "window_habits",
    "start_before_post source_is_reused_at_once get_into_short_buffer disjoint_puts_go_directly",
    quick=on("unasked", "3on2"),
    full=on("mixed rxm", "2on2 5on2"),
    address=on("mixed", "3on2"),
)
of_fabric(
    "window_neighbours",
    "neighbours_need_no_link",
    quick=on("unasked", "3on2"),
    full=on("mixed", "3on2"),
    thread=on("mixed", "3on2"),
)
of_fabric(
    "window_neighbours_asleep",
    "neighbours_need_no_link random_transfers",
    {"btl_fabric_wait": "adaptive", "btl_fabric_progress_thread": "1"},
    full=on("unasked", "3on2"),
)
of_fabric("window_maps", "windows_take_few_maps", seconds=200, quick=on("unasked", "7on2"))


@case(quick=on("unasked", "2on2"))
def window_requests_start_pending(job):
    shim = job.build.file("test/mpi/.libs/complete_requests.so")
    output = job.but(environment={"LD_PRELOAD": str(shim)}).run_scenarios("window_of_fabric")
    expect(output.lines("test: a request starts out complete"), "the stand-in was not called")


# Memory that is not attached

of_fabric(
    "unattached_on_request",
    "unattached_is_served",
    {"osc_fabric_unattached": " Yes "},
    provoked=NOT_MAPPED,
    quick=on("unasked", "3on2"),
    address=on("mixed", "3on2"),
)
of_fabric(
    "unattached_beside_pt2pt",
    "unattached_is_served",
    {"osc": "^ucx"},
    provoked=NOT_MAPPED,
    most_ompi=4,
    quick=on("unasked", "2on2"),
)
of_fabric(
    "unattached_forbidden",
    "unattached_is_refused",
    {"osc": "^ucx", "osc_fabric_unattached": "0"},
    provoked=NOT_ATTACHED,
    full=on("unasked", "2on2"),
)


@case(quick=on("unasked", "2on2"))
def unattached_misspelt(job):
    error = 'osc_fabric_unattached: "maybe" is not valid; use auto, 1 or 0; .* without osc/fabric'
    job.but({"osc_fabric_unattached": "maybe"}, provoked=error).run_scenarios("all_pairs")


# A job on one host that does not name fabric

ON_STANDBY = Transport(("other", "other", "network"), {})
WINDOWS_BY_MAILBOX = {"FABRIC_TEST_SAME_PROCESS": "self", "FABRIC_TEST_SAME_HOST": "shm"}


@case(quick=on("mixed", "1on1 3on1"), address=on("mixed", "3on1"), thread=on("mixed", "3on1"))
def one_host_windows(job):
    """Where Open MPI needs no help, the job names osc/fabric. libfabric is never loaded."""
    mca = {} if job.build.has_faulty_osc_rdma else {"osc": "fabric,sm"}
    job = job.but(mca, transport=ON_STANDBY)
    names = "random_programs start_before_post"
    if job.layout.ranks > 1:
        names += " neighbours_need_no_link readers_wait_for_each_other"
    job.but(environment=WINDOWS_BY_MAILBOX).run_scenarios(*names.split())
    # MPI_T has Open MPI load libfabric, so only the plugin's own words can tell.
    output = job.but({"btl_base_verbose": "10"}).run_scenarios("window_of_fabric")
    said = output.lines(r"btl/fabric: rank 0 on \w+: (.*)")
    expect(said and not any("using libfabric" in line for line in said), f"the plugin said {said}")


@case(least_ompi=5, quick=on("mixed", "2on1"))
def one_host_windows_stay_with_open_mpi(job):
    job.but(transport=ON_STANDBY).run_scenarios("window_not_of_fabric")


# Which component gets a window


@case(quick=on("unasked", "2on2"))
def windows_come_before_pt2pt(job):
    job.but({"osc": "^ucx"}).run_scenarios("window_of_fabric")


@case(full=on("unasked", "2on2"))
def windows_yield_to_ucx(job):
    """No component is named, and osc/ucx is told that any device will do."""
    job.needs("osc", "ucx")
    mca = {"osc": "^pt2pt", "osc_ucx_tls": "any", "osc_ucx_devices": "any"}
    job.but(mca, UCX_ENVIRONMENT).run_scenarios("window_not_of_fabric")


@case(seconds=40, quick=on("unasked", "3on3"))
def windows_where_a_host_lacks_the_plugin(job):
    hide = '[ "$(hostname)" != h3 ] || export OMPI_MCA_opal_mca_base_component_path=SYS_DEFAULT'
    job = job.but({"osc": "^ucx", "btl_fabric_report": "1"}, NOT_OURS)
    output = in_shell(job, f'{hide}; exec "$@"').run_scenarios("put_to_every_rank")
    expect(total(output, "packets_sent") > 0, "fabric carried nothing")
    expect(total(output, "windows_opened") == 0, "osc/fabric made a window")


@case(seconds=40, full=TWO_HOSTS)
def windows_where_a_host_lacks_the_component(job):
    hide = '[ "$(hostname)" != h2 ] || export OMPI_MCA_osc=^fabric,ucx'
    script = f'export OMPI_MCA_osc=^ucx; {hide}; exec "$@"'
    in_shell(job, script).run_scenarios("window_not_of_fabric")


def expect_window_elsewhere(job, where, ranks):
    output = job.but({"btl_fabric_report": "1"}).run("windows_elsewhere", where)
    count = total(output, "windows_opened")
    expect(count == ranks, f"osc/fabric made the window on {count} ranks of {ranks}")


@case(quick=on("mixed", "2on1"))
def window_with_spawned_rank(job):
    """On one host, as a spawn across the test hosts crashes the daemon of Open MPI 5.0.7."""
    expect_window_elsewhere(job, "spawn", job.layout.ranks + 1)


@case(least_ompi=5, quick=TWO_HOSTS)
def window_in_session(job):
    expect_window_elsewhere(job, "session", job.layout.ranks)


# Faults


def programs_ride_out(job, script, **rig):
    job = scripted(job, IN_TRAFFIC, script, "end_traffic", **rig)
    output = job.run_scenarios("steady_random_programs")
    expect(total(output, "packets_resent") > 0, "no packet was sent again")


@case(seconds=120, quick=TWO_HOSTS, full=on("mixed", "3on2"), address=TWO_HOSTS)
def random_programs_amid_resets(job):
    """A sum that was applied twice, or not at all, would differ from the model's."""
    script = """
        for i in $(seq 60); do
            ss -N h$((1 + i % 2)) --kill --tcp dst 10.0.$((i / 2 % 2)).$((2 - i % 2)) >/dev/null
            sleep 0.00$((i % 10))
        done
    """
    programs_ride_out(job, script, rails=2)


@case(seconds=120, full=TWO_HOSTS)
def random_programs_through_failover(job):
    script = "partition eth0; await_traffic; heal eth0; await_traffic; partition eth1"
    programs_ride_out(job, script, rails=2, management=True)


UNDER_ULFM = 'mpirun=$1; shift; set -- "$mpirun" --with-ft ulfm "$@"'
LOST_HOLDER = r"lost rank 3 on h2 \("


@case(seconds=40, quick=TWO_EACH)
def lock_holder_freezes(job):
    job = scripted(job.but(UNASKABLE), WHEN_READY, 'signal_rank STOP 3; give_cue go; wait "$job"')
    expect_explained_failure(job, LOST_HOLDER, "lost_with_lock")


@case(least_ompi=5, seconds=40, full=TWO_EACH)
def lock_holder_freezes_under_ulfm(job):
    script = 'signal_rank STOP 3; give_cue go; await_cue survived; signal_rank KILL 3; wait "$job"'
    job = scripted(job.but(UNASKABLE), UNDER_ULFM, WHEN_READY, script)
    output = job.start("run_scenarios", "lost_with_lock")
    survivors = sorted(map(int, output.lines(r"test: rank (\d+) survived$")))
    expect(survivors == [0, 1, 2], f"only ranks {survivors} survived")
    expect_explanation(job, output, LOST_HOLDER)


@case(least_ompi=5, seconds=40, full=on("mixed", "4on1"))
def lock_holder_on_this_host_dies_under_ulfm(job):
    """It took the lock through a mailbox, so there is no link whose end would tell."""
    script = 'signal_rank KILL 3; give_cue go; await_cue survived; wait "$job"'
    job = job.but({"osc": "fabric,sm"}, WINDOWS_BY_MAILBOX, transport=ON_STANDBY)
    job = scripted(job, UNDER_ULFM, WHEN_READY, script)
    output = job.start("run_scenarios", "lost_with_lock", may_crash=True)
    survivors = sorted(map(int, output.lines(r"test: rank (\d+) survived$")))
    expect(survivors == [0, 1, 2], f"only ranks {survivors} survived")
