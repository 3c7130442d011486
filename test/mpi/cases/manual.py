# SPDX-License-Identifier: BSD-3-Clause
"""The manual against what the plugin registers."""

import re
from pathlib import Path

from runner.outcomes import expect
from runner.registry import case, on

SOURCE = Path(__file__).resolve().parents[3]


def table_rows(text):
    return dict(re.findall(r"^\| `btl_fabric_(\w+)` \| ?`?([^|`]*)`? ?\|", text, re.M))


@case(quick=on("mixed", "1on1"))
def manual(job):
    output = job.execute(
        [job.build.ompi_info, "--parsable", "--level", "9", "--param", "btl", "all"]
    )
    prefix = "mca:btl:fabric:"
    defaults = dict(output.lines(rf"{prefix}param:btl_fabric_(\w+):value:(.*)"))
    own = set(output.lines(rf"{prefix}param:btl_fabric_(\w+):type:string"))
    counters = set(output.lines(rf"{prefix}pvar:btl_fabric_(\w+):class:"))
    expect(own and counters, "ompi_info lists no parameters or no counters")

    parameter_part, counter_part = (SOURCE / "docs/parameters.md").read_text().split("## Counters")
    documented = table_rows(parameter_part)
    expect(own <= set(documented), f"the manual lacks {own - set(documented)}")
    for name, value in documented.items():
        expect(defaults.get(name) == value, f"{name} defaults to {defaults.get(name)}, not {value}")

    in_man_page = re.findall(
        r"^\.B btl_fabric_(\w+)", (SOURCE / "man/btl_fabric.7").read_text(), re.M
    )
    expect(set(in_man_page) == own, f"the man page differs in {own ^ set(in_man_page)}")

    calls = {name for name in counters if name.startswith("coll_")}
    for call in calls:
        kind = call.removeprefix("coll_").removeprefix("i")
        expect(f"`{kind}`" in counter_part, f"the manual does not explain {call}")
    counters -= calls
    events = {name for name in counters if not name.endswith(("_messages", "_bytes"))}
    listed = set(table_rows(counter_part))
    expect(listed == events, f"the manual's counters differ in {listed ^ events}")
    for name in counters - events:
        for word in name.rpartition("_")[0].split("_", 1):
            expect(f"`{word}`" in counter_part, f"the manual does not explain {name}")
