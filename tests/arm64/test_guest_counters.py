"""The emulated PMU counts instructions exactly, and 2^shift cycles for each."""

import re

import pytest
from pytest import approx

import known_counts
from arm64.guest import NEWEST_CPU

CHATTY_INSTRUCTIONS = 400e6
CHATTY = """
#include <pthread.h>
#include <sched.h>

void heavy(long turns);

static void *work(void *unused)
{
    for (int i = 0; i < 500; i++) {
        heavy(200000);
        sched_yield();
    }
    return unused;
}

int main(void)
{
    pthread_t other;

    pthread_create(&other, 0, work, 0);
    work(0);
    return pthread_join(other, 0);
}
"""


@pytest.mark.parametrize("shift", [1, 3])
def test_shares_and_ipc_are_the_known_ones(compile, guest, shift):
    millions = 2400 >> shift
    known_counts.build(compile)
    profile = guest(f"scaler-record ./main {millions}; scaler-report --json >out/report",
                    shift=shift).profile("report")
    known_counts.check_instructions(profile, millions)
    for name in known_counts.SHARES:
        assert profile.component(f"lib{name}.so")["ipc"] == approx(2 ** -shift, rel=0.05)


def test_samples_that_skid_into_the_kernel_return_to_their_code(compile, guest):
    """Here an interrupt may wait for the next system call, so some of them land in libc."""
    known_counts.build(compile)
    compile("main", CHATTY, "-lheavy")
    output = guest("scaler-record -e topdown ./main; scaler-report --json >out/report;"
                   "scaler-report --counters", cpu=NEWEST_CPU)
    rows = {row["name"]: row["instructions"] or 0 for row in output.profile("report")["components"]}
    assert rows["libheavy.so"] + rows["libc.so.6"] == approx(CHATTY_INSTRUCTIONS, rel=0.05), rows
    assert "-e topdown" not in output.stdout, "its events open on this CPU, and never occur"


def test_counters_that_work_are_found_to_hold(guest):
    text = guest("scaler-record --check-counters").stdout
    assert re.search(r"instructions / turn .* 10.0\d\d  holds", text), text
    assert "figures hold on 0x00000000411fd070" in text and "with the default counters" in text


def test_counters_that_open_and_never_count_are_found_out(guest):
    text = guest("scaler-record --check-counters || echo status $?", cpu=NEWEST_CPU).stdout
    assert re.search(r"Do not trust .*: stalled-cycles-frontend,stalled-cycles-backend\nstatus 1",
                     text), text


def test_events_keep_to_the_cpuset_and_leaving_it_is_told(compile, guest):
    known_counts.build(compile)
    output = guest("""
        mount -t cgroup2 none /sys/fs/cgroup; groups=/sys/fs/cgroup
        echo +cpuset >$groups/cgroup.subtree_control; mkdir $groups/0 $groups/1
        echo 0 >$groups/0/cpuset.cpus; echo 1 >$groups/1/cpuset.cpus
        echo 0 >$groups/1/cgroup.procs
        scaler-record --sched=never sh -c 'grep -c perf_event /proc/$PPID/maps' >out/rings
        scaler-record ./main 200; scaler-report --json >out/inside
        scaler-record sh -c "echo 0 >$groups/0/cgroup.procs; ./main 200"
        scaler-report --json >out/outside""", smp=2)
    inside = output.profile("inside")
    assert output.text("rings") == "1\n"
    assert inside["run"]["ipc"] and not inside.warns("cpuset")
    assert any(row["name"] == "sched:sched_waking" for row in inside["events"])
    assert output.profile("outside").warns("--cpus=all")
