# SPDX-License-Identifier: BSD-3-Clause
"""What the plugin tells its user: errors, the report, and its parameters."""

from dataclasses import replace

from runner.hosts import warnings
from runner.outcomes import expect
from runner.registry import case, on

# For each parameter, a wrong value and a part of the advice that it should draw.
WRONG_VALUES = {
    "unasked": ("rarely", "1 or 0"),
    "provider": ("tcp,^shm", "comma-separated list of providers"),
    "endpoint": ("dgram", "auto, msg or rdm"),
    "if_include": ("10.0.0.0/33", "interface names"),
    "if_exclude": ("10.0.0/8/8", "interface names"),
    "port_range": ("6000-5000", "LOW-HIGH"),
    "tcp_congestion": ("cubic", "auto or system"),
    "max_rails": ("0", "from 1 to 4"),
    "batch": ("perhaps", "1 or 0"),
    "datagrams": ("often", "auto or 0"),
    "window": ("12q", "from 128k to 64m"),
    "peer_timeout": ("-1", "seconds"),
    "wait": ("doze", "spin or adaptive"),
    "progress_thread": ("2", "1 or 0"),
    "report": ("2x", "1 or 0"),
}
ONE_HOST = on("mixed", "2on1")
# Has the ranks check that the plugin carries nothing.
ELSEWHERE = {f"FABRIC_TEST_{to}": "other" for to in ("SAME_PROCESS", "SAME_HOST", "OTHER_HOST")}


def expect_one_error(output, *parts):
    expect(len(output.errors) == 1, f"{len(output.errors)} errors from the plugin, not one")
    for part in parts:
        expect(part in output.errors[0], f"the error does not say '{part}': {output.errors[0]}")


def expect_refusal(job, *parts):
    output = job.start("run_scenarios", "all_pairs")
    expect(output.status != 0, "the job succeeded")
    expect_one_error(output, *parts)


def declare_wrong_value(name, value, advice):
    suite = "quick" if name in ("endpoint", "port_range", "window") else "full"

    @case(f"wrong_{name}", **{suite: ONE_HOST})
    def _(job):
        parameter = f"btl_fabric_{name}"
        expect_refusal(job.but({parameter: value}), f'{parameter}: "{value}" is not valid', advice)


for name, (value, advice) in WRONG_VALUES.items():
    declare_wrong_value(name, value, advice)


@case(quick=on("unasked", "2on2"))
def wrong_value_without_flags(job):
    job = job.but({"btl_fabric_stall_report": "soon"}, ELSEWHERE, provoked="this job runs without")
    errors = job.run_scenarios("all_pairs").errors
    expect(all('"soon" is not valid' in error for error in errors), f"the plugin said {errors}")


@case(quick=ONE_HOST, address=ONE_HOST)
def unknown_provider(job):
    expect_refusal(job.but({"btl_fabric_provider": "pigeon"}), "pigeon", "shm", "tcp")


@case(quick=ONE_HOST)
def missing_provider(job):
    """The name is good, but this libfabric does not offer it."""
    job = job.but({"btl_fabric_provider": "tcp"}, {"FI_PROVIDER": "shm"})
    expect_refusal(job, "tcp", "shm")


@case(quick=ONE_HOST)
def silent_by_default(job):
    chatter = job.run_scenarios("all_pairs").lines("(?!test: ).+")
    expect(not chatter, f"a job that went well printed {chatter[:1]}")


@case(quick=ONE_HOST)
def stays_out_of_one_host_jobs(job):
    """With no flag, it does not even start libfabric."""
    unasked = replace(job.transport, mca={"btl_base_verbose": "10"})
    output = job.but(environment=ELSEWHERE, transport=unasked).run_scenarios("all_pairs")
    said = output.lines(r"btl/fabric: rank 0 on \w+: (.*)")
    expect(len(said) == 1 and "the job is on one host" in said[0], f"the plugin said {said}")


