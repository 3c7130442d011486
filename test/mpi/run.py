#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-3-Clause
"""Runs MPI jobs over the plugin, from the top of a build folder.

A test is a case of cases/ on one transport and one layout. Its name is CASE/TRANSPORT/LAYOUT,
where the layout 5on2 is five ranks on two hosts. FABRIC_NO_SKIP=1 makes a skip a failure.
"""

import argparse
import importlib
import os
import pkgutil
import shutil
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

import cases
from runner.build import Build
from runner.job import Job
from runner.outcomes import Failure, Skip
from runner.registry import CASES, SUITES, Case, on, scenarios
from runner.transports import TRANSPORTS, Layout

SHOWN_LINES = 30
# A job of this many ranks starves any test beside it.
CROWD = 64
printing = threading.Lock()


@dataclass(frozen=True)
class Test:
    case: Case
    transport: str
    layout: Layout

    def __str__(self):
        return f"{self.case.name}/{self.transport}/{self.layout}"


def parse_options():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument_group("which tests; a filter may hold * and be repeated").add_argument
    add("--suite", choices=SUITES, default="quick")
    add("--case", action="append", metavar="FILTER")
    add("--transport", action="append", metavar="FILTER", help=", ".join(TRANSPORTS))
    add("--test", action="append", metavar="FILTER", help="by its whole name")
    add("--scenario", action="append", metavar="NAME", help="one of scenarios/, in place of cases")
    add("--list", action="store_true", help="only name the tests")

    add = parser.add_argument_group("how to run them").add_argument
    add("--over", choices=TRANSPORTS, metavar="TRANSPORT", help="in place of each test's own")
    add("--layout", type=Layout.parse, help="in place of each test's own")
    add("--mca", nargs=2, action="append", default=[], metavar=("NAME", "VALUE"))
    add("--repeat", type=int, default=1, metavar="N")
    add("--jobs", type=int, default=1, metavar="N", help="how many small tests run at once")
    add("--time-factor", type=float, default=1, metavar="X", help="multiplies the time limits")
    add("--fail-fast", action="store_true", help="stop at the first failure")
    add("--verbose", action="store_true", help="show every test's commands and output")

    add = parser.add_argument_group("the build").add_argument
    add("--build", type=Path, default=Path(), metavar="FOLDER")
    add("--shipped", action="store_true", help="run the plugin that has no assertions")
    add("--mpirun", default="mpirun", metavar="PROGRAM")
    add("--ompi-info", default="ompi_info", metavar="PROGRAM")
    add("--libfabric", type=Path, metavar="PREFIX", help="in place of the build's own")
    add("--sanitizer", choices=("no", "address", "thread"), default="no")
    options = parser.parse_args()
    if options.jobs < 1:
        parser.error("--jobs must be at least 1")
    return options


def load_cases(options):
    if options.scenario:
        scenarios("scenario", " ".join(options.scenario), **{options.suite: on("mixed", "3on2")})
        return
    for module in pkgutil.iter_modules(cases.__path__):
        importlib.import_module(f"cases.{module.name}")


def is_wanted(test, options, build):
    transport = TRANSPORTS[options.over or test.transport]
    filters = (
        (test.case.name, options.case),
        (test.transport, options.transport),
        (str(test), options.test),
    )
    return (
        all(any(fnmatchcase(name, one) for one in wanted or ["*"]) for name, wanted in filters)
        and test.case.least_ompi <= build.ompi_major <= test.case.most_ompi
        and not (test.case.needs_osc_rdma and build.has_faulty_osc_rdma)
        and (test.case.portable or transport.has_plugin)
        and transport.fits(options.layout or test.layout)
    )


def select_tests(options, build):
    tests = {}
    for case in CASES.values():
        for transport, layout in case.places(options.suite):
            if is_wanted(Test(case, transport, layout), options, build):
                test = Test(case, options.over or transport, options.layout or layout)
                tests[str(test)] = test
    return list(tests.values())


def show_jobs(folder, everything):
    if not (folder / "commands").exists():
        return
    lines = (folder / "output").read_text(errors="replace").replace("\0", "").splitlines()
    if len(lines) > SHOWN_LINES and not everything:
        lines = [*lines[: SHOWN_LINES // 2], "...", *lines[-SHOWN_LINES // 2 :]]
    for line in lines:
        print(f"    | {line}")
    for command in (folder / "commands").read_text().splitlines():
        print(f"    $ {command}")


def run_test(test, options, build, folder):
    """Print the test's line, and return PASS, FAIL or SKIP. Only a failure's folder stays."""
    seconds = test.case.seconds * options.time_factor
    job = Job(build, TRANSPORTS[test.transport], test.layout, folder, seconds, dict(options.mca))
    if options.libfabric:
        job = job.but(environment={"LD_LIBRARY_PATH": options.libfabric.resolve() / "lib"})
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)

    start = time.monotonic()
    outcome, reason = "PASS", ""
    try:
        test.case.body(job)
    except Failure as failure:
        outcome, reason = "FAIL", f": {failure}"
    except Skip as skip:
        outcome = "FAIL" if os.environ.get("FABRIC_NO_SKIP") == "1" else "SKIP"
        reason = f": cannot run here: {skip}"
    with printing:
        print(f"{outcome} {test} ({time.monotonic() - start:.1f} s){reason}")
        if outcome == "FAIL" or options.verbose:
            show_jobs(folder, options.verbose)
        if outcome == "FAIL":
            print(f"    kept in {folder}")
    if outcome != "FAIL":
        shutil.rmtree(folder)
    return outcome


def run_tests(tests, options, build):
    """Return each test's outcome, or None for one that --fail-fast left out."""
    stopped = threading.Event()

    def run_one(number, test):
        if stopped.is_set():
            return None
        name = str(test).replace("/", ".") + (f".{number}" if options.repeat > 1 else "")
        outcome = run_test(test, options, build, build.folder / "mpi-logs" / name)
        if outcome == "FAIL" and options.fail_fast:
            stopped.set()
        return outcome

    with ThreadPoolExecutor(options.jobs) as pool:
        shared = {
            number: pool.submit(run_one, number, test)
            for number, test in enumerate(tests)
            if test.layout.ranks < CROWD and not test.case.runs_alone
        }
    return [
        shared[number].result() if number in shared else run_one(number, test)
        for number, test in enumerate(tests)
    ]


def main():
    sys.stdout.reconfigure(line_buffering=True)
    options = parse_options()
    build = Build(
        options.build.resolve(),
        options.mpirun,
        options.ompi_info,
        options.sanitizer,
        options.shipped,
    )
    load_cases(options)
    tests = select_tests(options, build)
    if not tests:
        sys.exit(f"no test of the {options.suite} suite matches; see --list and --suite")
    if options.list:
        print(*tests, sep="\n")
        return 0

    tests *= options.repeat
    outcomes = run_tests(tests, options, build)
    counts = Counter(outcomes)
    for test, outcome in zip(tests, outcomes, strict=True):
        if outcome == "FAIL":
            print(f"failed: {test}")
    skipped = f", {counts['SKIP']} skipped" if counts["SKIP"] else ""
    print(f"{counts['PASS']} passed, {counts['FAIL']} failed{skipped}")
    return 1 if counts["FAIL"] else 0


if __name__ == "__main__":
    sys.exit(main())
