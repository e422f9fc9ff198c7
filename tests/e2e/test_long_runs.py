"""Pauses, --duty, --duration, --max-size and -p."""

import contextlib
import os
import shutil
import signal
import subprocess
import time

import pytest

from harness import (RECORD, REPORT, announced_pid, compile_source, read_profile, run, started,
                     wait_until)

HOT = 200_000  # enough steps for a hot stub, and then for an idle one
STATUS = 7


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rounds")
    compile_source(folder, "libstep.so", "../hazards/common/step.c")
    compile_source(folder, "main", "rounds.c", "-lstep")
    compile_source(folder, "now", "rounds.c", "-lstep", "-fno-plt", "-Wl,-z,now")
    return folder


@pytest.fixture(autouse=True)
def rounds(built, tmp_path):
    shutil.copytree(built, tmp_path, dirs_exist_ok=True)


class Program:
    def __init__(self, child):
        self.child, self.pid, self.total = child, announced_pid(child), 0

    def step(self, count):
        self.child.stdin.write(f"{count}\n")
        self.child.stdin.flush()
        self.total += count
        assert int(self.child.stdout.readline()) == self.total

    def end(self):
        self.child.stdin.close()
        assert self.child.wait() == STATUS


@pytest.fixture
def start(tmp_path):
    with contextlib.ExitStack() as stack:
        yield lambda *command: Program(
            stack.enter_context(started(command, tmp_path, stdin=subprocess.PIPE)))


@pytest.fixture
def order(tmp_path):
    return lambda flag: run([RECORD, flag], tmp_path)


@pytest.mark.parametrize("command", [["./main"], ["./now"], ["./main", "threads"],
                                     ["--exact", "./main"], ["--no-perf", "./main"]])
def test_only_what_is_resumed_is_counted(start, order, report, command):
    program = start(RECORD, "--paused", *command)
    for _ in range(2):
        program.step(HOT)
        order("--resume")
        program.step(HOT + 1)
        order("--pause")
    program.step(HOT)
    program.end()
    profile = report()
    assert profile.count("step_once") == 2 * (HOT + 1)
    assert 0 < profile["run"]["coverage"] < 1 and profile.warns("not totals")


def test_any_recording_can_be_paused(start, order, report):
    program = start(RECORD, "./main")
    program.step(HOT)
    order("--pause")
    program.step(HOT)
    order("--resume")
    program.step(5)
    program.end()
    assert report().count("step_once") == HOT + 5


def test_a_wait_that_began_in_a_pause_is_known(sampling, start, order, report):
    program = start(RECORD, "--paused", "./main")
    program.step(1)
    time.sleep(0.5)
    order("--resume")
    time.sleep(0.5)
    program.end()
    profile = report()
    recorded_ns = profile["run"]["wall_ns"] * profile["run"]["coverage"]
    assert profile.call("sleep")["total_ns"] == pytest.approx(recorded_ns, rel=0.2)
    assert profile.component("libc.so.6")["off_cpu_ns"] == pytest.approx(2 * recorded_ns, rel=0.2)
    assert report("--scaling")["serial_ns"] < recorded_ns / 2


def test_a_request_counts_only_if_it_was_recorded_whole(start, order, report):
    program = start(RECORD, "--request", "*scanf,printf", "./main")
    program.step(1)
    order("--pause")
    program.step(1)
    order("--resume")
    for _ in range(4):  # the first began in the pause
        program.step(1)
    program.end()
    assert report("--tail")["requests"] == 4


def test_duty(tmp_path, start, report):
    program = start(RECORD, "--duty", "200ms/600ms", "./main")
    for _ in range(90):
        program.step(1000)
        time.sleep(0.02)
    program.end()
    profile = report()
    assert profile["run"]["coverage"] == pytest.approx(1 / 3, abs=0.15)
    assert profile.count("step_once") == pytest.approx(program.total / 3, rel=0.5)
    assert profile.call("sleep")["total_ns"] < 0.6 * profile["run"]["wall_ns"]
    for view in ("--calls", "--threads", "--waits", "--overview", "--freezes"):
        assert report(view).warns("not totals")
    assert report("--diff", "scaler.data", "scaler.data").warns("scaled to the whole run")
    assert "--from" in run([REPORT, "--phases"], tmp_path, status=2).stderr


def test_duration_leaves_the_program_running(start, report, report_text):
    program = start(RECORD, "--duration", "1s", "./main", "threads")
    program.step(HOT)
    assert program.child.wait() == 0
    for _ in range(3):
        program.step(HOT)
    profile = report()
    assert profile["run"]["complete"] and profile["run"]["user_ns"] is None
    assert profile.count("step_once") == HOT
    assert "left running" in " ".join(report_text().stdout.split())


def test_stop_keeps_the_status_of_the_program(start, order, report):
    program = start(RECORD, "./main")
    program.step(HOT)
    order("--stop")
    assert report()["run"]["complete"]
    program.step(HOT)
    program.end()
    assert report().count("step_once") == HOT


