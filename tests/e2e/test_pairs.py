"""scaler-record --repeat auto and --together, with the verdict that --diff then gives."""

import os
import pty
import re
import signal

import pytest

from harness import RECORD, announced_pid, run, started

QUICK = ["--no-perf", "--warmup=0"]
# So wide that a few pairs show any two like runs to be within it.
ANY = "--min-effect=1e6"
FIRST_LOOK = 6


def runs(result):
    return [side["runs"] for side in result["sides"]]


@pytest.fixture
def together(record, sampling):
    return lambda *words, **how: record("--together", "--warmup=0", *words, **how)


def test_pairs_stop_at_the_verdict_that_the_report_gives(record, report):
    done = record(*QUICK, ANY, "--baseline=true", "true")
    result = report("--diff")
    assert result["verdict"] == "same" and result["min_effect"] == 1e4
    assert result["at_every_look"] and not result.warns("flags")
    count = runs(result)[0]
    assert FIRST_LOOK <= count < 100 and runs(result) == [count, count]
    change, low, high = (100 * result[key] for key in ("change", "change_low", "change_high"))
    assert f"same: {change:+.1f}% ({low:+.1f} to {high:+.1f}%) after {count} pairs" in done.stderr


def test_a_slowdown_is_shown_to_pass_the_limit(record, report_text):
    record(*QUICK, "--min-effect=20", "--baseline=true", "sleep", "0.1")
    report_text("--diff", "--fail-above=20", status=3)


def test_the_markdown_has_verdict_interval_cause_line_and_path(compile, record, report_text):
    compile("main", "int usleep(int);\n"
            "void __attribute__((noinline)) rest(int n) { usleep(n); usleep(1); }\n"
            "int main(int argc, char **argv) { rest(argc > 1 ? 150000 : 1); return 0; }", "-g")
    record("--repeat=5", "--warmup=0", "--baseline=./main", "./main", "slow")
    text = report_text("--diff", "--export=markdown").stdout
    assert re.match(r"### \d+% slower \([\d.]+ to \d+%\): .*usleep, at rest \(.*:2\)", text)
    assert re.search(r"\nPath: rest \(.*:2\) \S+ main", text) and "Failed" not in text


def test_the_order_is_random(record, tmp_path):
    orders = set()
    for _ in range(6):
        record(*QUICK, ANY, "--baseline=sh -c 'printf A >> log'", "sh", "-c", "printf B >> log")
        pairs = re.findall("..", (tmp_path / "log").read_text())
        (tmp_path / "log").unlink()
        assert all({first, second} == {"AB", "BA"} for first, second in zip(*[iter(pairs)] * 2))
        orders.add(tuple(pairs[:FIRST_LOOK]))
        if len(orders) > 1:
            break
    assert len(orders) > 1


def test_time_runs_out_and_together_is_suggested(record, report, report_text):
    done = record(*QUICK, "--max-time=10ms", "--baseline=sleep 0.1", "sleep", "0.3")
    assert runs(report("--diff")) == [1, 1] and "stopped after" not in done.stderr
    assert "unsure" in done.stderr and "--together" in done.stderr
    assert "--together" in report_text("--diff").stdout


def test_a_failing_side_is_not_run_until_time_is_up(record):
    done = record(*QUICK, "--baseline=true", "false", status=1)
    assert f"stopped after run {FIRST_LOOK}: the runs cannot be compared" in done.stderr


def test_progress_shows_the_interval(record):
    screen, terminal = pty.openpty()
    record(*QUICK, "--min-effect=0", "--max-time=60s", "--baseline=true", "sh", "-c",
           f"echo >> log; test $(wc -l < log) -le {FIRST_LOOK} || kill -TERM $$",
           stderr=terminal, env={**os.environ, "TERM": "xterm"}, status=None)
    shown = os.read(screen, 8192).decode()
    os.close(screen)
    os.close(terminal)
    assert re.search(r"pair 6, up to \d+ s left", shown)
    assert re.search(r": [-+][\d.]+% \([-+][\d.]+ to [-+][\d.]+%\)", shown)


@pytest.mark.parametrize("flags", [
    "--repeat=auto", "--together", "--min-effect=5", "--max-time=1s",
    "--min-effect=x --baseline=true", "--max-time=0 --baseline=true",
    "--together --no-perf --baseline=true", "--together --part=a --baseline=true"])
