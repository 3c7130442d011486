# SPDX-License-Identifier: BSD-3-Clause
"""What the shared object imports and exports."""

import re
import subprocess

from runner.outcomes import expect
from runner.registry import case, on

ANYWHERE = on("mixed", "1on1")


def symbols(job, which):
    listing = subprocess.check_output(["nm", "--dynamic", which, job.build.plugin], text=True)
    return [line.split()[-1].split("@")[0] for line in listing.splitlines()]


def expect_no_import(job, pattern):
    imports = symbols(job, "--undefined-only")
    expect("malloc" in imports, "nm does not list the plugin's imports")
    found = [name for name in imports if re.fullmatch(pattern, name)]
    expect(not found, f"the plugin imports {', '.join(found)}")


@case(quick=ANYWHERE)
def imports_no_event_loop(job):
    expect_no_import(job, r"(opal_)?(libevent\w*|event|evthread|evutil|evbuffer|sync_event)_\w+")


@case(quick=ANYWHERE)
def imports_no_exit(job):
    expect_no_import(job, r"abort|exit|_exit|_Exit|quick_exit|v?errx?")


@case(address=ANYWHERE, thread=ANYWHERE)
def is_instrumented(job):
    check = {"address": "__asan_report_store8", "thread": "__tsan_write8"}[job.build.sanitizer]
    expect(check in symbols(job, "--undefined-only"), "the plugin was built without the sanitizer")


@case(quick=ANYWHERE)
def exports_one_symbol(job):
    exports = symbols(job, "--defined-only")
    expect(exports == ["mca_btl_fabric_component"], f"the plugin exports {', '.join(exports)}")
