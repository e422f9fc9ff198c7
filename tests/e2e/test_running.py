"""Plain -p, on programs that wait in known ways."""

import os
import subprocess

import pytest

from harness import RECORD, REPORT, line_of, run, started, wait_until

pytestmark = pytest.mark.usefixtures("reading_others")


def test_several_processes_and_their_children(sampling, waiter, record, report):
    parent, lone = waiter("parent"), waiter("input")
    record("-p", f"{parent.pid},{lone.pid}", "-p", lone.pid, "--duration", "100ms")
    rows = report("--threads")["processes"]
    assert [row["name"] for row in rows] == ["waiter"] * 3
    assert {parent.pid, lone.pid} < {row["pid"] for row in rows}
    assert parent.pid in [row["parent_pid"] for row in rows]


def test_recording_lasts_until_all_named_have_ended(sampling, tmp_path, waiter, report):
    first, second = waiter("input"), waiter("input")
    with subprocess.Popen([RECORD, "-q", "-p", f"{first.pid} {second.pid}"],
                          cwd=tmp_path) as recorder:
        wait_until(lambda: run([REPORT], tmp_path, status=None).returncode == 0, "it records")
        first.communicate("x")
        so_far_ns = report()["run"]["wall_ns"]
        wait_until(lambda: report()["run"]["wall_ns"] > so_far_ns + 2e8, "it has gone on")
        second.communicate("x")
        assert recorder.wait() == 0


def test_the_recorder_leaves_itself_out(sampling, tmp_path, report):
    run(["sh", "-c", f"{RECORD} --duration 100ms -p $$; true"], tmp_path)
    assert [row["name"] for row in report("--threads")["threads"]] == ["sh"]


def test_another_users_process_is_refused(public_folder, another_user):
    done = run(["./scaler-record", "-p", os.getpid()], public_folder, status=125, **another_user)
    assert "belongs to another user (uid 0)" in done.stderr and "sudo" in done.stderr


def test_a_refusal_of_perf_events_gives_the_step(compile, waiter, tmp_path):
    refuse = compile("refuse", "refuse-perf.c")
    said = run([refuse, 1, RECORD, "-p", waiter("input").pid], tmp_path, status=125).stderr
    assert "-p needs perf events" in said and "timers" not in said
    assert "--cap-add PERFMON" in said or "sysctl kernel.perf_event_paranoid=2" in said


def test_a_wait_that_began_before_goes_to_its_call(sampling, waiter, record, report):
    program = waiter("input")
    wait_until(lambda: is_asleep(program.pid), "it reads")
    record("-p", program.pid, "--duration", "200ms")
    profile = report()
    [wait] = report("--waits")["waits"]
    assert (wait["function"], wait["caller"], wait["waits_for"]) == ("read", "waiter", "pipe")
    assert wait["source"]["line"] == line_of("waiter.c", "listen")
    assert wait["blocked_ns"] == pytest.approx(profile["run"]["wall_ns"], rel=0.01)
    assert [row["name"] for row in profile["components"]] == ["libc.so.6"]
    assert profile["calls"] == []


def is_asleep(pid):
    with open(f"/proc/{pid}/stat") as status:
        return status.read().rpartition(")")[2].split()[0] == "S"


def test_a_growing_recording_has_the_stack_of_a_wait(sampling, waiter, tmp_path):
    def has_it():
        done = run([REPORT, "--export", "folded"], tmp_path, status=None)
        return "main;listen_to_input;read" in done.stdout

    with started([RECORD, "-p", waiter("input").pid], tmp_path):
        wait_until(has_it, "the wait has its stack")


def test_short_waits_get_their_share_beside_long_ones(sampling, waiter, record, report):
    record("-p", waiter("naps").pid, "--duration", "1s")
    waits = [row for row in report("--waits")["waits"] if row["waits_for"] != "preempted"]
    waited = {row["function"]: row["blocked_ns"] for row in waits}
    assert waited["usleep"] > 0.3 * sum(waited.values()) < 1.5 * waited["nanosleep"]


@pytest.mark.parametrize("contained", [False, True])
def test_a_deadlock_is_found(sampling, waiter, record, report, tmp_path, contained):
    within = ["unshare", "--user", "--map-root-user", "--pid", "--fork", "--mount-proc"] * contained
    if contained and run([*within, "true"], tmp_path, status=None).returncode:
        pytest.skip("the kernel refuses namespaces")
    record("-p", waiter("deadlock", within=within).pid, "--duration", "500ms")
    [freeze] = report("--freezes")["freezes"]
    cycle = {row["tid"]: row for row in freeze["threads"] if row["cycle"]}
    assert {(row["function"], row["called_from"]) for row in cycle.values()} == {
        ("pthread_mutex_lock", "backwards"), ("pthread_rwlock_wrlock", "forwards")}
    assert {row["holder_tid"] for row in cycle.values()} == set(cycle)


def test_objects_are_named_as_they_were_loaded(sampling, compile, tmp_path, record, report):
    compile("libnap.so", "#include <unistd.h>\nint nap(void) { return 1 + pause(); }",
            "-Wl,-soname,libnap.so")
    compile("real", "int nap(void); int main() { return nap(); }", "-lnap")
    (tmp_path / "libnap.so").rename(tmp_path / "libnap.so.1.2")
    (tmp_path / "libnap.so").symlink_to("libnap.so.1.2")
    (tmp_path / "main").symlink_to("real")
    with started(["./main"], tmp_path) as program:
        wait_until(lambda: is_asleep(program.pid), "it pauses")
        record("-p", program.pid, "--duration", "100ms")
    [wait] = report("--waits")["waits"]
    assert {"libnap.so", "main"} < {frame["component"] for frame in wait["stack"]}