@case(quick=on("unasked", "2on2"))
def yields_to_a_btl_for_a_nic(job):
    """btl/tcp stands in for btl/openib, whose exclusivity is the lowest of those BTLs."""
    job.but({"btl_tcp_exclusivity": "1024"}, ELSEWHERE).run_scenarios("all_pairs")


@case(quick=ONE_HOST)
def another_pml_wins(job):
    job.needs("pml", "ucx")
    ucx = {"pml": "ucx,ob1", "pml_ucx_tls": "any", "pml_ucx_devices": "any"}
    job = job.but(ucx, ELSEWHERE | {"UCX_TLS": "self,sm"})
    said = warnings(job.run_scenarios("all_pairs"))
    expect(len(said) == 1 and "add --mca pml ob1" in said[0], f"the plugin said {said}")


@case(quick=ONE_HOST)
def misspelt_names(job):
    """One on the command line, one in the environment and one in a file."""
    file = job.folder / "mca-params.conf"
    file.write_bytes(b"btl_fabric_peer_timeot = 20\r\nbtl_fabric_window = 512K\r\n")
    environment = {"OMPI_MCA_btl_fabric_REPORT": "1", "OMPI_MCA_mca_base_param_files": str(file)}
    output = job.but({"btl_fabric_providers": "tcp"}, environment).run_scenarios("all_pairs")
    meant = {"peer_timeot": "peer_timeout", "REPORT": "report", "providers": "provider"}
    wanted = [
        f"there is no parameter btl_fabric_{typed}; did you mean btl_fabric_{real}?"
        for typed, real in meant.items()
    ]
    expect(sorted(warnings(output)) == sorted(wanted), f"the plugin said {warnings(output)}")


@case(quick=on("mixed", "4on2"))
def report(job):
    output = job.but({"btl_fabric_report": "1"}).run_scenarios("all_pairs")
    for route in (
        "shm: provider shm, connectionless",
        r"network: provider (tcp|net), connected, on eth0 \(10\.0\.0\.1\)",
    ):
        expect(len(output.lines(f"btl/fabric: {route}")) == 1, f"not one line like {route}")

    # The scenario sends each rank six messages, of which the first five are eager.
    eager_bytes = 8 + 257 + 4097 + 40 * 1024
    for rank in range(4):
        prefix = f"btl/fabric: rank {rank} on h{rank // 2 + 1}: "
        expect(output.lines(f"{prefix}packets_sent: [1-9]"), f"rank {rank} reports no packets")
        expect(not output.lines(rf"{prefix}.*: 0\b"), f"rank {rank} reports a counter of zero")
        for path, peers in (("self", 1), ("shm", 1), ("network", 2)):
            lines = output.lines(rf"{prefix}{path} received: (\d+) messages, (\d+) bytes$")
            expect(len(lines) == 1, f"rank {rank} has {len(lines)} lines of {path} receives")
            messages, size = map(int, lines[0])
            expect(
                messages >= 6 * peers and size >= eager_bytes * peers,
                f"rank {rank} reports only {messages} messages and {size} bytes by {path}",
            )


@case(quick=on("mixed", "1on1"))
def ompi_info(job):
    command = [job.build.ompi_info, "--parsable", "--level", "9", "--param", "btl", "all"]
    output = job.execute(["env", "OMPI_MCA_btl=fabric", *command])
    expect(output.status == 0, f"exit status {output.status}")
    expect(not warnings(output), f"the plugin said {warnings(output)}")
    for name in [*WRONG_VALUES, "eager_limit", "max_send_size", "flags"]:
        described = output.lines(f"mca:btl:fabric:param:btl_fabric_{name}:help:.")
        expect(described, f"ompi_info does not describe btl_fabric_{name}")


@case(quick=on("mixed", "1on1"), address=on("mixed", "1on1"))
def counters_before_init(job):
    job.run("tool_interface")
