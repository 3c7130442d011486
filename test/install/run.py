# SPDX-License-Identifier: BSD-3-Clause
"""Runs each case of the named groups beside test hosts of its own. make sets the environment."""

import argparse
import importlib
import os
import signal
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import sandbox

GRACE = 30  # seconds for a case that has timed out to say where


def run_case(group, case):
    command = [sandbox.SOURCE / "test/rig/cluster", "--hosts", str(case.hosts), "--management"]
    command += ["--rails", str(case.rails)]
    command += ["--", sys.executable, "-B", __file__, "--inside", case.name, group]
    start = time.monotonic()
    try:
        result = sandbox.run(*command, status=None, timeout=case.seconds + GRACE)
        outcome = {0: "passed", sandbox.SKIPPED: "skipped"}.get(result.returncode, "failed")
        output = result.stdout + result.stderr
    except subprocess.TimeoutExpired:
        outcome, output = "failed", f"timed out after {case.seconds} s\n"
    heading = f"{outcome:8}{time.monotonic() - start:6.1f} s  {group}: {case.name}\n"
    print(heading + ("" if outcome == "passed" else output), end="", flush=True)
    return outcome


def time_out(*_):
    """The traceback names the command that hangs, and this list what is left of it."""
    lines = ["timed out, with these processes:"]
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            place, command = ((process / name).read_text() for name in ("wchan", "cmdline"))
            lines.append(f"{process.name:>6} {place:24} {command.replace(chr(0), ' '):.150}")
    raise TimeoutError("\n".join(lines))


def cases_of(group):
    module = importlib.import_module(f"cases_{group}")
    return [value for value in vars(module).values() if isinstance(value, sandbox.Case)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="+")
    parser.add_argument("--only", default="", help="run only cases with this in their name")
    parser.add_argument("--inside", help=argparse.SUPPRESS)
    options = parser.parse_args()
    cases = [(group, case) for group in options.groups for case in cases_of(group)]

    if options.inside:
        sandbox.enter()
        case = next(case for _, case in cases if case.name == options.inside)
        signal.signal(signal.SIGALRM, time_out)
        signal.alarm(case.seconds)
        case.function()
        return 0

    with ThreadPoolExecutor(min(4, len(os.sched_getaffinity(0)))) as pool:
        runs = [pool.submit(run_case, *each) for each in cases if options.only in each[1].name]
    counts = Counter(run.result() for run in runs)
    skipped = f", {counts['skipped']} skipped" if counts["skipped"] else ""
    print(f"{counts['passed']} passed, {counts['failed']} failed{skipped}")
    return 1 if counts["failed"] or not runs else 0


if __name__ == "__main__":
    sys.exit(main())
