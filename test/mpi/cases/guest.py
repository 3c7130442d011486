# SPDX-License-Identifier: BSD-3-Clause
# SPDX-License-Identifier: BSD-3-Clause
"""The process belongs to the program: what the plugin takes of it, and what it must leave alone."""

import re

from runner.hosts import expect_no_warning, scripted, total, wrapped
from runner.outcomes import expect
from runner.registry import case, on
from runner.transports import TRANSPORTS

from cases import NOT_OURS
from cases.shaped import shaped
from cases.unasked import not_installed

TWO_HOSTS = on("unasked", "2on2")
UNASKED = TRANSPORTS["unasked"]
GIB = 1 << 30
# The most that a rank with one peer may take beyond btl/tcp. docs/site.md has the same table.
ALLOWANCES = {
    # glibc reserves 64 MiB for each thread that allocates.
    "address_space_mib": 160,
    "private_memory_mib": 24,
    "memory_maps": 40,
    "threads": 2,
    "descriptors": 20,
    "inheritable_descriptors": 10,
    "errno_changes": 0,
}


def facts(output):
    return set(output.lines("test: fact (.*)"))


def compare_footprints(ours, theirs, allowances):
    for name, allowed in allowances.items():
        taken = ours.measured(name) - theirs.measured(name)
        expect(taken <= allowed, f"the plugin takes {taken} more of {name}, not {allowed}")
    expect(len(facts(theirs)) > 20, "the job told few facts")
    differences = facts(ours) ^ facts(theirs)
    expect(not differences, f"these differ from a job without the plugin: {sorted(differences)}")


@case(quick=TWO_HOSTS)
def footprint(job):
    """Under a stack limit such as Fortran users set, which a thread gets by default."""
    # Extra connections come and go with the machine's load, and have a test of their own.
    job = wrapped(job.but({"btl_fabric_connections": "1"}), "prlimit", f"--stack={GIB}")
    theirs = not_installed(job).run_scenarios("footprint")
    compare_footprints(job.run_scenarios("footprint"), theirs, ALLOWANCES)


@case(quick=on("tcp-msg", "2on2"))
def provider_pool_is_small(job):
    """That needs the plugin to be the first to start libfabric, which the choice of PML ensures."""
    job = job.but({"pml": "ob1"})
    stock = job.without_plugin().run_scenarios("footprint").measured("private_memory_mib")
    ours = job.run_scenarios("footprint").measured("private_memory_mib")
    expect(ours - stock <= 8, f"the plugin takes {ours - stock} MiB more")


@case(quick=TWO_HOSTS + on("mixed", "2on1"))
def opting_out(job):
    """The site's own exclusions stay, so the job is as it is without the plugin."""
    job = job.but(transport=UNASKED)
    theirs = not_installed(job.but({"btl_fabric_unasked": "0"})).run_scenarios("footprint")
    ours = job.but({"btl_fabric_unasked": "0"}, NOT_OURS).run_scenarios("footprint")
    # Our three files are loaded, with five or six maps each. Any library would bring more.
    slack = {"address_space_mib": 2, "private_memory_mib": 2, "file_maps": 18}
    # Anonymous maps merge or not as their random addresses fall, so their number varies by five
    # between two runs of one job. Their size is what is held to the slack.
    slack["memory_maps"] = ALLOWANCES["memory_maps"]
    compare_footprints(ours, theirs, dict.fromkeys(ALLOWANCES, 0) | slack)


@case(quick=TWO_HOSTS + on("mixed", "2on1"))
def opting_out_of_windows(job):
    """Debian 12's Open MPI cannot make this window by itself, and then it must fail as before."""
    job = job.but(transport=UNASKED)
    opted_out = job.but({"btl_fabric_unasked": "0"})
    theirs = facts(not_installed(opted_out).run_scenarios("window_is_tried"))
    ours = facts(opted_out.but(environment=NOT_OURS).run_scenarios("window_is_tried"))
    expect(len(ours) == 1 and ours == theirs, f"the job gives {ours}, and stock {theirs}")
    if job.layout.hosts > 1:
        served = facts(job.run_scenarios("window_is_tried"))
        expect(served != theirs, f"{served} does not tell the plugin's window from Open MPI's")


