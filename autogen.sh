#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# Generates configure and Makefile.in in a checkout. A release archive already has them.
set -eu
cd "$(dirname "$0")"

for need in autoreconf:autoconf automake:automake libtoolize:libtool; do
    if ! command -v "${need%:*}" >/dev/null; then
        echo "autogen.sh: ${need%:*} is missing; install it:" \
            "$(config/install-command autoconf automake libtool)" >&2
        exit 1
    fi
done

mkdir -p build-aux/m4
# Each helper that is copied in gets a line, which would bury a warning.
output=$(autoreconf --install 2>&1) || {
    echo "$output" >&2
    exit 1
}
echo "$output" | grep -vE "^$|^libtoolize: (putting|copying)|: installing '" >&2 || :
echo "Made configure. Next: ./configure && make"
