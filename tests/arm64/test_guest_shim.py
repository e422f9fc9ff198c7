"""What the port must get right that a hazard's folder cannot say."""

import re

import pytest

import known_counts
from arm64.guest import NEWEST_CPU

COMPARE = """
#include <stdlib.h>
#include <unistd.h>

void heavy(long turns);

static int compare(const void *a, const void *b)
{
    heavy(50000000);
    return a != b;
}

int main(void)
{
    int items[2] = { 0, 0 };

    qsort(items, 2, sizeof(*items), compare);
    usleep(200000);
    return 0;
}
"""


@pytest.mark.parametrize("flags", ["", "--no-perf"])
def test_chains_cross_signed_frames_and_return_stubs(compile, guest, flags):
    known_counts.build(compile)
    compile("main", COMPARE, "-lheavy")
    output = guest(f"scaler-record {flags} ./main; scaler-report --export folded:wall >out/stacks",
                   cpu=NEWEST_CPU)
    rows = sorted((int(line.split()[-1]), line) for line in output.text("stacks").splitlines()
                  if "[preempted]" not in line)
    longest = "\n".join(line for _, line in rows[-2:])
    assert re.search(r"^_start;.*;main;.*qsort.*;compare;heavy", longest, re.M), longest
    assert re.search(r"^_start;.*;main;usleep;", longest, re.M), longest


def test_timers_go_unnoticed(compile, guest):
    compile("main", "unnoticed.c", "-pthread")
    cases = ["signals", "small-stack", "signal-stack", "cancel", "guard"]
    output = guest("\n".join(f"scaler-record -q --no-perf ./main {case}" for case in cases))
    assert output.stdout.split() == ["unchanged"] * len(cases)


def test_plt_that_authenticates(compile, guest):
    """glibc signs no GOT word, so such a PLT runs only on a CPU that ignores signatures."""
    known_counts.build(compile)
    compile("main", "known-counts/main.c", "-lheavy", "-llight", "-Wl,-z,pac-plt,-z,force-bti")
    profile = guest("scaler-record ./main 1; scaler-report --json >out/report").profile("report")
    assert profile.count("heavy") == 5
    assert "[unknown]" not in {row["callee"] for row in profile["calls"]}
