"""Plain -p, on programs that wait in known ways."""

import os
import subprocess

from harness import RECORD, REPORT, run, wait_until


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
