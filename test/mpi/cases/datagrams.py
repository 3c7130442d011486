# SPDX-License-Identifier: BSD-3-Clause
"""Small packets as UDP datagrams, on networks that carry, lose and refuse them."""

from runner.hosts import expect_no_warning, scripted, total
from runner.outcomes import expect
from runner.registry import case

from cases.faults import TWO_EACH, TWO_HOSTS, WHEN_READY, ride_out
from cases.shaped import shaped

# The scenario's dialogue between the hosts has 3,000 messages.
MANY = 300


def talk(job, *script):
    output = scripted(job, *script, management=True).run_scenarios("dialogue")
    expect_no_warning(output)
    return output


def sent(output):
    return total(output, "datagrams_sent")


@case(seconds=40, quick=TWO_HOSTS, address=TWO_HOSTS)
def lost_segments_without_datagrams(job):
    """TCP starts a fast recovery only if a later segment shows the loss, and else runs a timer."""
    output = talk(
        job.but({"btl_fabric_datagrams": "0"}),
        'drop_packets h2 4; "$@" || exit',
        "read_kernel_counter h1 TcpRetransSegs; read_kernel_counter h1 TcpExtTCPSackRecovery",
    )
    resent, fast = map(output.measured, ("TcpRetransSegs", "TcpExtTCPSackRecovery"))
    expect(resent >= 20 and fast > resent / 2, f"{fast} of {resent} recoveries were fast")


@case(quick=TWO_HOSTS, address=TWO_HOSTS)
def datagrams(job):
    """Each rank has one UDP socket, with the address and the port of its listener."""
    job = job.but({"btl_fabric_port_range": "7300-7301"})
    script = 'list_udp_sockets; give_cue go; wait "$job"'
    output = scripted(job, WHEN_READY, script, management=True).run_scenarios("dialogue", "paused")
    expect(sent(output) > MANY, f"only {sent(output)} datagrams were sent")
    found = output.lines(r"udp: (\S+)")
    expect(found == ["10.0.0.1:7300", "10.0.0.2:7300"], f"the ranks have the UDP sockets {found}")


@case(full=TWO_HOSTS)
def datagrams_where_the_port_is_taken(job):
    holder = "import socket, time; s = socket.socket(type=2); s.bind(('', 7300)); time.sleep(80)"
    script = f"""
        ip netns exec h1 python3 -c "{holder}" &
        holder=$!
        until [ "$(ss -N h1 -Hlun sport 7300)" ]; do sleep 0.01; done
    """
    rest = 'list_udp_sockets; give_cue go; wait "$job"; kill $holder'
    job = scripted(job.but({"btl_fabric_port_range": "7300-7301"}), script, WHEN_READY, rest)
    output = job.run_scenarios("dialogue", "paused")
    expect(sent(output) > MANY, f"only {sent(output)} datagrams were sent")
    found = output.lines(r"udp: (\S+)")
    expect(found == ["10.0.0.1:7301", "10.0.0.2:7300"], f"the ranks have the UDP sockets {found}")


@case(full=TWO_HOSTS)
def datagrams_off(job):
    job = job.but({"btl_fabric_datagrams": "0"})
    script = 'list_udp_sockets; give_cue go; wait "$job"'
    output = scripted(job, WHEN_READY, script).run_scenarios("dialogue", "paused")
    expect(sent(output) == 0 and not output.lines("udp: "), "datagrams are in use")


@case(full=TWO_HOSTS)
def datagrams_while_sleeping(job):
    for setting in {"btl_fabric_wait": "adaptive"}, {"btl_fabric_progress_thread": "1"}:
        expect(sent(talk(job.but(setting), '"$@"')) > MANY, f"few datagrams with {setting}")


@case(quick=TWO_HOSTS)
def datagrams_meet_a_firewall(job):
    output = talk(job, shaped(job, "--firewall udp"), '"$@"')
    expect(sent(output) == 0, f"{sent(output)} datagrams were risked")


@case(full=TWO_HOSTS)
def datagrams_keep_to_the_mtu(job):
    script = """
        for host in h1 h2; do ip -n $host link set eth0 mtu 1280; done
        "$@" || exit
        for host in h1 h2; do ip netns exec $host nstat -asz IpFragCreates; done
    """
    output = talk(job, script)
    expect(sent(output) > MANY, f"only {sent(output)} datagrams were sent")
    fragments = output.lines(r"IpFragCreates +(\d+)")
    expect(fragments == ["0", "0"], f"the hosts made {fragments} IP fragments")


@case(seconds=120, quick=TWO_HOSTS, full=TWO_EACH, address=TWO_HOSTS)
def datagrams_through_losses_and_resets(job):
    """Checked traffic of every kind, while a twentieth of all datagrams is lost."""
    script = """
        for host in h1 h2; do drop_datagrams $host 5; done
        for i in 1 2 3 4; do
            for _ in $(seq 12); do await_traffic; done
            reset_connections h$((1 + i % 2)) 10.0.0.$((2 - i % 2))
        done
    """
    output = ride_out(job, script, "mostly_small_traffic")
    expect(total(output, "datagrams_resent") > 0, "no datagram was sent again")
    expect(total(output, "links_lost") >= 4, "the links were not reset")
