#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-3-Clause
"""Runs other projects' MPI test suites over the plugin, across two test hosts."""

import argparse
import os
import re
import shutil
import sys
import time
from collections import Counter
from pathlib import Path

import suites
import verdicts
from job import Failure, Launcher, Skip

LOG_LINES_SHOWN = 25


def mpi4py_folder(text: str) -> Path:
    for folder in (Path(text), Path(text, "test")):
        if (folder / "runtests.py").is_file():
            return folder.resolve()
    raise argparse.ArgumentTypeError(f"neither {text} nor its test folder holds runtests.py")


def plugin_folder(text: str) -> Path:
    if not Path(text, "mca_btl_fabric.so").is_file():
        raise argparse.ArgumentTypeError(f"{text} does not hold mca_btl_fabric.so")
    return Path(text).resolve()


def pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def seconds(text: str) -> int:
    if int(text) <= 0:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="With FABRIC_NO_SKIP=1, a missing package or rig is a failure."
    )
    add = parser.add_argument
    add("--plugin", type=plugin_folder, metavar="DIR", help="the plugin's folder, if not installed")
    add("--mpi4py", type=mpi4py_folder, metavar="DIR", help="also run this checkout's tests")
    add("--osu", type=Path, metavar="DIR", help="also run OSU's one-sided programs in DIR")
    add("--nwchem", action="store_true", help="also run NWChem, which is a large package")
    add("--btl", choices=["fabric", "tcp"], default="fabric", help="tcp is for comparison")
    add("--only", type=pattern, default="", metavar="REGEX", help="run the cases so named")
    add("--timeout", type=seconds, metavar="SECONDS", help="replace each job's time limit")
    add("--logs", type=Path, default="ecosystem-logs", metavar="DIR", help="(%(default)s)")
    add("--packages", action="store_true", help="list the Debian packages needed, and stop")
    return parser


def run_case(case: suites.Case, launcher: Launcher) -> str:
    for package in case.packages:
        suites.package_files(package)
    outputs, summary = case.run(launcher)
    if launcher.btl == "fabric":
        summary += "; " + verdicts.check_traffic(outputs, case.traffic)
    return summary


def show_logs(folder: Path) -> None:
    for log in sorted(folder.glob("*.log")):
        lines = log.read_text(errors="replace").splitlines()[-LOG_LINES_SHOWN:]
        if lines:
            print(f"  {log}:", *lines, sep="\n    ", flush=True)


def report_case(case: suites.Case, options: argparse.Namespace) -> str:
    """Run a case in a fresh folder, print its line, and return PASS, FAIL or SKIP."""
    folder = options.logs.resolve() / f"{case.name}.{options.btl}"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    launcher = Launcher(options.btl, folder, options.timeout or case.seconds, options.plugin)

    start = time.monotonic()
    try:
        outcome, detail = "PASS", run_case(case, launcher)
    except Skip as reason:
        outcome = "FAIL" if os.environ.get("FABRIC_NO_SKIP") == "1" else "SKIP"
        detail = str(reason)
    except suites.OpenMpiFault as reason:
        outcome, detail = "SKIP", str(reason)
    except Failure as reason:
        outcome, detail = "FAIL", str(reason)
    print(f"{outcome} {case.name} ({time.monotonic() - start:.0f} s): {detail}", flush=True)
    if outcome == "FAIL":
        show_logs(folder)
    return outcome


def main() -> int:
    parser = make_parser()
    options = parser.parse_args()
    known = suites.packaged_cases()
    if options.mpi4py:
        known += suites.mpi4py_cases(options.mpi4py)
    if options.nwchem:
        known.append(suites.nwchem_case())
    if options.osu:
        known += suites.osu_cases(options.osu.resolve())
    cases = [case for case in known if options.only.search(case.name)]
    if not cases:
        parser.error("--only matches none of: " + ", ".join(case.name for case in known))
    if options.packages:
        print(*sorted({package for case in cases for package in case.packages}))
        return 0

    tally = Counter(report_case(case, options) for case in cases)
    skipped = f", {tally['SKIP']} skipped" if tally["SKIP"] else ""
    print(f"{tally['PASS']} passed, {tally['FAIL']} failed{skipped}")
    return 1 if tally["FAIL"] else 0


if __name__ == "__main__":
    sys.exit(main())
