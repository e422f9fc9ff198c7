"""-g, -e and --list-events, as the user meets them."""

import os
import re

import pytest

from harness import RECORD, run

LIBRARY = """
#include <time.h>

void spin(void)
{
    while (clock() < CLOCKS_PER_SEC / 2)
        for (volatile int i = 0; i < 1000000; i++)
            ;
}
"""

PROGRAM = """
#include <stdlib.h>
#include <unistd.h>

void spin(void);

static int compare(const void *a, const void *b)
{
    spin();
    return a != b;
}

int main(void)
{
    int items[2] = { 0, 0 };

    qsort(items, 2, sizeof(*items), compare);
    usleep(200000); /* the recorder reads the shim's return addresses from the live process */
    return 0;
}
"""


@pytest.fixture(autouse=True)
def program(sampling, compile):
    compile("libspin.so", LIBRARY)
    compile("main", PROGRAM, "-lspin")


def test_chains_cross_intercepted_calls_and_hide_the_shim(record, tmp_path):
    record("./main")
    text = run("perf script -i scaler.data/perf.data -F ip,sym,dso".split(), tmp_path).stdout
    chains = [chain for chain in text.split("\n\n") if re.search(r"\t.* spin \(", chain)]
    assert len(chains) > 50
    for chain in chains:
        assert re.search(r" spin \(.* compare \(.* main \(", chain, re.S), chain
        assert not re.search(r" spin \(.*scaler-shim", chain, re.S), chain
        assert chain.count("scaler-shim") <= 1, chain  # where the sample itself fell


def test_stacks_can_be_left_out(record, tmp_path):
    record("--no-stacks", "./main")
    events = run("perf evlist -v -i scaler.data/perf.data".split(), tmp_path).stdout
    assert "task-clock" in events and "CALLCHAIN" not in events
    assert "--no-stacks" in record("--no-stacks", "-g", "true", status=125).stderr


def test_stack_contents_stay_out_of_the_recording(record, tmp_path):
    record("./main", env={"SECRET": "correct-horse"})
    assert b"correct-horse" not in (tmp_path / "scaler.data" / "perf.data").read_bytes()


def test_named_events_keep_their_names(record, report):
    record("-e", "{PERF_COUNT_SW_PAGE_FAULTS_MIN,faults},context-switches", "./main")
    profile = report()
    sampled = {row["name"] for row in profile["events"] if row["samples"]}
    assert sampled >= {"task-clock", "PERF_COUNT_SW_PAGE_FAULTS_MIN", "faults"}
    assert profile.warns("context-switches was not recorded")


def test_unknown_event_stops_the_run(record, tmp_path):
    assert "'nonesuch'" in record("-e", "nonesuch", "touch", "ran", status=125).stderr
    assert not (tmp_path / "ran").exists()


def test_events_are_listed(record):
    assert "page-faults" in record("--list-events").stdout


def test_a_program_that_widens_its_affinity_is_still_sampled(report, tmp_path):
    first, *_, last = sorted(os.sched_getaffinity(0)) * 2
    run(["taskset", "-c", first, RECORD, "taskset", "-c", last, "./main"], tmp_path)
    profile = report()
    assert profile.component("libspin.so")["on_cpu_ns"] > 0.3e9
    assert not profile.warns("cpuset")


def test_time_outside_the_chosen_cpus_is_told(report, tmp_path):
    first, *_, last = sorted(os.sched_getaffinity(0)) * 2
    for cpus, left in [("affinity", first != last), (f"{first},{last}-{last}", False),
                       ("all", False)]:
        run(["taskset", "-c", first, RECORD, f"--cpus={cpus}", "taskset", "-c", last, "./main"],
            tmp_path)
        assert bool(report().warns("record with --cpus=all")) == left


@pytest.mark.parametrize("cpus", ["", "0-", "0,x", "8000", "99999999999999999999", "1-0"])
def test_bad_cpus_stop_the_run(record, cpus):
    assert "--cpus takes" in record(f"--cpus={cpus}", "true", status=125).stderr


def test_the_recording_says_which_cpu_counted(record, report):
    record("true")
    facts = {row["key"]: row["value"] for row in report("--info")["facts"]}
    assert re.fullmatch(r"\w+,\d+,\d+,\d+|0x[0-9a-f]{16}", facts["cpuid"])


def test_hardware_counters_can_be_left_out(record, report):
    assert "with --no-counters" in record("-v", "--no-counters", "./main").stderr
    assert {row["name"] for row in report()["events"] if ":" not in row["name"]} == {
        "task-clock", "page-faults"}
    assert "--no-counters" in record("--no-counters", "-e", "cache", "true", status=125).stderr


@pytest.mark.parametrize("variables", [
    {"OMPI_COMM_WORLD_RANK": "0", "OMPI_COMM_WORLD_LOCAL_SIZE": "4"},
    {"SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "9", "SLURM_STEP_TASKS_PER_NODE": "4(x2),1"}])
def test_a_rank_locks_only_its_share_of_memory(variables, tmp_path):
    script = 'ulimit -l 0; exec "$0" -g sh -c \'grep perf_event /proc/$PPID/maps\''
    maps = run(["sh", "-c", script, RECORD], tmp_path, env={**os.environ, **variables}).stdout
    locked = sum(int(end, 16) - int(start, 16)
                 for start, end in re.findall(r"^(\w+)-(\w+)", maps, re.M))
    with open("/proc/sys/kernel/perf_event_mlock_kb") as setting:
        assert 0 < locked <= int(setting.read()) * 1024 * os.cpu_count() / 4


@pytest.mark.parametrize("flags", [[], ["-F", "997"]])
def test_a_long_thread_keeps_fewer_samples_that_weigh_more(flags, compile, record, report,
                                                           tmp_path):
    compile("halves", """
        #include <time.h>
        #define SPIN(until) while (clock() < (until) * CLOCKS_PER_SEC) \\
            for (volatile int i = 0; i < 1000000; i++)
        __attribute__((noinline)) void early(void) { SPIN(4); }
        __attribute__((noinline)) void late(void) { SPIN(5); }
        int main(void) { early(); late(); }""")
    record(*flags, "./halves")
    text = run("perf script -i scaler.data/perf.data -G -F event,period".split(), tmp_path).stdout
    periods = [int(period) for period in re.findall(r"(\d+) +task-clock", text)]
    assert set(periods) == ({1003009} if flags else {1003009, 2006018})
    assert sum(periods) == pytest.approx(5e9, rel=0.08)
    own = {row["function"]: row["self_ns"] for row in report("--functions")["functions"]}
    assert own["late"] / own["early"] == pytest.approx(0.25, rel=0.25)
