# SPDX-License-Identifier: BSD-3-Clause
"""What configure finds, and what it says when something is missing."""

import os
import re

from sandbox import MPICC, MPIRUN, OMPI_INFO, SOURCE, case, expect_in, run, scratch, write_script


def configure(*options, status=1, **variables):
    # configure refuses a second build beside one in the source tree.
    source = scratch()
    for entry in SOURCE.iterdir():
        if entry.name != "config.status":
            (source / entry.name).symlink_to(entry)
    result = run(source / "configure", *options, status=status, cwd=scratch(), **variables)
    return result.stdout + result.stderr


def wrap_ompi(version=None):
    """A prefix whose programs hand over to the real ones, but may claim another version."""
    prefix = scratch()
    claim = f'[ "$1" != --showme:version ] || exec echo "mpicc: Open MPI {version} (Language: C)"'
    write_script(prefix / "bin/mpicc", f'{claim if version else ""}\nexec {MPICC} "$@"')
    write_script(prefix / "bin/mpirun", f'exec {MPIRUN} "$@"')
    write_script(prefix / "bin/ompi_info", f'exec {OMPI_INFO} "$@"')
    return prefix


def without_header(header):
    folder = scratch()
    (folder / header).parent.mkdir(parents=True, exist_ok=True)
    (folder / header).write_text("#error missing\n")
    return f"CPPFLAGS=-I{folder}"


def fake_tree(version, debug):
    tree = scratch()
    (tree / "opal/include").mkdir(parents=True)
    (tree / "Makefile").write_text("top_srcdir = .\n")
    names = ("MAJOR_VERSION", "MINOR_VERSION", "RELEASE_VERSION", "ENABLE_DEBUG")
    values = (*version.split("."), int(debug))
    (tree / "opal/include/opal_config.h").write_text(
        "".join(f"#define OPAL_{name} {value}\n" for name, value in zip(names, values, strict=True))
    )
    return f"--with-ompi-source={tree}"


@case()
def missing_open_mpi_names_its_package():
    expect_in(configure(f"--with-ompi={scratch()}"), "ompi_info was not found", "openmpi-bin")
    prefix = wrap_ompi()
    (prefix / "bin/mpicc").unlink()
    expect_in(configure(f"--with-ompi={prefix}"), "mpicc was not found", "libopenmpi-dev")


@case()
def missing_headers_name_their_package():
    expect_in(configure(without_header("opal/mca/btl/btl.h")), "--with-ompi-source=DIR")
    expect_in(configure(without_header("rdma/fabric.h")), "libfabric-dev", "--with-libfabric=")
    expect_in(configure(without_header("hwloc.h")), "libhwloc-dev", "--with-hwloc=")


@case()
def wrong_options_are_named():
    expect_in(configure("--with-component-dir=here"), "--with-component-dir needs an absolute")
    expect_in(configure(f"--with-libfabric={scratch()}"), "--with-libfabric: there is no libfabric")
    expect_in(configure("--with-hwloc=/nowhere"), '--with-hwloc: "/nowhere" is not a folder')


@case()
def source_tree_must_match():
    info = run(OMPI_INFO, "--parsable").stdout
    version = re.search(r"ompi:version:full:([\d.]+)", info)[1]
    debug = "option:debug:yes" in info
    expect_in(configure(f"--with-ompi-source={scratch()}"), "is not a configured Open MPI tree")
    expect_in(configure(fake_tree("3.1.6", debug)), f"is Open MPI 3.1.6, but .* is {version}")
    expect_in(configure(fake_tree(version, not debug)), "differ in --enable-debug")


@case()
def other_series_are_named():
    expect_in(configure(f"--with-ompi={wrap_ompi('4.0.7')}"), "Open MPI 4.0.7 is too old")
    output = configure(f"--with-ompi={wrap_ompi('6.0.0')}", "--with-hwloc=/nowhere")
    expect_in(output, "WARNING: Open MPI 6.0.0 is untested")


@case()
def a_link_to_mpicc_is_enough():
    prefix, links, folder = wrap_ompi(), scratch(), scratch()
    (links / "mpicc").symlink_to(prefix / "bin/mpicc")
    path = f"{links}:{os.environ['PATH']}"
    output = configure(f"--with-component-dir={folder}", status=0, PATH=path)
    expect_in(output, rf"Open MPI: .*\({prefix}/bin/mpirun\)", f"plugin in: +{folder}")
