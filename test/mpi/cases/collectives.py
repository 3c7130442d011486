# SPDX-License-Identifier: BSD-3-Clause
"""coll/fabric: what it serves, what it leaves, and the bytes that it puts on the links."""

from runner.hosts import expect_no_warning, in_shell, total, warnings, wrapped
from runner.outcomes import expect
from runner.registry import case, on

from cases import NOT_OURS
from cases.unasked import not_installed

REPORT = {"btl_fabric_report": "1"}
REORDER = {"coll_fabric_reorder": "1"}
KINDS = [
    "barrier",
    "bcast",
    "reduce",
    "allreduce",
    "reduce_scatter",
    "reduce_scatter_block",
    "allgather",
    "allgatherv",
    "alltoall",
]
CALLS = [form + kind for kind in KINDS for form in ("", "i")]
UNASKED = on("unasked", "5on2")


def served(output):
    return {call for call in CALLS if total(output, f"coll_{call}") > 0}


@case(
    seconds=180,
    quick=on("unasked", "7on3"),
    full=on("unasked", "3on2 16on4 10on5") + on("mixed tcp-rdm", "5on2"),
    address=on("mixed", "5on3"),
)
def random_collectives(job):
    output = job.but(REPORT | REORDER).run_scenarios("random_collectives")
    expect(served(output) == set(CALLS), f"coll/fabric never served {set(CALLS) - served(output)}")


@case(seconds=180, full=on("unasked mixed", "4on2"), thread=on("mixed", "3on2"))
def random_collectives_in_threads(job):
    output = job.but(REPORT | REORDER).run_scenarios("random_collectives_in_threads")
    expect(len(served(output)) > len(KINDS), f"coll/fabric served only {served(output)}")


@case(quick=UNASKED, full=on("mixed", "6on3"), address=on("mixed", "5on2"))
def collective_rules(job):
    output = job.but(REPORT | REORDER).run_scenarios(
        "ordered_reduction",
        "blocking_calls_beside_idup",
        "barrier_waits_for_all",
        "many_calls_under_way",
        "truncated_broadcast",
    )
    expect({"allreduce", "iallreduce", "ibarrier", "bcast"} <= served(output), f"{served(output)}")
    growth = output.measured("heap_growth_per_call")
    expect(growth < 400, f"each nonblocking call leaves {growth} bytes behind")


@case(seconds=600, full=on("unasked", "3on2"))
def collectives_beyond_2_gib(job):
    output = job.but(REPORT).run_scenarios("collectives_beyond_2_gib")
    expect({"bcast", "allreduce"} <= served(output), f"coll/fabric served only {served(output)}")


def bits_of(job):
    output = job.but(REPORT, NOT_OURS).run_scenarios("floating_sums")
    return set(output.lines(r"test: bits (\d+)")), served(output)


@case(quick=on("unasked", "6on2"), full=on("unasked", "7on3"))
def sums_keep_their_bits(job):
    stock, _ = bits_of(not_installed(job))
    unasked, _ = bits_of(job)
    expect(unasked == stock, "installing the plugin has changed a floating-point sum")
    reordered, calls = bits_of(job.but(REORDER))
    expect({"allreduce", "iallreduce"} <= calls, f"coll/fabric served only {calls}")
    expect(len(reordered) == 1, "the ranks got different sums")
    expect(reordered != stock, "these sums do not show their order")


@case(full=on("mixed", "6on2"))
def naming_fabric_allows_reordering(job):
    named, calls = bits_of(job)
    expect("allreduce" in calls and len(named) == 1, f"coll/fabric served only {calls}")
    expect(bits_of(job)[0] == named, "a second run got other sums")
    _, calls = bits_of(job.but({"coll_fabric_reorder": " No "}))
    expect("allreduce" not in calls, "coll_fabric_reorder=0 has reordered a sum")


def choice(name, mca, serves=False, **suites):
    @case(name, **suites)
    def _(job):
        output = job.but(REPORT | mca).run_scenarios("floating_sums", "barrier_waits_for_all")
        expect(bool(served(output)) == serves, f"coll/fabric served {served(output)}")
        expect_no_warning(output)


