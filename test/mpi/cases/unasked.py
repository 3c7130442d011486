# SPDX-License-Identifier: BSD-3-Clause
"""Jobs that did not name fabric: they run as they would without the plugin, or better."""

from runner.hosts import in_shell, total
from runner.outcomes import expect
from runner.registry import case, on
from runner.transports import Transport

from cases import NOT_OURS, UCX_ENVIRONMENT, UCX_PML

TWO_HOSTS = on("unasked", "2on2")


def not_installed(job):
    return job.but(transport=Transport(("other",) * 3, job.transport.mca))


def added_by_plugin(job, scenario, kind, environment=None):
    """The lines of that kind which the scenario prints only where the plugin is installed."""
    without = set(not_installed(job).run_scenarios(scenario).lines(f"test: {kind} (.+)"))
    expect(without, f"{scenario} lists nothing")
    output = job.but(environment=environment).run_scenarios(scenario)
    return set(output.lines(f"test: {kind} (.+)")) - without


@case(quick=on("mixed", "2on1"))
def one_host_loads_no_library(job):
    """libfabric's libraries take 200 ms to start."""
    job = job.but(transport=Transport(("other", "other", "network"), {}))
    added = added_by_plugin(job, "list_libraries", "library", NOT_OURS)
    expect(str(job.build.plugin) in added, "the plugin was not loaded")
    expect(not any("/libfabric." in name for name in added), f"the plugin brought {added}")


@case(full=TWO_HOSTS)
def excluded_loads_no_library(job):
    job = job.but({"btl": "^fabric,ofi,openib,uct"})
    added = added_by_plugin(job, "list_libraries", "library", NOT_OURS)
    expect(not added, f"the plugin brought {added}")


@case(quick=TWO_HOSTS)
def libfabric_takes_no_signal(job):
    job = job.but({"btl_fabric_provider": "tcp"})
    added = added_by_plugin(job, "list_signal_handlers", "handler of")
    expect(not added, f"the plugin brought {added}")


@case(quick=TWO_HOSTS, full=on("mixed", "2on2"))
def libfabric_takes_our_monitor(job):
    """It logs this only once it has started, and an earlier import would be lost."""
    job = job.but(environment={"FI_LOG_LEVEL": "info", "FI_LOG_SUBSYS": "mr"})
    imports = job.run_scenarios("all_pairs").text.count("setting imported memory monitor")
    expect(imports == job.layout.ranks, f"{imports} ranks gave libfabric a memory monitor")


def on_some_hosts(name, mca=None, **suites):
    @case(name, seconds=40, **suites)
    def _(job):
        hide = '[ "$(hostname)" != h3 ] || export OMPI_MCA_opal_mca_base_component_path=SYS_DEFAULT'
        job = in_shell(job.but(mca, NOT_OURS).but({"btl_fabric_report": "1"}), f'{hide}; exec "$@"')
        output = job.run_scenarios("all_to_all")
        users = set(output.lines(r"btl/fabric: rank \d+ on (\S+): network received: "))
        expect(users == {"h1", "h2"}, f"fabric carried the messages of {users}")
        expect(total(output, "links_lost") == 0, "a link was lost")


on_some_hosts("on_some_hosts", quick=on("unasked", "3on3"), full=on("unasked", "6on3"))
on_some_hosts(
    "on_some_hosts_without_fence",
    {"opal_pmix_base_async_modex": "1", "opal_pmix_base_collect_data": "0"},
    full=on("unasked", "3on3"),
)


@case(least_ompi=5, most_ompi=5, quick=on("unasked", "4on2"))
def stays_out_with_an_async_modex(job):
    """Open MPI 4.1 often fails to start with that. In 5.0 only btl/sm does, so it comes last."""
    sm_last = {"btl_sm_exclusivity": "0", "btl_base_verbose": "10"}
    job = job.but(sm_last | {"opal_pmix_base_async_modex": "1"}, NOT_OURS)
    reasons = job.run_scenarios("all_pairs").lines(".*: not used: .* (pmix_base_async_modex), .*")
    expect(len(reasons) == job.layout.ranks, f"{len(reasons)} ranks stayed out")


@case(most_ompi=4, quick=TWO_HOSTS)
def windows_stay_with_pt2pt(job):
    job.but({"osc": "rdma,pt2pt"}).run_scenarios("window_of_another_component")


@case(most_ompi=4, full=TWO_HOSTS)
def windows_stay_with_ucx(job):
    job.needs("osc", "ucx")
    job.but(UCX_PML | {"osc": "rdma,ucx"}, UCX_ENVIRONMENT).run_scenarios(
        "window_of_another_component"
    )
