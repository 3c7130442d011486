# SPDX-License-Identifier: BSD-3-Clause
openmpi:
  - "4.1"
  - "5.0"
c_stdlib:
  - sysroot
c_stdlib_version:
  - "2.28"
