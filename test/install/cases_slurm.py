# SPDX-License-Identifier: BSD-3-Clause
"""Jobs and the doctor under srun."""

import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import sandbox
from sandbox import DOCTOR, EXCHANGE, MPICC, MPIRUN, PLUGIN, SOURCE, case, expect, expect_in, run

SRUN = ("srun", "--mpi=pmix")
UNEVEN = ("--nodes=2", "--ntasks=3")
TIMEOUT = 120
OUTAGE = 7  # seconds; longer than a rank waits for a goodbye once the job is over


def start_slurm():
    result = run(SOURCE / "test/rig/slurm", status=None)
    if result.returncode == sandbox.SKIPPED:
        sandbox.skip(result.stderr)
    expect(result.returncode == 0, result.stderr)
    os.environ.update(
        SLURM_CONF=result.stdout.strip(),
        OMPI_MCA_opal_mca_base_component_path=f"{PLUGIN.parent}:SYS_DEFAULT",
        OMPI_MCA_btl_fabric_if_include="eth0",
        OMPI_MCA_mpi_yield_when_idle="1",
    )


def start(log, *command, **variables):
    with log.open("w") as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        return subprocess.Popen(command, env=os.environ | variables, **streams)


def wait_until(condition, what):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        expect(time.monotonic() < deadline, f"{what} did not happen within {TIMEOUT} s")
        time.sleep(0.1)


def shm_files():
    return sorted(Path("/run/cluster").glob("h*/shm/*"))


def expect_carried(output, near):
    expect(output.count("is done") == 3, f"not all ranks ended:\n{output}")
    expect_in(output, r"rank 2 on h2: network \w+: [1-9]")
    expect(bool(re.search(r"rank 0 on h1: shm \w+: [1-9]", output)) == (near == "shm"), output)


class HeldJob:
    """Runs over fabric alone, and waits between two rounds of traffic until it is released."""

    def __init__(self, *wrapper, **variables):
        self.log = sandbox.scratch() / "log"
        self.gate = self.log.with_name("gate")
        self.name = self.log.parent.name
        command = (*SRUN, *UNEVEN, f"--job-name={self.name}", *wrapper)
        settings = {"OMPI_MCA_btl": "fabric", "OMPI_MCA_btl_fabric_report": "1", **variables}
        self.process = start(self.log, *command, EXCHANGE, "--window", self.gate, **settings)

    def is_held(self):
        expect(self.process.poll() is None, f"the job ended:\n{self.log.read_text()}")
        return self.log.read_text().count("is waiting") == 3

    def pids(self):
        return [int(pid) for pid in re.findall(r"is waiting as (\d+)", self.log.read_text())]

    def finish(self):
        self.gate.touch()
        expect(self.process.wait(TIMEOUT) == 0, self.log.read_text())
        expect_carried(self.log.read_text(), "shm")

    def cancel(self, *options):
        number = run("squeue", "--noheader", "--format=%i", f"--name={self.name}").stdout.strip()
        run("scancel", *options, number)
        expect(self.process.wait(TIMEOUT) != 0, "a cancelled job ended well")
        wait_until(lambda: not run("squeue", "-h", f"--name={self.name}").stdout, "the job's end")


@case(hosts=2)
def jobs_start():
    """With no flags under srun, and from a batch script with mpirun."""
    start_slurm()
    os.environ.update(OMPI_MCA_btl_fabric_report="1", OMPI_MCA_btl_tcp_if_include="eth0")
    result = run(*SRUN, *UNEVEN, EXCHANGE)
    expect_carried(result.stdout + result.stderr, "Open MPI's own")

    log = sandbox.scratch() / "log"
    for name in "OMPI_MCA_plm", "PRTE_MCA_plm":
        del os.environ[name]
    script = f"{MPIRUN} --mca btl fabric {EXCHANGE} --window"
    run("sbatch", "--wait", *UNEVEN, f"--output={log}", f"--wrap={script}")
    expect_carried(log.read_text(), "shm")
    expect(not shm_files(), f"left behind: {shm_files()}")


@case(hosts=2)
def jobs_share_hosts_and_ports():
    """The range has one port for each rank on h1, so none may take a second for the doctor."""
    start_slurm()
    jobs = [HeldJob(OMPI_MCA_btl_fabric_port_range="20000-20005") for _ in range(3)]
    wait_until(lambda: all(job.is_held() for job in jobs), "the start of all jobs")
    for job in jobs:
        job.finish()
    expect(not shm_files(), f"left behind: {shm_files()}")


