# SPDX-License-Identifier: BSD-3-Clause
"""What the shared object imports and exports."""

import re
import subprocess

from runner.outcomes import expect
from runner.registry import case, on

ANYWHERE = on("mixed", "1on1")


def symbols(job, which):
    listing = subprocess.check_output(
        ["nm", "--dynamic", which, job.build.shipped_plugin], text=True
    )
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
    expect_no_import(job, r"abort|__assert_fail|exit|_exit|_Exit|quick_exit|v?errx?")


@case(address=ANYWHERE, thread=ANYWHERE)
def is_instrumented(job):
    check = {"address": "__asan_report_store8", "thread": "__tsan_write8"}[job.build.sanitizer]
    expect(check in symbols(job, "--undefined-only"), "the plugin was built without the sanitizer")


@case(quick=ANYWHERE)
def exports_only_its_entries(job):
    exports = symbols(job, "--defined-only")
    wanted = [f"mca_btl_fabric_{name}" for name in ("collectives", "component", "windows")]
    expect(exports == wanted, f"the plugin exports {', '.join(exports)}")


@case(quick=on("mixed", "2on2"))
def one_libfabric(job):
    """It is the one on the library path, if the runner has given one."""
    output = job.run_scenarios("list_libraries")
    loaded = set(output.lines(r"test: library (.*)/libfabric\.so"))
    expect(len(loaded) == 1, f"the ranks loaded libfabric from {loaded}")
    wanted = job.environment.get("LD_LIBRARY_PATH")
    expect(wanted is None or loaded == {str(wanted)}, f"the ranks loaded libfabric from {loaded}")


@case(quick=ANYWHERE)
def links_no_host(job):
    """In a job of another series, that would load a second Open MPI."""
    listing = subprocess.check_output(["objdump", "-p", job.build.plugin], text=True)
    needed = re.findall(r"NEEDED +lib([\w-]+)", listing)
    expect("hwloc" in needed, "objdump does not list the plugin's libraries")
    found = {"open-pal", "mpi", "pmix", "fabric"} & set(needed)
    expect(not found, f"the plugin links {found}")
