# SPDX-License-Identifier: BSD-3-Clause
"""make install and its relatives."""

import os
import re
import shutil
from pathlib import Path

import sandbox
from sandbox import (
    AS_NOBODY,
    BINDIR,
    BUILD,
    COMPONENTDIR,
    MANDIR,
    MPICC,
    MPIRUN,
    SOURCE,
    case,
    expect,
    expect_in,
    files_under,
    run,
)

LINKDIRS = [Path(os.environ["LINKDIR"])] if os.environ["LINKDIR"] else []
BUILD_FOLDER = os.environ["BUILD_FOLDER"]


def make(*arguments, user=(), status=0):
    return run(*user, "make", "-C", BUILD, *arguments, status=status)


def start_uninstalled():
    # A setting goes with the link, elsewhere in PMIx's prefix.
    sandbox.shield(COMPONENTDIR, BINDIR, MANDIR, *(folder.parents[1] for folder in LINKDIRS))
    make("uninstall")
    expect(not sandbox.lists_fabric(), "Open MPI has the plugin before it is installed")


def expect_usable(doctor, folder):
    expect(sandbox.lists_fabric(), "ompi_info does not list the plugin")
    errors = sandbox.expect_job_over_fabric().stderr
    expect("mca:base" not in errors, f"Open MPI or PMIx complains:\n{errors}")
    expect_in(run(doctor).stdout, rf"ok +install +Open MPI loads\s+{folder}/mca_btl_fabric.so")


@case(hosts=2)
def install_and_uninstall():
    start_uninstalled()
    make("install")
    expect_usable(BINDIR / "btl-fabric-doctor", COMPONENTDIR)
    make("uninstall")
    expect(not sandbox.lists_fabric(), "ompi_info still lists the plugin")


@case(hosts=2)
def install_without_root():
    start_uninstalled()
    home = Path.home()
    os.chown(home, 65534, 65534)
    refusal = make("--keep-going", "install", user=AS_NOBODY, status=2)
    expect_in(refusal.stderr, "make install-user")
    make("install-user", user=AS_NOBODY)
    expect_usable(home / ".local/bin/btl-fabric-doctor", home / ".openmpi/components")
    make("uninstall-user", user=AS_NOBODY)
    expect(not list(home.iterdir()), f"left behind: {list(home.rglob('*'))}")


@case()
def staged_install():
    stage = sandbox.scratch() / "with space"
    make("install", f"DESTDIR={stage}")
    staged = {Path("/", path) for path in files_under(stage)}
    components = ("mca_btl_fabric.so", "mca_coll_fabric.so", "mca_osc_fabric.so")
    programs = {folder / name for folder in (COMPONENTDIR, *LINKDIRS) for name in components}
    programs |= {folder / BUILD_FOLDER / "mca_btl_fabric.so" for folder in LINKDIRS}
    programs.add(BINDIR / "btl-fabric-doctor")
    expect(MANDIR / "man1/btl-fabric-doctor.1" in staged, f"no manual page in {staged}")
    expect({p for p in staged if "share" not in p.parts} == programs, f"installed: {staged}")
    make("uninstall", f"DESTDIR={stage}")
    expect(not files_under(stage), f"left behind: {files_under(stage)}")


@case(hosts=2)
def user_installs_for_two_open_mpis():
    """The other one is this build, under another name."""
    start_uninstalled()
    home, other = Path.home(), "OMPI_PREFIX=/opt/another"
    make("install-user", other)
    expect_stepping_aside(r"not for Open MPI \d+\.\d+ in /.*make install-user")
    make("install-user")
    make("install-user", other)
    make("uninstall-user", other)
    expect_usable(home / ".local/bin/btl-fabric-doctor", home / ".openmpi/components")
    make("uninstall-user")
    expect(not list(home.iterdir()), f"left behind: {list(home.rglob('*'))}")


def expect_stepping_aside(reason, ask_doctor=True):
    errors = sandbox.start_job("--mca", "btl_tcp_if_include", "eth0").stderr
    expect("fabric" not in errors, f"a job that did not ask was told:\n{errors}")

    asked = sandbox.start_job("--mca", "btl", "fabric", status=None)
    expect(asked.returncode != 0 and "Signal:" not in asked.stderr, asked.stderr)
    expect_in(asked.stderr, reason)

    if ask_doctor:
        doctor = run(BUILD / "doctor/btl-fabric-doctor", "--json", status=1)
        expect_in(doctor.stdout, f'"error", "check": "install".*{reason}')


def offer(plugin):
    folder = sandbox.scratch()
    shutil.copy(plugin, folder)
    os.environ.update(OMPI_MCA_opal_mca_base_component_path=f"{folder}:SYS_DEFAULT")


@case(hosts=2)
def plugin_of_another_series_is_refused():
    offer(BUILD / "test/install/other_series/.libs/mca_btl_fabric.so")
    expect_stepping_aside(r"built for Open MPI \d+\.99")


@case(hosts=2)
def plugin_with_other_debugging_is_refused():
    offer(BUILD / "test/install/other_debug/.libs/mca_btl_fabric.so")
    expect_stepping_aside("differs in --enable-debug")


@case(hosts=2)
def odd_host_is_refused():
    offer(sandbox.PLUGIN)
    library = sandbox.scratch() / "odd_host.so"
    run(MPICC, "-shared", "-fPIC", "-o", library, SOURCE / "test/install/odd_host.c")
    for part, reason in ("convertor", "lays out its convertors"), ("hwloc", "uses hwloc 1,"):
        os.environ.update(LD_PRELOAD=str(library), FABRIC_TEST_ODD=part)
        expect_stepping_aside(reason, ask_doctor=False)


def quoted_on_the_site_page(start):
    """The block of docs/site.md that starts so."""
    page = (SOURCE / "docs/site.md").read_text()
    return re.search(f"```text\n({start}.*?)```", page, re.S)[1]


@case(hosts=2)
def rollout_behind_a_firewall():
    """Follows docs/site.md, with its own lines."""
    if not shutil.which("nft"):
        sandbox.skip("this needs nftables")
    start_uninstalled()
    settings = Path.home() / ".openmpi/mca-params.conf"
    settings.parent.mkdir()
    network = quoted_on_the_site_page("btl_fabric_if_include") + "btl_fabric_report = 1\n"
    settings.write_text(network + "btl_fabric_unasked = 0\n")
    make("install")
    unasked = sandbox.start_job("--mca", "btl_tcp_if_include", "eth0").stderr
    expect("fabric" not in unasked, f"a job that did not ask had the plugin:\n{unasked}")

    rules = sandbox.scratch() / "rules"
    allowed = quoted_on_the_site_page("ct state")
    chain = f"type filter hook input priority 0\n{allowed}iifname eth0 drop\n"
    rules.write_text(f"table inet site {{\nchain input {{\n{chain}}}\n}}\n")
    for host in "h1", "h2":
        run("ip", "netns", "exec", host, "nft", "--file", rules)
    sandbox.expect_job_over_fabric()
    settings.write_text(network)
    expect_in(sandbox.start_job().stderr, r"rank 2 on h2: network \w+: [1-9]")

    settings.unlink()
    doctor = (MPIRUN, "--host", "h1,h2", "--mca", "btl_fabric_if_include", "eth0")
    blocked = run(*doctor, BINDIR / "btl-fabric-doctor", "--timeout", 1, status=1)
    expect_in(blocked.stdout, "h1 and h2 is dead", "btl_fabric_port_range")
