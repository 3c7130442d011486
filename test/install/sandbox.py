# SPDX-License-Identifier: BSD-3-Clause
"""What a case works with. It runs in private namespaces, and its mounts end with it."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

SKIPPED = 77
SOURCE = Path(__file__).resolve().parents[2]
BUILD, MPIRUN, MPICC, OMPI_INFO, COMPONENTDIR, BINDIR, MANDIR = (
    Path(os.environ[name])
    for name in ("BUILD", "MPIRUN", "MPICC", "OMPI_INFO", "COMPONENTDIR", "BINDIR", "MANDIR")
)
PLUGIN = BUILD / "mca/.libs/mca_btl_fabric.so"
DOCTOR = BUILD / "doctor/btl-fabric-doctor"
EXCHANGE = BUILD / "test/install/exchange"
CORES = len(os.sched_getaffinity(0))
VERSION = os.environ["VERSION"]

# Reads the build wherever it lies, but can write nothing of root's.
AS_NOBODY = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")
AS_NOBODY += ("--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search")


@dataclass(frozen=True)
class Case:
    name: str
    function: Callable
    hosts: int
    seconds: int
    rails: int


def case(hosts=0, seconds=200, rails=1):
    return lambda function: Case(function.__name__, function, hosts, seconds, rails)


def expect(condition, message):
    if not condition:
        raise AssertionError(message)


def expect_in(text, *patterns):
    for pattern in patterns:
        expect(re.search(pattern, text), f"expected /{pattern}/ in:\n{text}")


def skip(reason):
    print(reason)
    sys.exit(SKIPPED)


def capture():
    return tempfile.TemporaryFile("a+", errors="replace")


def run(*command, status=0, cwd=None, timeout=None, **variables):
    """Runs a command with more variables. It must end with the status, unless that is None."""
    # Not pipes: a daemon of Open MPI 5 can outlive a job that aborts, and would hold them open.
    with capture() as output, capture() as errors:
        result = subprocess.run(
            [str(word) for word in command],
            cwd=cwd,
            env=os.environ | {name: str(value) for name, value in variables.items()},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=errors,
            timeout=timeout,
            check=False,
        )
        output.seek(0)
        errors.seek(0)
        result.stdout, result.stderr = output.read(), errors.read()
    expect(
        status in (None, result.returncode),
        f"{result.args} ended with {result.returncode}:\n{result.stdout}{result.stderr}",
    )
    return result


def scratch():
    return Path(tempfile.mkdtemp())


def files_under(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if not path.is_dir()}


def write_script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


def enter():
    """Starts from a new user's environment, with an empty home."""
    expect("CLUSTER_AGENT" in os.environ, "a case must run inside test/rig/cluster")
    for name in list(os.environ):
        if re.match(r"MAKE(FLAGS|LEVEL)|MFLAGS|DESTDIR|FI_|OMPI_MCA_.*(btl|pml|component)", name):
            del os.environ[name]
    os.environ["HOME"] = str(scratch())
    os.environ["PATH"] = f"{OMPI_INFO.parent}:{os.environ['PATH']}:/usr/sbin:/sbin"


def shield(*folders):
    """Keeps all changes under the folders in memory, where nothing but this case sees them."""
    if Path("/proc/self/uid_map").read_text().split()[2] == "1":
        skip("installing over the system's folders needs root")
    existing = {next(p for p in (f, *f.parents) if p.exists()).resolve() for f in folders}
    expect(Path("/") not in existing, f"one of {folders} has no folder to lay an overlay on")
    for folder in sorted(existing):
        if existing.isdisjoint(folder.parents):
            upper = scratch()
            upper.chmod(0o755)
            layers = f"lowerdir={folder},upperdir={upper},workdir={scratch()}"
            result = run("mount", "-n", "-t", "overlay", "-o", layers, "none", folder, status=None)
            if result.returncode != 0:
                skip(f"no overlay on {folder}: {result.stderr}")


def release_archive():
    folder, name = scratch(), f"btl-fabric-{VERSION}"
    run("make", "-C", BUILD, "distdir", f"distdir={folder / name}")
    run("tar", "--create", "--gzip", "--remove-files", f"--file={name}.tar.gz", name, cwd=folder)
    return folder / f"{name}.tar.gz"


def lists_fabric(ompi_info=OMPI_INFO):
    listed = re.findall(r"MCA (\w+): fabric ", run(ompi_info).stdout)
    expect(
        listed in ([], ["btl", "coll", "osc"]), f"Open MPI has only a part of the plugin: {listed}"
    )
    return bool(listed)


def start_job(*options, mpirun=MPIRUN, program=(EXCHANGE,), status=0):
    ranks = ("--host", "h1:2,h2:1", "-np", 3)
    return run(mpirun, *ranks, *options, *program, status=status)


def expect_job_over_fabric(*options, mpirun=MPIRUN, program=(EXCHANGE, "--window"), near="shm"):
    """`near` is the path between the two ranks of h1."""
    fabric = ("--mca", "btl", "fabric", "--mca", "btl_fabric_report", 1)
    result = start_job(*fabric, *options, mpirun=mpirun, program=program)
    expect(result.stdout.count("is done") == 3, f"not all ranks ended:\n{result.stdout}")
    expect_in(
        result.stderr, rf"rank 0 on h1: {near} \w+: [1-9]", r"rank 2 on h2: network \w+: [1-9]"
    )
    return result
