# SPDX-License-Identifier: BSD-3-Clause
"""The cases, one module a topic. run.py loads every module in this folder.

These are the groups of transports and layouts that several modules use.
"""

NETWORKS = "tcp-msg tcp-rdm rxm"
PROVIDERS = f"shm {NETWORKS}"
EVERY_TRANSPORT = f"{PROVIDERS} mixed beside"
STRICT = "strict-efa strict-cxi strict-psm3 strict-opx"

EVERY_LAYOUT = "1on1 2on1 5on1 16on1 2on2 5on2 16on4"
# A job with a neighbour, and one with both a neighbour and ranks on another host.
SMALL_LAYOUTS = "2on1 4on2"

# The ranks' environment in a job where the plugin is installed, but has no counters to read.
NOT_OURS = {f"FABRIC_TEST_{to}": "other" for to in ("SAME_PROCESS", "SAME_HOST", "OTHER_HOST")}

UCX_PML = {"pml": "ucx", "pml_ucx_tls": "any", "pml_ucx_devices": "any"}
UCX_ENVIRONMENT = {"UCX_TLS": "tcp,self", "UCX_NET_DEVICES": "eth0"}
