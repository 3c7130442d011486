# SPDX-License-Identifier: BSD-3-Clause
"""Which of ThreadSanitizer's reports the runner holds against the plugin."""

from runner.outcomes import expect
from runner.registry import case, on
from runner.sanitizers import findings

OURS = "#0 [/lib/libc.so.6] memcpy\n#1 [/a/mca_btl_fabric.so] f\n#2 [/a/libmpi.so] g"
THEIRS = "#0 [/lib/libc.so.6] memcpy\n#1 [/a/libmpi.so] g\n#2 [/a/mca_btl_fabric.so] f"
FORGOTTEN = "[failed to restore the stack]"
OUR_BLOCK = "heap block allocated by thread T4:\n#0 [/a/mca_btl_fabric.so] fab_open"
THEIR_BLOCK = "heap block allocated by thread T4:\n#0 [/a/libopen-pal.so] opal_free_list_grow_st"


@case(quick=on("mixed", "1on1"))
def race_verdicts(job):
    for first, second, location, counts in (
        (OURS, OURS, THEIR_BLOCK, True),
        (OURS, THEIRS, OUR_BLOCK, False),
        (OURS, FORGOTTEN, OUR_BLOCK, True),
        (OURS, FORGOTTEN, "global 'totals' (mca_btl_fabric.so+0x10)", True),
        (OURS, FORGOTTEN, THEIR_BLOCK, False),
        (THEIRS, FORGOTTEN, OUR_BLOCK, False),
    ):
        report = (
            f"WARNING: ThreadSanitizer: data race\n  Read:\n{first}\n\n"
            f"  Previous write:\n{second}\n\n  Location is {location}\n\nSUMMARY"
        )
        expect(bool(findings(report)) == counts, f"the wrong verdict on:\n{report}")
