# SPDX-License-Identifier: BSD-3-Clause
"""btl-fabric-doctor, on hosts with one thing wrong after another."""

import json
import os
import re
import shutil
from pathlib import Path

from sandbox import (
    DOCTOR,
    MPICC,
    MPIRUN,
    PLUGIN,
    SOURCE,
    case,
    expect,
    expect_in,
    run,
    scratch,
    skip,
)

PATH = {"OMPI_MCA_mca_base_component_path": f"{PLUGIN.parent}:SYS_DEFAULT"}


def examine(preparation=":", status=0, **variables):
    """Examines h1, after a shell command there."""
    command = f"{preparation} && exec {DOCTOR} --json"
    result = run(os.environ["CLUSTER_AGENT"], "h1", command, status=status, **(PATH | variables))
    return json.loads(result.stdout)


def survey(hosts, *options, status=0):
    job = (MPIRUN, "--host", hosts, "--mca", "btl_fabric_if_include", "eth0")
    return run(*job, DOCTOR, "--timeout", 2, *options, status=status, **PATH).stdout


def faults(report, check):
    return [f for f in report["findings"] if f["check"] == check and f["severity"] != "ok"]


def expect_fault(report, severity, check, summary, remedy):
    lines = [f"{f['severity']}: {f['summary']} => {f['remedy']}" for f in faults(report, check)]
    expect_in("\n".join(lines), f"{severity}: .*{summary}.* => .*{remedy}")


def links_in(report, state):
    return {link["from"] + link["to"] for link in report["links"] if link["state"] == state}


@case()
def command_line():
    expect_in(run(DOCTOR, "--version").stdout, r"^btl-fabric-doctor \d+\.\d+\.\d+\n$")
    manual = (SOURCE / "man/btl-fabric-doctor.1").read_text().replace("\\-", "-")
    for text in run(DOCTOR, "--help").stdout, manual:
        expect_in(text, "--json", "--nic", "--timeout", "--verbose", "--help", "--version")
    expect_in(run(DOCTOR, "--jason", status=2).stderr, "--jason", "try --help")
    expect_in(run(DOCTOR, "--timeout", "soon", status=2).stderr, '"soon" is not valid')
    expect_in(run(DOCTOR, "h1", status=2).stderr, 'unexpected argument "h1"')


@case(hosts=1)
def healthy_host():
    report = examine()
    checks = {finding["check"] for finding in report["findings"]}
    expected = {"versions", "install", "providers", "locality", "memlock", "descriptors", "shm"}
    expect(checks == expected and report["hosts"] == ["h1"] and report["errors"] == 0, report)
    expect(not faults(report, "locality") + faults(report, "shm"), report)
    expect_in(str(report), r"between hosts: provider \w+, connected, on .*eth0 \(10.0.0.1\)")


@case(hosts=1)
def plugin_missing_broken_or_doubled():
    folder = scratch()
    alone = {"OMPI_MCA_mca_base_component_path": folder}
    # Open MPI's own components, without a plugin that the machine may have installed.
    for component in Path(run("ompi_info", "--path", "pkglibdir").stdout.split()[-1]).glob("*.so"):
        if component.name != PLUGIN.name:
            (folder / component.name).symlink_to(component)
    report = examine(status=1, **alone)
    expect_fault(report, "error", "install", f"no mca_btl_fabric.so in {folder}", "make install")

    (folder / PLUGIN.name).write_text("not a library")
    expect_fault(examine(status=1, **alone), "error", "install", "does not load", "Build")

    shutil.copy(PLUGIN, folder)
    report = examine(OMPI_MCA_mca_base_component_path=f"{PLUGIN.parent}:{folder}")
    expect_fault(report, "warning", "install", f"only the first of {PLUGIN}, {folder}", "uninstall")


@case(hosts=1)
def bad_parameters():
    settings = Path.home() / ".openmpi/mca-params.conf"
    settings.parent.mkdir()
    settings.write_bytes(b'btl_fabric_wait = a"b\\\xc3\xa9\xff\nbtl = ^fabric\n')
    report = examine(status=1, OMPI_MCA_btl_fabric_if_include="eth9")
    expect_fault(report, "error", "parameters", r'btl_fabric_wait: "a"b\\éÿ"', "mca-params.conf")
    expect_fault(report, "warning", "parameters", "do not use fabric", "--mca btl fabric")
    expect_fault(report, "error", "providers", '"eth9" leaves no interface', "--verbose")


@case(hosts=1)
def low_limits_and_an_idle_rdma_device():
    report = examine(
        "ulimit -n 100 && ulimit -l 64 && mount -n -t tmpfs -o size=8m none /dev/shm"
        " && mount -n -t tmpfs none /sys/class && mkdir -p /sys/class/infiniband/mock0"
    )
    expect_fault(report, "warning", "descriptors", "100 open files", "ulimit -n")
    expect_fault(report, "warning", "memlock", "64 KiB", "memlock unlimited")
    expect_fault(report, "warning", "shm", "8 MiB free", "remount,size=")
    expect_fault(report, "warning", "providers", "no shared-memory provider", "/dev/shm")
    expect_fault(report, "warning", "providers", "no use of RDMA on mock0", "ibv_devinfo")


