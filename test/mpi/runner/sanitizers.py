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
# The function that copies a get's reply to its destination.
REPLY_WRITER = " fab_rma_on_reply "
# The PML receives into the cards of a window and the scratch memory of a collective, so those are
# like the program's memory.
RECEIVE_BUFFER = re.compile(r"^ *#1 \S+ (make_win |reserve \S*coll/execute\.c)", re.M)
FRAME = re.compile(r"^ *#\d+ \[(?:.*/)?([^/\]]*)\]", re.M)


def environment(sanitizer, folder):
    # The exit status would not tell whose fault a report is.
    common = f"log_path={folder}/sanitizer:exitcode=0:stack_trace_format='#%n [%m] %f %S'"
    return {
        "no": {},
        "address": {
            # The leak check guesses the bounds of a plugin's thread-local block from the bytes
            # before it. For a block that starts 16 bytes into a page it guesses wrong, and crashes.
            "ASAN_OPTIONS": f"{common}:intercept_tls_get_addr=0",
            "UBSAN_OPTIONS": "print_stacktrace=1",
        },
        "thread": {
            # A report that does not count must not silence a later one at the same address.
            "TSAN_OPTIONS": f"{common}:history_size=7:suppress_equal_addresses=0",
            # PMIx 5 would map its store at an address that the sanitizer has taken.
            "PMIX_MCA_gds": "hash",
        },
    }[sanitizer]


def is_by_plugin(stack):
    actors = [module for module in FRAME.findall(stack) if not module.startswith(SERVANTS)]
    return actors[:1] == [PLUGIN]


def is_reuse_of_a_stack_frame(access, previous, location):
    """osc/rdma gets into its own stack frame and waits on a plain flag. We then reuse the frame."""
    owner = re.search(r"Location is stack of (main thread|thread T\d+)", location)
    return bool(owner and re.search(rf" by {owner[1]}\b", access) and REPLY_WRITER in previous)


def is_our_race(access, previous, location):
    """Open MPI orders its own memory, and the program's, by atomics that the sanitizer cannot see.

    So a race there counts only if the plugin made both accesses. In the plugin's memory, it is
    the plugin that must order them, even those that Open MPI makes in a callback.
    """
    stacks = [stack for stack in (access, previous) if FRAME.search(stack)]
    if len(stacks) == 2 and all(map(is_by_plugin, stacks)):
        return not is_reuse_of_a_stack_frame(access, previous, location)
    if not location:
        # A mapping, such as the buffer pools, unless it is a block that has just been freed.
        within_plugin = all(PLUGIN in FRAME.findall(stack) for stack in stacks)
        return within_plugin and not re.search(r"#0 \S+ free\b", access)
    if RECEIVE_BUFFER.search(location):
        return False
    return is_by_plugin(location) or f"({PLUGIN}+" in location


def is_our_thread_report(report):
    if "ThreadSanitizer: data race" not in report:
        return PLUGIN in FRAME.findall(report)
    access, previous, *rest = report.split("\n\n")
    location = "".join(part for part in rest if "Location is" in part)
    return is_our_race(access, previous, location)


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