def habit(name, mca=None, **suites):
    case(f"program_with_{name}", seconds=60, **suites)(lambda job: job.but(mca).run("guest", name))


def may_skip_finalize(job):
    if job.build.ompi_major < 5:
        return job.but({"orte_allowed_exit_without_sync": "1"})
    return job.but(script='PRTE_MCA_prte_allowed_exit_without_sync=1 "$@"')


habit("traps", quick=TWO_HOSTS, full=on("mixed", "2on1"))
habit("silent_socket", {"btl_fabric_port_range": "20000-20010"}, quick=TWO_HOSTS)


@case(quick=TWO_HOSTS + on("shm", "2on1"))
def program_with_small_stack(job):
    """One frame of libfabric's TCP provider takes 12 KiB."""
    job.but(environment={"STACK_KIB": 28 if job.layout.hosts > 1 else 16}).run(
        "guest", "small_stack"
    )


@case(seconds=40, quick=TWO_HOSTS, full=on("mixed", "2on1"))
def program_without_finalize(job):
    """Open MPI 4 tells ranks of the setting. They then hold nothing back for _exit to lose."""
    job = may_skip_finalize(job)
    eager = {"btl_fabric_batch": "1", "btl_fabric_datagrams": "auto"}
    expect_no_warning(job.but(eager).run("guest", "no_finalize"))
    if job.build.ompi_major < 5 and job.layout.hosts > 1:
        job.run("guest", "no_exit_handlers")


@case(seconds=40, full=TWO_HOSTS + on("rxm", "2on2"))
def program_that_exits_early(job):
    job = may_skip_finalize(job).but({"btl_fabric_peer_timeout": "2"})
    expect_no_warning(job.run("guest", "early_exit"))


@case(seconds=60, full=TWO_HOSTS)
def program_that_reuses_descriptors(job):
    may_skip_finalize(job).run("guest", "reused_descriptors")


@case(full=TWO_HOSTS)
def program_with_thread_data(job):
    library = job.build.file("test/mpi/.libs/thread_data.so")
    job.but(environment={"LD_PRELOAD": library}).run_scenarios("resources_in_use")


@case(seconds=60, quick=TWO_HOSTS)
def program_with_thread_sanitizer(job):
    """The program's own race shows that the sanitizer is at work."""
    options = {"TSAN_OPTIONS": "exitcode=0", "PMIX_MCA_gds": "hash"}
    output = job.but({"btl_fabric_report": "1"}, options).run("watched_by_tsan", "race")
    expect(total(output, "packets_sent") > 0, "fabric carried nothing")
    reports = re.findall(r"WARNING: ThreadSanitizer.*?SUMMARY", output.text, re.S)
    expect(any("contested" in report for report in reports), "the program's race went unreported")
    ours = [report for report in reports if "_fabric.so" in report]
    expect(not ours, f"{len(ours)} reports name the plugin:\n{''.join(ours[:1])}")


@case(seconds=120, quick=on("unasked", "6on2"))
def descriptors_under_a_flow_cap(job):
    """Each of rank 0's three distant peers would gain by sixteen connections."""
    limit = 128
    job = scripted(job, shaped(job, "--flow-cap 100mbit"), '"$@"', management=True)
    job = wrapped(job, "prlimit", f"--nofile={limit}")
    output = job.run_scenarios("fan_out")
    expect(total(output, "links_opened") > 8, "no extra connection was opened")
    most = output.measured("descriptors")
    expect(most <= limit // 2 + 4, f"a rank had {most} of its {limit} descriptors open")
