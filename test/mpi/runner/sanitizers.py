# SPDX-License-Identifier: BSD-3-Clause
"""Tells the sanitizers' reports about the plugin from those about Open MPI and libfabric.

A suppression matches any frame of a stack, and Open MPI is below every frame of the plugin, so
suppressing Open MPI would hide the plugin too. Reports are therefore sorted here, by who acted.
"""

import re

from runner.outcomes import Failure

PLUGIN = "mca_btl_fabric.so"
# These act only on their caller's behalf.
SERVANTS = ("libasan", "libtsan", "libc.so", "libfabric", "libhwloc")
FRAME = re.compile(r"^ *#\d+ \[(?:.*/)?([^/\]]*)\]", re.M)


def environment(sanitizer, folder):
    # The exit status would not tell whose fault a report is.
    common = f"log_path={folder}/sanitizer:exitcode=0:stack_trace_format='#%n [%m] %f %S'"
    return {
        "no": {},
        "address": {"ASAN_OPTIONS": common, "UBSAN_OPTIONS": "print_stacktrace=1"},
        "thread": {"TSAN_OPTIONS": f"{common}:history_size=7"},
    }[sanitizer]


def is_by_plugin(stack):
    actors = [module for module in FRAME.findall(stack) if not module.startswith(SERVANTS)]
    return actors[:1] == [PLUGIN]


def is_our_thread_report(report):
    if "ThreadSanitizer: data race" not in report:
        return PLUGIN in FRAME.findall(report)
    # osc/rdma gets into its own stack frame and waits on a plain flag. We then reuse the frame.
    if "Location is stack" in report and " take_reply " in report:
        return False
    # Open MPI orders its own accesses, and the application's, by atomics that the sanitizer cannot
    # see. So both accesses must be ours. Where one's stack is forgotten, the memory must be.
    parts = report.split("\n\n")
    accesses = [stack for stack in parts[:2] if FRAME.search(stack)]
    owned = any("Location is" in part and PLUGIN in part for part in parts)
    return all(map(is_by_plugin, accesses)) and (len(accesses) == 2 or owned)


def findings(log):
    """The reports in one process's log that count against the plugin."""
    if re.search(r"ERROR: (Address|Thread)Sanitizer|runtime error:|FATAL|fatal error", log):
        return [log]
    leaks = re.findall(r"^(?:Direct|Indirect) leak of .*?(?:\n\n|\Z)", log, re.M | re.S)
    warnings = re.findall(r"^WARNING: ThreadSanitizer.*?(?:^SUMMARY|\Z)", log, re.M | re.S)
    return [*filter(is_by_plugin, leaks), *filter(is_our_thread_report, warnings)]


def check_reports(folder):
    for log in sorted(folder.glob("sanitizer.*")):
        if found := findings(log.read_text(errors="replace")):
            raise Failure(f"{len(found)} reports in {log}, the first:\n{found[0][:5000]}")
