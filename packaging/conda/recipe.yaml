# SPDX-License-Identifier: BSD-3-Clause
# rattler-build build --recipe packaging/conda --channel conda-forge
#
# Builds the sources around this file, once for each Open MPI in variants.yaml.
package:
  name: openmpi-btl-fabric
  version: 0.1.0

source:
  path: ../..

build:
  number: 0
  skip: not linux
  script:
    - ./autogen.sh
    - ./configure --prefix="$PREFIX" --with-ompi="$PREFIX" --with-component-dir="$PREFIX/lib/openmpi"
    - make --jobs="$CPU_COUNT"
    - make install

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ stdlib('c') }}
    - autoconf
    - automake
    - libtool
    - make
  host:
    - elfutils
    # The last with headers. The plugin runs with any later one.
    - libfabric 1.22.*
    - libhwloc
    - openmpi ${{ openmpi }}.*
  run:
    - libfabric >=1.22
    - libhwloc >=2.11,<3
    - openmpi ${{ openmpi }}.*
  # Their pins would hold Open MPI back to the release that the plugin was built with.
  ignore_run_exports:
    from_package:
      - libfabric
      - libhwloc

tests:
  - script:
      - "ompi_info | grep 'MCA btl: fabric'"
      - "ompi_info | grep 'MCA osc: fabric'"
      - "ompi_info | grep 'MCA coll: fabric'"
      - btl-fabric-doctor --version

about:
  summary: Open MPI transport over libfabric
  license: BSD-3-Clause
  license_file: LICENSE
