# SPDX-License-Identifier: BSD-3-Clause
# Sourced by scripts that run several stages of tests and end with one line of totals.
# shellcheck shell=bash

total_passed=0 total_failed=0 total_skipped=0
stage_reports=() failures=()

format_counts() {
    local line="$1 passed, $2 failed"
    (($3 == 0)) || line+=", $3 skipped"
    echo "$line"
}

# stage NAME COMMAND...
# Runs COMMAND and adds its last line of counts to the totals. A command that prints none is one
# test. A failure does not stop the caller, so that one run shows everything that is wrong.
stage() {
    local name=$1 start=$SECONDS log status passed=0 failed=0 skipped=0
    local pattern='^([0-9]+) passed, ([0-9]+) failed(, ([0-9]+) skipped)?$'
    shift

    echo "=== $name"
    log=$(mktemp) || exit
    "$@" 2>&1 | tee "$log"
    status=${PIPESTATUS[0]}
    if [[ $(grep -aE "$pattern" "$log" | tail -n 1) =~ $pattern ]]; then
        passed=${BASH_REMATCH[1]} failed=${BASH_REMATCH[2]} skipped=${BASH_REMATCH[4]:-0}
    elif ((status == 0)); then
        passed=1
    elif ((status == 77)); then
        skipped=1 status=0
    fi
    mapfile -t -n 10 -O "${#failures[@]}" failures < <(grep -aE '^FAIL:? ' "$log" | sort -u)
    rm -f "$log"

    if [[ ${FABRIC_NO_SKIP-} == 1 ]]; then
        failed=$((failed + skipped)) skipped=0
    fi
    if ((failed == 0 && (status != 0 || passed + skipped == 0))); then
        failed=1
    fi
    total_passed=$((total_passed + passed))
    total_failed=$((total_failed + failed))
    total_skipped=$((total_skipped + skipped))
    stage_reports+=("$(printf '%-28s %5d s  %s' "$name" $((SECONDS - start)) \
        "($(format_counts "$passed" "$failed" "$skipped"))")")
}

# Prints each stage's time, the tests that failed and the totals. Fails if any stage did.
summarize() {
    echo
    printf '%s\n' "${stage_reports[@]}" "${failures[@]}"
    format_counts "$total_passed" "$total_failed" "$total_skipped"
    ((total_failed == 0))
}
