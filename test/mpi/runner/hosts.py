# SPDX-License-Identifier: BSD-3-Clause
"""Jobs on hosts that a script rewires or breaks, and what the plugin then reports."""

import re
import shlex
import textwrap
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from runner.job import Job
from runner.outcomes import expect

FOLDER = Path(__file__).resolve().parents[1]
LOG_LINKS = {"btl_base_verbose": "30"}


@dataclass(frozen=True)
class WrappedJob(Job):
    wrapper: tuple[str, ...] = ()

    def _mpirun(self):
        return [*super()._mpirun(), *self.wrapper]


def wrapped(job, *wrapper):
    """Start each rank through a command, such as prlimit."""
    return WrappedJob(**vars(job), wrapper=wrapper)


def in_shell(job, script):
    """Start each rank through a script, in which "$@" is the rank."""
    return wrapped(job, "sh", "-c", script, "sh")


def scripted(job, *parts, rails=1, management=False):
    """Run a script that may use hosts.sh, with the plugin's report switched on."""
    lines = [f". {shlex.quote(str(FOLDER / 'hosts.sh'))}"]
    lines += [textwrap.dedent(part).strip() for part in parts]
    job = job.but({"btl_fabric_report": "1"}, script="\n".join(lines), rig=("--rails", str(rails)))
    if management:
        job = job.but({"btl_fabric_if_exclude": "mgmt"}, rig=(*job.rig, "--management"))
    return job


def is_connectionless(job):
    return "connectionless" in (job.transport.route or "")


def total(output, event):
    """The sum of one counter over the ranks' reports."""
    return sum(map(int, output.lines(rf"btl/fabric: rank \d+ on \S+: {event}: (\d+)$")))


def expect_no_lost_link(output, complaint):
    """The failure names the causes if the job has LOG_LINKS."""
    causes = output.lines(r".*(the link to .* is lost.*)")
    expect(total(output, "links_lost") == 0, "; ".join([complaint, *causes]))


def rail_bytes(output):
    """For each interface, the bytes that the ranks report for it."""
    sums = Counter()
    for name, size in output.lines(r"btl/fabric: rank \d+ on \S+: rail (\S+).*: (\d+) bytes$"):
        sums[name] += int(size)
    return sums


def warnings(output):
    return output.lines("btl/fabric: warning: (.*)")


def expect_no_warning(output):
    expect(not warnings(output), f"the plugin warns: {warnings(output)[:1]}")


def expect_explanation(job, output, pattern):
    """There is an error, no more than one for each host, and all match."""
    complaints = output.lines("FAILED on .*")
    expect(not complaints, "".join(complaints[:1]))
    errors = output.errors
    if "signal_rank STOP" in (job.script or ""):
        # The launcher wakes a stopped rank to end it, and that rank may find that it was given up.
        errors = [e for e in errors if re.search(pattern, e) or "given up on this rank" not in e]
    count = len(errors)
    expect(1 <= count <= job.layout.hosts, f"{count} errors from {job.layout.hosts} hosts")
    for error in errors:
        expect(re.search(pattern, error), f"the error is not like {pattern}: {error}")


def expect_explained_failure(job, pattern, *scenarios):
    output = job.start("run_scenarios", *scenarios)
    expect_explanation(job, output, pattern)
    expect(output.status != 0, "the job succeeded")
    return output
