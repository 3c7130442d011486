# SPDX-License-Identifier: BSD-3-Clause
"""Which of ThreadSanitizer's reports the runner holds against the plugin."""

import shutil

from runner.outcomes import Failure, expect
from runner.registry import case, on
from runner.sanitizers import PLUGIN, REPLY_WRITER, check_reports, environment, findings

OURS = "#0 [/lib/libc.so.6] memcpy\n#1 [/a/mca_btl_fabric.so] f\n#2 [/a/libmpi.so] g"
CALLBACK = "#0 [/lib/libc.so.6] memcpy\n#1 [/a/libmpi.so] g\n#2 [/a/mca_btl_fabric.so] f"
FREED = CALLBACK.replace("memcpy", "free")
PROGRAM = "#0 [/a/run_scenarios] main"
REPLY = f"#0 [/a/mca_btl_fabric.so]{REPLY_WRITER}serve.c:1"
FORGOTTEN = "[failed to restore the stack]"
OUR_BLOCK = "heap block allocated by thread T4:\n#0 [/a/mca_btl_fabric.so] fab_open"
THEIR_BLOCK = f"heap block allocated by thread T4:\n{CALLBACK}"
SCRATCH = (
    "heap block:\n#0 [/lib/libc.so.6] malloc\n#1 [/a/mca_btl_fabric.so] reserve coll/execute.c"
)
MAPPING = None


@case(quick=on("mixed", "1on1"))
def race_verdicts(job):
    for first, second, location, counts in (
        (OURS, OURS, THEIR_BLOCK, True),
        (OURS, CALLBACK, OUR_BLOCK, True),
        (OURS, CALLBACK, MAPPING, True),
        (OURS, CALLBACK, THEIR_BLOCK, False),
        (CALLBACK, CALLBACK, OUR_BLOCK, True),
        (OURS, CALLBACK, SCRATCH, False),
        (OURS, OURS, SCRATCH, True),
        (FREED, OURS, MAPPING, False),
        (PROGRAM, OURS, MAPPING, False),
        (OURS, FORGOTTEN, OUR_BLOCK, True),
        (OURS, FORGOTTEN, "global 'totals' (mca_btl_fabric.so+0x10)", True),
        (OURS, FORGOTTEN, THEIR_BLOCK, False),
        (OURS, REPLY, "stack of thread T1.", False),
        (OURS, REPLY, "stack of main thread.", True),
        (REPLY, OURS, "stack of thread T1.", True),
    ):
        where = f"  Location is {location}\n\n" if location else ""
        report = (
            f"WARNING: ThreadSanitizer: data race\n  Read by thread T1:\n{first}\n\n"
            f"  Previous write by thread T2:\n{second}\n\n{where}SUMMARY"
        )
        expect(bool(findings(report)) == counts, f"the wrong verdict on:\n{report}")


@case(thread=on("mixed", "1on1"))
def race_is_caught(job):
    """A real report, from a program that bears the plugin's file name."""
    program = shutil.copy(job.build.file("test/mpi/race"), job.folder / PLUGIN)
    settings = environment("thread", job.folder)
    job.execute(["env", *(f"{name}={value}" for name, value in settings.items()), program])
    try:
        check_reports(job.folder)
    except Failure as failure:
        expect("write_first" in str(failure), str(failure))
    else:
        raise Failure("the race went unreported")
