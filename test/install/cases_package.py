# SPDX-License-Identifier: BSD-3-Clause
"""The release archive and the Debian package, each made in a copy of the sources."""

import os
import shutil
from pathlib import Path

import sandbox
from sandbox import BUILD, case, expect, expect_in, run, scratch

JOBS = f"--jobs={len(os.sched_getaffinity(0))}"


def configured_release():
    """Unpacks and configures the release's files where autotools cannot be run."""
    tools = scratch()
    for tool in ("autoconf", "autom4te", "autoreconf", "libtoolize", "m4", "automake", "aclocal"):
        sandbox.write_script(tools / tool, "exit 127")
    os.environ["PATH"] = f"{tools}:{os.environ['PATH']}"
    release = scratch() / "release"
    run("make", "-C", BUILD, "distdir", f"distdir={release}")
    run("./configure", cwd=release)
    return release


@case(seconds=900)
def distcheck():
    # The MPI tests have their own target, and take far longer than the rest of this.
    result = run("make", JOBS, "distcheck", "CHECK_TARGETS=check-unit", cwd=configured_release())
    expect_in(result.stdout, "archives ready for distribution")


@case(hosts=2, seconds=900)
def debian_package():
    if not (shutil.which("dh") and shutil.which("lintian")):
        sandbox.skip("this needs debhelper and lintian")
    release = configured_release()
    run("make", "deb", cwd=release)
    (package,) = release.glob("*.deb")
    run("lintian", "--fail-on", "error,warning", package)

    sandbox.shield(Path("/usr"), Path("/var/lib/dpkg"))
    dpkg = ("dpkg", "--no-triggers", "--log=/dev/null")
    run(*dpkg, "--install", package)
    sandbox.expect_job_over_fabric()
    run("/usr/bin/btl-fabric-doctor")
    run(*dpkg, "--purge", "openmpi-btl-fabric")
    expect(not sandbox.lists_fabric(), "ompi_info still lists the plugin")