@case(hosts=1)
def distant_nic():
    if len(os.sched_getaffinity(0)) < 2:
        skip("this needs two CPUs")
    near, far = sorted(os.sched_getaffinity(0))[:2]
    device = "/sys/class/net/eth0/device"
    place = f"mount -n -t tmpfs none /sys/class/net && mkdir -p {device}"
    place += f" && echo {near} >{device}/local_cpulist"
    only = {"OMPI_MCA_btl_fabric_if_include": "eth0"}

    os.sched_setaffinity(0, {far})
    report = examine(place, **only)
    expect_fault(report, "warning", "locality", f"eth0 is beside CPUs {near}", "Bind")
    os.sched_setaffinity(0, {near})
    expect(not faults(examine(place, **only), "locality"), "a near NIC was called far")


@case(hosts=2)
def lookups_name_their_range():
    """Open MPI 5.0.7 otherwise takes one from its stack, and the survey hangs now and then."""
    spy = scratch() / "spy.so"
    run(MPICC, "-shared", "-fPIC", "-o", spy, SOURCE / "test/install/lookup_spy.c")
    job = (MPIRUN, "--host", "h1,h2", "-x", f"LD_PRELOAD={spy}")
    ranges = re.findall("^lookup in range (.*)", run(*job, DOCTOR, **PATH).stderr, re.M)
    expect(set(ranges) == {"session"}, f"the ranges were {set(ranges)}")


@case(hosts=3)
def slow_link():
    for command in (
        "qdisc add dev eth0 root handle 1: htb",
        "class add dev eth0 parent 1: classid 1:1 htb rate 8mbit",
        "filter add dev eth0 parent 1: u32 match ip dst 10.0.0.3 flowid 1:1",
    ):
        run("tc", "-n", "h1", *command.split())
    report = json.loads(survey("h1:2,h2:1,h3:1", "--json"))
    expect(report["hosts"] == ["h1", "h2", "h3"] and len(report["links"]) == 6, report)
    expect("h1h3" in links_in(report, "slow") and not links_in(report, "dead"), report)
    slowest = min(report["links"], key=lambda link: link["bandwidth_mb_s"])
    expect((slowest["from"], slowest["to"]) == ("h1", "h3"), report)
    expect_fault(report, "warning", "links", "(h1|h3) is slow", "cables")


@case(hosts=3)
def lossy_host():
    for host in "h1", "h2", "h3":
        run("ip", "-n", host, "link", "set", "eth0", "gso_max_segs", "1")
    for command in (
        "add table ip loss",
        "add chain ip loss in { type filter hook input priority 0; }",
        "add rule ip loss in ip saddr 10.0.0.1-10.0.0.2 numgen random mod 100 < 2 drop",
    ):
        run("ip", "netns", "exec", "h3", "nft", command)
    report = json.loads(survey("h1,h2,h3", "--json"))
    expect(links_in(report, "lossy") == {"h1h3", "h2h3"}, report)
    expect(not links_in(report, "slow") - {"h1h2", "h2h1"}, report)
    expect_fault(
        report, "warning", "links", r"h3 loses [12]\.\d% of the packets sent to it", "drops"
    )


@case(hosts=3)
def partitioned_pair():
    # Frames to a made-up address vanish, so neither end gets an error.
    for host, other in ("h1", "10.0.0.3"), ("h3", "10.0.0.1"):
        run("ip", "-n", host, "neigh", "add", other, "lladdr", "02:00:00:00:00:01", "dev", "eth0")
    text = survey("h1,h2,h3", status=1)
    number = r" +[\d.]+\*?"
    matrix = rf".*\n +h1 +h2 +h3 \nh1 +-{number} +DEAD \nh2{number} +-{number} ?\nh3 +DEAD{number}"
    expect_in(text, "error +links +the link between h1 and h3 is dead", "\n1 error, ")
    expect_in(text, "Latency" + matrix, "Bandwidth" + matrix)


@case(hosts=3)
def host_without_a_transport():
    run("ip", "-n", "h2", "address", "flush", "dev", "eth0")
    report = json.loads(survey("h1,h2,h3", "--json", status=1))
    expect(links_in(report, "dead") == {"h1h2", "h2h1", "h2h3", "h3h2"}, report)
    expect([fault["hosts"] for fault in faults(report, "providers")].count(["h2"]) == 1, report)
    expect_fault(report, "error", "links", "every link of h2 is dead", "if_include")


@case(hosts=2)
def nic_passes_only_with_right_bytes_over_the_network():
    def try_nic(hosts, *options, status):
        job = (MPIRUN, "--host", hosts, "--mca", "mpi_yield_when_idle", 1, *options)
        return run(*job, DOCTOR, "--nic", status=status, **PATH).stdout

    result = try_nic("h1,h2", status=0)
    expect_in(result, r"Host h1\n", r"differs\n.* \(10.0.0.2\)", "ok +hardware +Linux", "\nPASSED")
    expect(result.count("bytes, all right") == 6, result)

    flipper = scratch() / "flipper.so"
    run(MPICC, "-shared", "-fPIC", "-o", flipper, SOURCE / "test/install/flip_a_bit.c")
    result = try_nic("h1,h2", "-x", f"LD_PRELOAD={flipper}", status=1)
    expect_in(result, r"error +messages +lengths .*: 2 of \d+\s+bytes\s+arrived", "\nFAILED")
    expect_in(try_nic("h1:2", status=1), r"only 0 of", "Put the ranks on two hosts", "\nFAILED")
    expect_in(run(DOCTOR, "--nic", status=2).stderr, "needs two ranks")
