# SPDX-License-Identifier: BSD-3-Clause
repo:
  namespace: btl_fabric
  api: v2.0
