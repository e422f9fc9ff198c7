"""Wakers, run-queue delay and system calls, from the kernel's own tracepoints."""

import json
import shutil
from pathlib import Path

import pytest

from harness import RECORD, compile_source, run

ROUNDS = 20


@pytest.fixture(scope="session")
def wakers_program(tmp_path_factory):
    return compile_source(tmp_path_factory.mktemp("wakers"), "main", "wakers.c")


@pytest.fixture
def trace(with_tracefs, wakers_program, tmp_path):
    shutil.copy(wakers_program, tmp_path)
    return lambda *words, under=(), **options: run([*with_tracefs, *under, RECORD, *words],
                                                   tmp_path, **options)


def chief_waker(profile, thread, function):
    rows = [row for row in profile["wakers"]
            if (row["thread"], row["function"]) == (thread, function)]
    return max(rows, key=lambda row: row["count"])


@pytest.mark.parametrize("way, function, waker", [
    ("pipe", "read", ("process", "feeder", "write")),
    ("tcp", "read", ("process", "feeder", "write")),
    ("join", "pthread_join", ("thread", "napper", None)),
    ("sleep", "usleep", ("interrupt", None, None)),
])
def test_the_waker_is_found(trace, report, way, function, waker):
    trace("--sched=always", "./main", way, ROUNDS)
    profile = report("--sched")
    row = chief_waker(profile, "main", function)
    assert tuple(row["waker"][key] for key in ("kind", "name", "function")) == waker
    assert ROUNDS / 2 <= row["count"] <= ROUNDS
    assert row["blocked_ns"] > 0 and row["queued_ns"] >= row["max_queued_ns"] > 0
    assert row["blocked_ns"] + row["queued_ns"] <= report().call(function)["total_ns"] * 1.01
    assert profile["sched"]["woken_queued_ns"] >= row["queued_ns"]


def test_a_waker_outside_the_recording_is_named(trace, report):
    feed = 'for i in $(seq 10); do read -rt 0.1 <> <(:); echo; done; sleep 0.5'
    trace("--sched=always", "cat", under=["bash", "-c", f'{{ {feed}; }} | "$@"', "-"])
    waker = chief_waker(report("--sched"), "cat", "read")["waker"]
    assert (waker["kind"], waker["name"]) == ("outsider", "bash")


def test_wakers_are_found_in_a_pid_namespace(trace, report):
    trace("--sched=always", "./main", "pipe", ROUNDS,
          under=["unshare", "--pid", "--fork", "--mount-proc"])
    assert chief_waker(report("--sched"), "main", "read")["waker"]["name"] == "feeder"


def test_who_took_the_cpu_is_named(trace, report):
    trace("--sched=always", "./main", "rivals", ROUNDS)
    rivals = {(row["thread"], row["waker"]["name"]) for row in report("--sched")["preemptions"]}
    assert {("main", "rival"), ("rival", "main")} <= rivals


def test_a_storm_pauses_tracing_and_does_not_swell_the_recording(trace, report, tmp_path):
    trace("./main", "storm", 100_000)
    profile = report("--sched")
    assert 0 < profile["sched"]["traced_share"] < 1
    assert any(row["waker"]["kind"] == "untraced" and row["queued_ns"] is None
               for row in profile["wakers"])
    seconds = report()["run"]["wall_ns"] / 1e9
    size = sum(path.stat().st_size for path in (tmp_path / "scaler.data").iterdir())
    assert size < 500_000 * (1 + seconds)


def test_system_calls_go_to_the_component_that_made_them(trace, compile, report):
    compile("libprobe.so", """
        #include <unistd.h>
        int probe(int ask) { return ask && getpgid(0) + access("/no such file", F_OK); }
        void nap(void) { usleep(20000); }""")
    compile("prober", """
        #include <unistd.h>
        int probe(int); void nap(void);
        int main(void) {
            for (int i = -5000; i < 5000; i++) probe(i >= 0); /* brief at first, and so hot */
            nap();
            return !getpid();
        }""", "-lprobe")
    trace("--syscalls", "./prober")
    profile = report("--syscalls")
    rows = profile["syscalls"]

    def total(key, component, *names):
        return sum(row[key] for row in rows
                   if row["component"] == component and row["syscall"] in names)

    assert sum(row["count"] for row in rows if row["syscall"] == "getpgid") == 5000
    assert total("count", "libprobe.so", "getpgid") > 4900
    assert total("errors", "libprobe.so", "getpgid") == 0
    assert total("errors", "libprobe.so", "access", "faccessat") > 4900
    assert total("off_cpu_ns", "libprobe.so", "clock_nanosleep") >= 19e6
    assert total("count", "prober", "exit_group") == 1
    assert {row["component"] for row in profile["syscalls_by_component"]} >= {"libprobe.so"}


def test_perf_decodes_the_tracepoints_without_this_kernel(trace, tmp_path):
    trace("--syscalls", "--sched=always", "./main", "pipe", ROUNDS)
    hidden = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none /sys/kernel && exec "$@"', "-"]
    lines = run([*hidden, "perf", "script", "-i", "scaler.data/perf.data"], tmp_path).stdout
    assert "sched:sched_waking: comm=main" in lines.replace("  ", "")
    assert "prev_comm=feeder" in lines and "raw_syscalls:sys_exit: NR" in lines


@pytest.mark.parametrize("output", ["-o perf.data", "-o - >perf.data"])
def test_wakers_are_found_in_a_file_of_perf(with_tracefs, wakers_program, report, tmp_path, output):
    command = ("perf record --no-bpf-event --switch-events -e sched:sched_switch,"
               f"sched:sched_waking {output} {wakers_program} pipe {ROUNDS}")
    run([*with_tracefs, "sh", "-c", command], tmp_path)
    row = chief_waker(report("--sched", "-i", "perf.data"), "main", None)
    assert (row["waker"]["kind"], row["waker"]["name"]) == ("process", "feeder")


def test_never_opens_none(trace, report):
    trace("--sched=never", "./main", "sleep", 2)
    assert not [event for event in report()["events"] if ":" in event["name"]]


def test_without_privilege_the_views_say_what_they_lack(sampling, public_folder, ordinary_user):
    def as_user(*words):
        return run(words, public_folder, **ordinary_user)

    if not as_user("sh", "-c", "ls /sys/kernel/tracing/events 2>&1 >&- || true").stdout:
        pytest.skip("the kernel lets every user trace")
    assert "tracing" not in as_user("./scaler-record", "sleep", "0.01").stderr
    asked = as_user("./scaler-record", "--syscalls", "--sched=always", "sleep", "0.01").stderr
    assert "no system calls" in asked and "no wakers" in asked and "root" in asked
    sched = json.loads(as_user("./scaler-report", "--sched", "--json").stdout)
    assert sched["wakers"] == [] and sched["sched"]["woken_queued_ns"] is None
    assert sched["sched"]["preempted_ns"] is not None
    assert any("--check" in line for line in sched["warnings"])
    assert "--syscalls" in as_user("./scaler-report", "--syscalls").stdout


@pytest.mark.parametrize("words, cause", [
    (["--sched=sometimes"], "auto, always or never"),
    (["--syscalls", "--no-perf"], "--no-perf"),
])
def test_wrong_flags_are_refused(record, tmp_path, words, cause):
    assert cause in record(*words, "true", status=125).stderr
    assert not Path(tmp_path / "scaler.data").exists()