RULES = {"coll_tuned_use_dynamic_rules": "1", "coll_tuned_bcast_algorithm": "6"}
# Without its opal_ prefix, mpirun would hand the parameter to PMIx from Open MPI 5.
ASYNC_MODEX = {"opal_pmix_base_async_modex": "1"}
# Even without the plugin, Open MPI 4.1 often fails to start with that, and 5.0's btl/sm hangs.
WITHOUT_SM = on("mixed", "5on2")
choice("coll_is_chosen_unasked", {"coll_base_verbose": "0"}, serves=True, full=UNASKED)
choice("coll_is_chosen_with_async_modex", ASYNC_MODEX, serves=True, least_ompi=5, quick=WITHOUT_SM)
choice(
    "coll_yields_to_lazy_modex",
    ASYNC_MODEX | {"opal_pmix_base_collect_data": "0"},
    least_ompi=5,
    full=WITHOUT_SM,
)
choice("coll_yields_to_rules", RULES, quick=UNASKED)
choice("coll_yields_to_a_list", {"coll": "basic,libnbc,self,tuned"}, full=UNASKED)
choice("coll_yields_to_han", {"coll_han_priority": "35"}, full=on("unasked", "4on2"))
choice("coll_yields_to_ulfm", {"mpi_ft_enable": "1"}, least_ompi=5, full=UNASKED)
choice("coll_is_turned_off", {"coll_fabric_priority": "-1"}, full=UNASKED)
choice("coll_is_insisted_on", RULES | {"coll_fabric_priority": "40"}, serves=True, full=UNASKED)
choice("coll_is_named", {"coll": "fabric,basic,libnbc,self"}, serves=True, full=UNASKED)


def calls_served_at(job, megabits):
    """A veth's speed cannot be changed, so each rank covers the file that tells it."""
    cover = (
        'file=$(mktemp) && echo "$0" >"$file" && mount -n --bind "$file" /sys/class/net/eth0/speed'
        ' && rm "$file" && exec "$@"'
    )
    job = wrapped(job, "unshare", "--mount", "sh", "-c", cover, str(megabits))
    output = job.but(REPORT).run_scenarios("collectives")
    return sum(total(output, f"coll_{call}") for call in CALLS)


@case(quick=UNASKED)
def coll_yields_long_calls_on_fast_nics(job):
    slow, fast, unknown = (calls_served_at(job, megabits) for megabits in (10000, 25000, -1))
    expect(0 < fast == unknown < slow, f"served {slow}, {fast} and {unknown} calls")
    insisted = calls_served_at(job.but({"coll_fabric_priority": "40"}), 25000)
    expect(insisted == slow, f"served {insisted} calls of {slow}")


def differs_on_a_host(name, setting, **suites):
    @case(name, **suites)
    def _(job):
        job = in_shell(job, f'[ "$(hostname)" != h3 ] || export {setting}; exec "$@"')
        output = job.but(REPORT, NOT_OURS).run_scenarios("floating_sums", "barrier_waits_for_all")
        expect(not served(output), f"coll/fabric served {served(output)}")


WITHOUT_PLUGIN = "OMPI_MCA_opal_mca_base_component_path=SYS_DEFAULT"
differs_on_a_host("coll_where_a_host_lacks_it", WITHOUT_PLUGIN, quick=on("unasked", "6on3 3on3"))
differs_on_a_host(
    "coll_where_a_host_reorders", "OMPI_MCA_coll_fabric_reorder=1", full=on("unasked", "6on3")
)


@case(quick=on("unasked", "3on3"), full=on("unasked", "6on3 5on3"))
def calls_passed_on_cost_no_messages(job):
    """coll/han, once it is beneath another module, could repeat an allreduce at each call."""
    ours, stock = (
        total(job.but(REPORT | mca).run_scenarios("many_floating_sums"), "packets_sent")
        for mca in ({}, {"coll_fabric_priority": "-1"})
    )
    expect(1000 < ours < 1.2 * stock, f"{ours} packets with coll/fabric, and {stock} without")


@case(full=UNASKED)
def coll_parameters_are_checked(job):
    error = 'coll_fabric_reorder: "maybe" is not valid; use auto, 1 or 0; .* without coll/fabric'
    job.but({"coll_fabric_reorder": "maybe"}, provoked=error).run_scenarios("collectives")
    said = warnings(job.but({"coll_fabric_reoder": "1"}).run_scenarios("collectives"))
    expect(said and "did you mean coll_fabric_reorder?" in said[0], f"the plugin said {said}")
    alone = job.but({"coll": "fabric"}).start("run_scenarios", "collectives", may_crash=True)
    expect(alone.status != 0 and "name basic and libnbc" in "".join(alone.errors), alone.text)