@case(hosts=2)
def scancel_leaves_nothing():
    """Nor does it harm the job that runs beside it."""
    start_slurm()
    neighbour = HeldJob()
    wait_until(neighbour.is_held, "the start of a job")
    kept = shm_files()
    for how in "at its first signal", "at the second", "with a rank stopped", "by --signal=KILL":
        deaf = ("env", "--ignore-signal=TERM") if how == "at the second" else ()
        job = HeldJob(*deaf)
        wait_until(job.is_held, "the start of a job")
        expect(len(shm_files()) > len(kept), "the job has no file to leave")
        if "stopped" in how:
            os.kill(job.pids()[0], signal.SIGSTOP)
        job.cancel(*how.split()[1:] if "KILL" in how else ())
        expect(shm_files() == kept, f"ended {how}, it left {set(shm_files()) - set(kept)}")
    neighbour.finish()
    expect(not shm_files(), f"left behind: {shm_files()}")


@case(hosts=2)
def first_message_waits_for_mpi_init():
    """Under Slurm, the barrier in MPI_Init may not wait for the other hosts."""
    start_slurm()
    delay = sandbox.scratch() / "late_fence.so"
    run(MPICC, "-shared", "-fPIC", "-o", delay, SOURCE / "test/install/late_fence.c")
    os.environ.update(OMPI_MCA_btl="fabric", OMPI_MCA_btl_fabric_report="1")
    for thread in 0, 1:
        job = (*SRUN, *UNEVEN, "env", f"LD_PRELOAD={delay}", EXCHANGE)
        result = run(*job, OMPI_MCA_btl_fabric_progress_thread=thread)
        expect_carried(result.stdout + result.stderr, "shm")


@case(hosts=2, rails=2)
def last_message_outlasts_an_outage():
    """Under Slurm, the barrier in MPI_Finalize may not wait for the other hosts."""
    start_slurm()
    program, gate, log = (sandbox.scratch() / name for name in ("last_words", "gate", "log"))
    run(MPICC, "-o", program, SOURCE / "test/install/last_words.c")
    settings = {"btl": "fabric", "btl_fabric_if_include": "eth1", "btl_fabric_peer_timeout": "30"}
    os.environ.update({f"OMPI_MCA_{name}": value for name, value in settings.items()})
    job = start(log, *SRUN, "--nodes=2", program, gate)
    wait_until(lambda: log.read_text().count("is waiting") == 2, "the start of the job")
    run("ip", "link", "set", "h2-eth1", "nomaster")
    gate.touch()
    time.sleep(OUTAGE)
    run("ip", "link", "set", "h2-eth1", "master", "rail1")
    expect(job.wait(TIMEOUT) == 0 and "error" not in log.read_text(), log.read_text())
    expect_in(log.read_text(), "32 of 32 words are right")


@case(hosts=3, rails=2)
def doctor_checks_hosts_and_links():
    start_slurm()
    survey = (*SRUN, "--nodes=3", "--ntasks=17", DOCTOR, "--timeout=2", "--json")
    os.environ.update(OMPI_MCA_btl_fabric_if_include="eth1")
    report = json.loads(run(*survey).stdout)
    expect(report["hosts"] == ["h1", "h2", "h3"] and report["errors"] == 0, report)
    expect(len([link for link in report["links"] if link["bandwidth_mb_s"] > 0]) == 6, report)
    # Slurm writes these numbers as "8(x2),1".
    crowded = [f["hosts"] for f in report["findings"] if "that 8 ranks" in f["summary"]]
    expect(os.cpu_count() >= 8 or crowded == [["h1", "h2"]], report)

    # Frames to a made-up address vanish, so neither end gets an error.
    for host, other in ("h1", "10.0.1.3"), ("h3", "10.0.1.1"):
        run(*f"ip -n {host} neigh replace {other} lladdr 02:00:00:00:00:01 dev eth1".split())
    report = json.loads(run(*survey, status=1).stdout)
    dead = {link["from"] + link["to"] for link in report["links"] if link["state"] == "dead"}
    expect(dead == {"h1h3", "h3h1"}, report)

    alone = run("srun", "--mpi=none", "--nodelist=h1,h2", DOCTOR).stdout
    expect_in(alone, "checks only h1", "checks only h2", "Give srun --mpi=pmix")
    expect_in(run(*SRUN, "--nodes=2", DOCTOR, "--nic").stdout, "\nPASSED")
