#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# Generates configure and Makefile.in in a checkout. A release archive already has them.
set -eu

for need in autoreconf:autoconf automake:automake libtoolize:libtool; do
    if ! command -v "${need%:*}" >/dev/null; then
        echo "autogen.sh: ${need%:*} is missing; install ${need#*:}" >&2
        exit 1
    fi
done

cd "$(dirname "$0")"
mkdir -p build-aux/m4
autoreconf --install
