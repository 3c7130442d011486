# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=sh
# For scripts on the launcher of test/rig/cluster: rewires the test hosts, and breaks things while
# a job runs. The scripts and the ranks keep in step through the files of support/cues.h.

: "${CLUSTER_AGENT:?these functions are only for use inside test/rig/cluster}"
PATH=$PATH:/usr/sbin:/sbin
cues=/run/cue

give_up() {
    echo "FAILED on the launcher: $*"
    exit 1
}

# Networks

# add_address HOST INTERFACE ADDRESS
add_address() {
    ip -n "$1" address add "$3" dev "$2"
}

# add_dead_end HOST INTERFACE ADDRESS: a live interface that swallows all that is sent to it.
add_dead_end() {
    ip link add "$1-$2" up type veth peer name "$2" netns "$1"
    add_address "$@"
    ip -n "$1" link set "$2" arp off up
}

# clear_addresses INTERFACE, on h1 and h2
clear_addresses() {
    ip -n h1 -4 address flush dev "$1"
    ip -n h2 -4 address flush dev "$1"
}

# limit_rate INTERFACE RATE [BURST LATENCY]
limit_rate() {
    for host in h1 h2; do
        tc -n $host qdisc add dev "$1" root tbf rate "$2" burst "${3-128k}" latency "${4-20ms}"
    done
}

# trickle INTERFACE RATE: for a rate of a few Mbit/s or less. With the default burst,
# the kernel would pass 64 KB at once, and leave the link silent for seconds in between.
trickle() {
    limit_rate "$1" "$2" 4k 200ms
}

set_isolation() {
    for host in h1 h2; do
        ip link set "$host-$1" type bridge_slave isolated "$2"
    done
}

# partition INTERFACE: h1 and h2 lose each other without a sign, and still reach the launcher.
partition() {
    set_isolation "$1" on
}

heal() {
    set_isolation "$1" off
}

# reset_connections HOST ADDRESS
reset_connections() {
    [ "$(ss -N "$1" --kill --no-header --tcp --numeric state established dst "$2")" ] ||
        give_up "$1 had no connection to $2 that could be reset"
}

# drop_packets HOST PERCENT: of those from h1 to h4, which then send each segment by itself.
drop_packets() {
    for host in /run/netns/h?; do
        ip -n "${host##*/}" link set eth0 gso_max_segs 1
    done
    ip netns exec "$1" nft "add table ip loss;" \
        "add chain ip loss in { type filter hook input priority 0; };" \
        "add rule ip loss in ip saddr 10.0.0.1-10.0.0.4 iif eth0 numgen random mod 100 < $2 drop"
}

# drop_datagrams HOST PERCENT
drop_datagrams() {
    ip netns exec "$1" nft "add table ip loss;" \
        "add chain ip loss in { type filter hook input priority 0; };" \
        "add rule ip loss in ip protocol udp numgen random mod 100 < $2 drop"
}

# The job

start_job() {
    "$@" &
    job=$!
}

give_cue() {
    : >"$cues-$1"
}

await_cue() {
    until [ -s "$cues-$1" ]; do
        kill -0 "$job" 2>/dev/null || give_up "the job ended before the cue $1"
        sleep 0.005
    done
}

# Returns once steady_traffic has both begun and ended a round.
await_traffic() {
    for _ in begun ended; do
        rm -f "$cues-round"
        await_cue round
    done
}

end_traffic() {
    await_traffic
    give_cue stop
    wait "$job"
}

# signal_rank SIGNAL RANK
signal_rank() {
    await_cue "rank-$2"
    kill -s "$1" "$(cat "$cues-rank-$2")"
}

# Observations

# read_kernel_counter HOST NAME
read_kernel_counter() {
    ip netns exec "$1" nstat --ignore --noupdate --zeros "$2" |
        awk '!/^#/ { print "test: measured", $1, $2 }'
}

start_clock() {
    clock=$(date +%s%3N)
}

# read_clock NAME
read_clock() {
    echo "test: measured $1 $(($(date +%s%3N) - clock))"
}

# Waits for a job that may fail, and times it from start_clock.
await_end() {
    status=0
    wait "$job" || status=$?
    read_clock milliseconds_to_end
    return $status
}

# list_sockets STATE: prints "STATE: LOCAL REMOTE" for each such socket of a rank.
list_sockets() {
    for host in h1 h2; do
        ss -N $host --no-header --tcp --numeric --processes state "$1" |
            awk -v state="$1" '/"run_scenarios"/ { print state ": " $3, $4 }'
    done
}

list_udp_sockets() {
    for host in h1 h2; do
        ss -N $host --no-header --udp --all --numeric --processes |
            awk '/"run_scenarios"/ { print "udp: " $4 }'
    done
}

# Prints the congestion control of each host, and of each connection between the two.
list_congestion_controls() {
    for host in h1 h2; do
        echo "system: $("$CLUSTER_AGENT" $host cat /proc/sys/net/ipv4/tcp_congestion_control)"
    done
    { ss -N h1 -HOti dst 10.0.0.2 && ss -N h2 -HOti dst 10.0.0.1; } |
        awk '$1 == "ESTAB" { print "connection: " $6 }'
}

# The bytes that crossed each of h1's interfaces, as the kernel counted them.
measure_interfaces() {
    for port in /sys/class/net/h1-*; do
        bytes=$(($(cat "$port/statistics/rx_bytes") + $(cat "$port/statistics/tx_bytes")))
        echo "test: measured bytes_on_${port##*-} $bytes"
    done
}

shm_files() {
    find /dev/shm /run/cluster/h*/shm -name 'btl-fabric-*'
}