def test_mistakes_are_refused_by_name(record, flags):
    assert re.split("[= ]", flags)[0] in record(*flags.split(), "true", status=125).stderr


def test_both_sides_run_at_once(together, report, tmp_path):
    os.mkfifo(tmp_path / "meeting")
    done = together("--repeat=2", "--baseline=sh -c 'echo met > meeting'", "cat", "meeting")
    assert done.stdout == "met\n" * 2
    result = report("--diff")
    assert runs(result) == [2, 2] and result["together"] and result["paired"]


def test_single_threads_share_one_cpu_after_the_first_pair(together):
    words = ["grep", "Cpus_allowed_list", "/proc/self/status"]
    lists = together("--repeat=2", "--baseline", " ".join(words), *words).stdout.split()[1::2]
    assert lists[:2] == run(words, ".").stdout.split()[1:] * 2
    assert lists[2] == lists[3] and lists[2].isdigit()


@pytest.mark.parametrize("mode, threads, cause", [("sleep", 1, "sleep"), ("lock", 2, "lock-wait"),
                                                  ("serial", 2, "serial-phase"),
                                                  ("serial", 8, None),
                                                  ("crowd", 1, "cpu-contention"),
                                                  ("pin", 2, "cpu-contention")])
def test_what_costs_no_cpu_time_still_counts(compile, together, report, mode, threads, cause):
    if threads > 1 and len(os.sched_getaffinity(0)) < 2:
        pytest.skip("one CPU has no parallelism to lose")
    compile("main", "planted.c")
    together("--repeat=10", f"--baseline=./main base {threads}", "./main", mode, str(threads))
    result = report("--diff")
    assert result["verdict"] == "slower" and result["one_cpu"] == (mode == "sleep")
    assert not cause or result["findings"][0]["cause"] == cause


def test_time_on_the_run_queue_after_a_wake_up_is_left_out(compile, together, report):
    """Under SCHED_BATCH, a nap ends only when the other side's turn does."""
    compile("nap", "int usleep(int); int main() { usleep(30000);"
            "for (int i = 0; i < 60; i++) usleep(100); usleep(30000); }")
    pinned = f"taskset -c {min(os.sched_getaffinity(0))}"
    spinner = "sh -c 'until test -e over; do :; done'"
    together("--repeat=1", f"--baseline={pinned} {spinner}", *pinned.split(), "sh", "-c",
             "chrt --batch 0 ./nap; : > over")
    blocked_ns = next(thread["blocked_ns"] for thread in report("--threads")["threads"]
                      if thread["name"] == "nap")
    whole = report()["run"]
    waited_ns = report("--diff")["sides"][1]["wall_ns"] - whole["user_ns"] - whole["system_ns"]
    assert 60e6 < waited_ns < 80e6 + (blocked_ns - 66e6) / 2


def test_each_side_reads_the_whole_input_file(together, tmp_path):
    (tmp_path / "input").write_text("line\n")
    with open(tmp_path / "input") as source:
        assert together("--repeat=2", "--baseline=cat", "cat", stdin=source).stdout == "line\n" * 4


def test_a_pipe_is_refused_only_if_it_is_read(together):
    together("--repeat=2", "--baseline=true", "true", input="line\n")
    done = together("--baseline=cat", "true", input="line\n", status=125)
    assert "from a file" in done.stderr


@pytest.mark.parametrize("base, new, status", [("false", "true", 1), ("true", "false", 1),
                                               ("./missing", "true", 127),
                                               ("true", "./missing", 127)])
def test_either_side_can_fail_the_recorder(together, base, new, status):
    together("--repeat=2", f"--baseline={base}", new, status=status)


@pytest.mark.parametrize("new", ["true", "sleep 60"])
def test_ending_the_recorder_ends_the_baseline(together, tmp_path, new):
    base = "--baseline=sh -c 'echo pid $$; exec sleep 60'"
    with started([RECORD, "-q", "--together", "--warmup=0", base, *new.split()], tmp_path) as child:
        pid = announced_pid(child)
        child.terminate()
        child.communicate(timeout=30)
    assert child.returncode == -signal.SIGTERM
    assert not os.path.exists(f"/proc/{pid}")