def shared_kb(pid):
    with open(f"/proc/{pid}/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("RssShmem"))


def test_the_shim_stands_aside_when_the_recorder_is_killed(start):
    program = start(RECORD, "./main", "threads")
    program.step(HOT)
    program.child.kill()
    program.child.wait()
    program.step(HOT)
    before = shared_kb(program.pid)
    for _ in range(300):
        program.step(10)
    assert shared_kb(program.pid) < before + 100


def test_orders_need_a_live_recorder(tmp_path, record):
    assert "scaler.data" in run([RECORD, "--pause"], tmp_path, status=125).stderr
    record("true")
    assert "nothing is being recorded" in run([RECORD, "--pause"], tmp_path, status=125).stderr
    assert not list((tmp_path / "scaler.data").glob("order*"))


def test_only_the_owner_gives_orders(start, public_folder, another_user, report):
    data = public_folder / "data"
    program = start(RECORD, "-o", data, "./main")
    done = run(["./scaler-record", "--pause", "-o", data], public_folder, status=125,
               **another_user)
    assert "Permission denied" in done.stderr
    program.end()
    assert report("-i", data)["run"]["coverage"] == 1


def size_of(folder):
    size = 0
    for path in folder.iterdir():
        with contextlib.suppress(FileNotFoundError):
            size += path.stat().st_size
    return size


@pytest.mark.parametrize("command", [["./main"], ["./main", "threads"], ["--no-perf", "./main"]])
def test_max_size_keeps_true_totals(sampling, tmp_path, start, report, command):
    data = tmp_path / "scaler.data"
    program = start(RECORD, "--max-size", "1M", "--request", "*scanf,printf", *command)
    sizes, requests, folds = [0], 0, 0
    while folds < 2:
        for _ in range(50):
            program.step(100)
        requests += 50
        sizes.append((data / "calls").stat().st_size)
        folds += sizes[-1] < sizes[-2]
        assert size_of(data) <= 1 << 20
    assert report()["run"]["folded_ns"] > 0, "it opens while it is being written"
    program.end()
    profile = report()
    assert profile.count("step_once") == program.total and profile["run"]["complete"]
    assert profile.warns("folded into totals")
    assert report("--tail")["requests"] == requests
    for view in ("--calls", "--functions", "--threads", "--vs-perf", "--waits", "--scaling",
                 "--what-if", "--overview", "--freezes", "--stacks", "--phases",
                 "--export=folded"):
        run([REPORT, view], tmp_path)


def test_folded_samples_keep_their_functions(sampling, tmp_path, start, report):
    program = start(RECORD, "--max-size", "1M", "-F", "10000", "./main")
    inode = (tmp_path / "scaler.data/calls").stat().st_ino
    while (tmp_path / "scaler.data/calls").stat().st_ino == inode:
        program.step(10 * HOT)
    program.step(100 * HOT)
    program.end()
    taken = int(program.child.stderr.read().split(" samples)")[0].split("(")[-1])
    profile = report()
    assert profile["events"][0]["samples"] == pytest.approx(taken, abs=2)
    assert "[unknown]" not in [row["name"] for row in profile["components"]]
    named = {row["function"]: row["samples"] for row in report("--functions")["functions"]}
    assert named.get("[unknown]", 0) < taken / 20


def test_a_running_process_is_sampled(sampling, tmp_path, start, report):
    program = start("./main")
    program.step(1)
    with started([RECORD, "-p", program.pid], tmp_path) as recorder:
        wait_until(lambda: run([REPORT], tmp_path, status=None).returncode == 0, "it records")
        program.step(1000 * HOT)
        recorder.send_signal(signal.SIGINT)
        assert recorder.wait() == 0
    program.step(1)
    profile = report()
    assert profile.warns("no shim") and profile["calls"] == [] and profile["run"]["complete"]
    assert profile.component("libstep.so")["on_cpu_ns"] > 0
    assert profile.component("libstep.so")["calls_in"] is None
    [_, dozing] = sorted(report("--threads")["threads"], key=lambda row: row["tid"] != program.pid)
    assert dozing["blocked_ns"] == pytest.approx(profile["run"]["wall_ns"], rel=0.05)


def test_recording_ends_with_the_running_process(sampling, tmp_path, start):
    program = start("./main")
    with started([RECORD, "-p", program.pid], tmp_path) as recorder:
        wait_until(lambda: run([REPORT], tmp_path, status=None).returncode == 0, "it records")
        program.end()
        assert recorder.wait() == 0
    assert read_profile(tmp_path)["run"]["complete"]


@pytest.mark.parametrize("words, complaint", [
    (["--duty", "3s", "true"], "3s/10s"), (["--duty", "10s/3s", "true"], "3s/10s"),
    (["--duration", "soon", "true"], "soon"), (["--duration", "0", "true"], "10ms"),
    (["--max-size", "10K", "true"], "1M"), (["--max-size", "5X", "true"], "5X"),
    (["--max-size", "nan", "true"], "nan"), (["--pause", "true"], "--paused"),
    (["--pause", "--resume"], "only -o"), (["--paused", "--repeat", "2", "true"], "--repeat"),
    (["-p", os.getpid(), "true"], "no command"), (["-p", os.getpid(), "--exact"], "--exact"),
    (["-p", 2**31 - 1], "no process")], ids=lambda value: value if isinstance(value, str) else "")
def test_bad_options_are_refused(tmp_path, words, complaint):
    assert complaint in run([RECORD, *words], tmp_path, status=125).stderr
    assert not (tmp_path / "scaler.data").exists()
