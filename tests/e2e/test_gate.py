"""--diff with failed runs, and --fail-above."""

import json
import re

import pytest

FAST = ["-q", "--no-perf", "--warmup=0"]
# So wide a limit that no noise can reach it.
GENEROUS = "--fail-above=1e6"


def failing_in(run, how="exit 1"):
    return ["sh", "-c", f"echo >> log; test $(wc -l < log) != {run} || {how}"]


@pytest.fixture
def gate(report_text):
    def run(*words, status):
        done = report_text("--diff", "--json", *words, status=status)
        assert bool(done.stderr) == bool(status)
        return json.loads(done.stdout)
    return run


@pytest.mark.parametrize("repeats", [1, 3])
@pytest.mark.parametrize("base, new, name", [("true", "false", "the new side"),
                                             ("false", "true", "the base"),
                                             ("false", "sh -c 'exit 2'", "the base")])
def test_a_failing_side_is_no_comparison(record, gate, repeats, base, new, name):
    record(*FAST, f"--repeat={repeats}", "--baseline", base, "sh", "-c", new, status=1)
    result = gate(GENEROUS, status=1)
    assert (result["gate"], result["verdict"], result["change"]) == ("broken", "unsure", None)
    assert name in result["warnings"][0]
    assert gate(status=0)["gate"] is None


def test_a_crashing_side_is_no_comparison(record, gate):
    record("-q", "--repeat=5", "--baseline=true", "sh", "-c", "kill -TERM $$", status=-15)
    assert "SIGTERM" in gate(GENEROUS, status=1)["warnings"][0]


@pytest.mark.parametrize("run, how, status", [(1, "exit 1", 1), (3, "exit 1", 1),
                                              (1, "kill -TERM $$", -15)])
def test_one_failed_run_is_left_out_with_its_pair(record, gate, run, how, status):
    record(*FAST, "--repeat=6", "--baseline=true", *failing_in(run, how), status=status)
    result = gate(GENEROUS, status=0)
    assert result["gate"] == "passed" and result["paired"]
    assert [(side["runs"], side["failed_runs"]) for side in result["sides"]] == [(5, 0), (5, 1)]
    assert any(f"run {run} of the new side" in line for line in result["warnings"])


def test_runs_recorded_apart_lose_only_the_failed_one(record, gate):
    record(*FAST, "--repeat=3", "true")
    record(*FAST, "--repeat=3", *failing_in(1), status=1)
    assert [side["runs"] for side in gate(status=0)["sides"]] == [3, 2]


def test_a_status_that_both_sides_share_passes_only_if_declared(record, gate):
    record(*FAST, "--repeat=5", "--baseline=grep x /dev/null", "grep", "y", "/dev/null", status=1)
    assert gate(status=0)["change"] is not None
    assert gate(GENEROUS, status=1)["gate"] == "broken"
    assert gate(GENEROUS, "--ok-status=0,1", status=0)["gate"] == "passed"
    assert gate("--ok-status=0", status=0)["change"] is None


@pytest.mark.parametrize("repeats", [1, 3])
def test_what_is_neither_shown_nor_ruled_out_exits_4(record, gate, report_text, repeats):
    record(*FAST, f"--repeat={repeats}", "true")
    sides = ["scaler.data", "scaler.data", "--fail-above=1"]
    result = gate(*sides, status=4)
    assert result["gate"] == "open" and result["runs_needed"] > repeats
    text = " ".join(report_text("--diff", *sides, status=4).stdout.split())
    assert set(re.findall(r"(\d+) runs of each", text)) == {str(result["runs_needed"])}


def perf_stat(path, cycles, instructions):
    path.write_text(f" Performance counter stats for './app':\n\n  {cycles:,}      cycles\n"
                    f"  {instructions:,}      instructions\n\n"
                    f"       {cycles / 2e9:.9f} seconds time elapsed\n")
    return path.name


@pytest.mark.parametrize("flags, status", [(["--fail-above=20"], 3), (["--fail-above=24"], 4),
                                           (["--fail-above=26"], 4), (["--fail-above=30"], 0),
                                           (["--fail-above=5", "--min-effect=50"], 3)])
def test_the_whole_interval_decides(tmp_path, gate, flags, status):
    gate(perf_stat(tmp_path / "a", 2 * 10**9, 10**9), perf_stat(tmp_path / "b", 25 * 10**8, 10**9),
         *flags, status=status)


def test_more_instructions_at_the_same_rate_do_not_pass(tmp_path, gate):
    gate(perf_stat(tmp_path / "a", 10**9, 10**9), perf_stat(tmp_path / "b", 2 * 10**9, 2 * 10**9),
         "--fail-above=5", status=4)


def test_a_baseline_of_another_recording_is_not_the_default(record, report_text):
    record(*FAST, "--repeat=1", "--baseline=true", "true")
    record(*FAST, "--repeat=1", "--baseline=true", "./missing", status=127)
    assert "was not recorded with" in report_text("--diff", GENEROUS, status=1).stderr


@pytest.mark.parametrize("statuses", ["", "x", "1,", "256"])
def test_bad_statuses_are_refused(report_text, statuses):
    assert "--ok-status" in report_text("--diff", f"--ok-status={statuses}", status=2).stderr
