# SPDX-License-Identifier: BSD-3-Clause
"""conda-forge's Open MPI 4.1 and 5.0, which have no developer headers, and are built for CUDA."""

import os
import shutil
from pathlib import Path

import sandbox
from sandbox import AS_NOBODY, BUILD, OMPI_INFO, PLUGIN, SOURCE, case, expect, expect_in, run

CONDA_4, CONDA_5 = Path(os.environ["CONDA_4"]), Path(os.environ["CONDA_5"])
PYTHON_JOB = ("python", SOURCE / "test/install/exchange.py")
JOBS = f"--jobs={len(os.sched_getaffinity(0))}"


def activate(conda, path):
    if not (conda / "bin/mpirun").exists():
        sandbox.skip(f"there is no Open MPI in {conda}")
    os.environ["PATH"] = f"{conda}/bin:{path}"
    # conda's mpicc would call a compiler that is a package of its own.
    os.environ["OMPI_CC"] = "cc"


def expect_jobs(conda, exchange):
    """From C and from Python, and as conda's libfabric leaves the environment, without shm."""
    mpirun = conda / "bin/mpirun"
    version = run(mpirun, "--version").stdout.split()[3]
    result = sandbox.expect_job_over_fabric(mpirun=mpirun, program=(exchange, "--window"))
    expect_in(result.stdout, f"in Open MPI v{version}")
    sandbox.expect_job_over_fabric(mpirun=mpirun, program=PYTHON_JOB)
    only_tcp = ("-x", "FI_PROVIDER=tcp")
    sandbox.expect_job_over_fabric(*only_tcp, mpirun=mpirun, program=PYTHON_JOB, near="network")
    doctor = Path.home() / ".local/bin/btl-fabric-doctor"
    report = run(mpirun, "--host", "h1,h2", doctor).stdout
    expect_in(report, f"ok +versions .* Open MPI {version},", "Bandwidth")


def expect_device_buffers(conda, scenarios):
    """With fabric as the only BTL, and any read of the device by the processor a crash."""
    driver = sandbox.scratch() / "libcuda.so.1"
    library = ("-shared", "-fPIC", f"-Wl,-soname,{driver.name}", f"-I{SOURCE}")
    run("cc", *library, "-o", driver, SOURCE / "test/install/mock_cuda.c")
    settings = {
        "SAME_PROCESS": "self",
        "SAME_HOST": "shm",
        "OTHER_HOST": "network",
        "RANKS_PER_HOST": 2,
        "BOARD": driver.parent / "board",
    }
    options = ["--mca", "btl", "fabric", "--mca", "opal_cuda_support", 1]
    options += ["-x", f"LD_PRELOAD={driver}"]
    for name, value in settings.items():
        options += ["-x", f"FABRIC_TEST_{name}={value}"]
    program = (scenarios, "device_messages", "device_origin")
    result = sandbox.start_job(*options, mpirun=conda / "bin/mpirun", program=program)
    output = result.stdout + result.stderr
    expect(output.count(" finished") == 3 and "refused" not in output, output)


def build_as_nobody():
    source = sandbox.scratch() / "source"
    run("make", "-C", BUILD, "distdir", f"distdir={source}")
    run("chown", "-R", "65534:65534", source.parent)
    commands = f"./autogen.sh && ./configure && make {JOBS} && make install-user"
    run(*AS_NOBODY, "sh", "-c", commands, cwd=source, TMPDIR=source.parent)
    run("make", JOBS, "test/install/exchange", "test/mpi/run_scenarios", cwd=source)
    return source


@case(hosts=2, seconds=1200)
def both_series_side_by_side():
    path, home, sources = os.environ["PATH"], Path.home(), {}
    if Path("/proc/self/uid_map").read_text().split()[2] == "1":
        sandbox.skip("becoming another user needs root")
    os.chown(home, 65534, 65534)
    for conda in CONDA_4, CONDA_5:
        activate(conda, path)
        sources[conda] = build_as_nobody()
    for conda, source in sources.items():
        activate(conda, path)
        expect_jobs(conda, source / "test/install/exchange")
        expect_device_buffers(conda, source / "test/mpi/run_scenarios")
        run(*AS_NOBODY, "make", "uninstall-user", cwd=source)
        # All builds share osc/fabric, which stays until the last one goes.
        expect("MCA btl: fabric " not in run(conda / "bin/ompi_info").stdout, "the BTL is listed")
    expect(not list(home.iterdir()), f"left behind: {list(home.rglob('*'))}")


@case(hosts=2)
def this_build_under_python():
    """Python hides Open MPI's libraries from the dynamic linker."""
    same_series = "Open MPI v5.0." in run(OMPI_INFO, "--version").stdout
    activate(CONDA_5, os.environ["PATH"])
    folder = Path.home() / ".openmpi/components"
    folder.mkdir(parents=True)
    shutil.copy(PLUGIN, folder)
    job = {"mpirun": CONDA_5 / "bin/mpirun", "program": PYTHON_JOB}
    if same_series:
        sandbox.expect_job_over_fabric(**job)
        return
    unasked = sandbox.start_job("--mca", "btl_tcp_if_include", "eth0", **job)
    expect(unasked.stdout.count("is done") == 3 and "fabric" not in unasked.stderr, unasked)
    asked = sandbox.start_job("--mca", "btl", "fabric", status=None, **job)
    expect(asked.returncode != 0 and "Signal:" not in asked.stderr, asked.stderr)
    expect_in(asked.stderr, r"built for Open MPI \S+, and cannot run in 5.0")
