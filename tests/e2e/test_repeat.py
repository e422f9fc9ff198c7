"""scaler-record --repeat, --warmup and --baseline."""

import os
import pty
import signal

import pytest

from harness import RECORD, announced_pid, run, started

LOG = ["sh", "-c", "echo run >> log"]


def lines(path):
    return path.read_text().split()


def test_runs_are_kept_after_one_warm_up(record, report_text, tmp_path):
    record("--repeat", "3", *LOG)
    assert len(lines(tmp_path / "log")) == 4
    assert "Mean of 3 runs" in report_text().stdout


@pytest.mark.parametrize("flags, runs", [([], 1), (["--repeat=1"], 1), (["--warmup=2"], 3),
                                         (["--repeat=2", "--warmup=0"], 2)])
def test_warm_up_runs_are_as_asked(record, tmp_path, flags, runs):
    record(*flags, *LOG)
    assert len(lines(tmp_path / "log")) == runs


def test_counts_are_those_of_one_run(compile, record, report):
    compile("libnext.so", "int next(int n) { return n + 1; }")
    compile("main", "int next(int); int main() { return next(next(-2)); }", "-lnext")
    record("--repeat=3", "./main")
    assert report().count("next") == 2


def test_a_baseline_is_interleaved(record, report_text, tmp_path):
    done = record("--repeat=4", "--warmup=0", "--baseline", "sh -c 'echo A >> log'",
                  "sh", "-c", "echo B >> log")
    assert "".join(lines(tmp_path / "log")) == "ABBAABBA"
    assert "--diff scaler.data.base scaler.data" in done.stderr
    assert "echo A" in report_text("-i", "scaler.data.base").stdout
    assert "echo B" in report_text().stdout


def test_each_run_reads_the_whole_input_file(record, tmp_path):
    (tmp_path / "input").write_text("line\n")
    with open(tmp_path / "input") as source:
        assert record("--repeat=2", "cat", stdin=source).stdout == "line\n" * 3


def shell(script, folder):
    return run(["bash", "-c", script.replace("RECORD", f"{RECORD} -q")], folder).stdout


@pytest.mark.parametrize("source", ["true", "echo line", "seq 300000", "echo a; sleep 0.3; echo b"])
def test_each_run_reads_the_whole_pipe(tmp_path, source):
    alone = shell(f"({source}) | cksum", tmp_path)
    assert shell(f"({source}) | RECORD --repeat=2 cksum", tmp_path) == alone * 3


def test_a_run_reads_on_where_the_baseline_stopped(tmp_path):
    said = shell("seq 1e9 | RECORD --warmup=0 --repeat=2 --baseline='sed 3q' sed -n '200000{p;q}'",
                 tmp_path)
    assert said.split() == ["1", "2", "3", "200000", "200000", "1", "2", "3"]


@pytest.mark.parametrize("script, said", [("true", "abc"), ("read x; echo $x", "aaabc")])
def test_what_no_run_reads_stays_in_the_pipe(tmp_path, script, said):
    output = shell(f"printf '%s\\n' a b c | (RECORD --repeat=2 sh -c '{script}'; cat)", tmp_path)
    assert output.split() == list(said)


def test_a_pipe_that_stays_open_holds_no_run_up(record, report_text):
    source, sink = os.pipe()
    with open(source) as silent, open(sink, "w"):
        record("--repeat=2", "true", stdin=silent)
    assert "Mean of 2 runs" in report_text().stdout


def test_input_that_cannot_be_kept_is_an_error(tmp_path):
    said = shell("ulimit -f 500; seq 300000 | RECORD --repeat=2 cksum 2>&1; echo $?", tmp_path)
    assert "cannot keep standard input" in said and said.endswith("125\n")


def test_a_steady_failure_is_repeated(record, report_text):
    record("--repeat=2", "false", status=1)
    assert "Mean of 2 runs" in report_text().stdout


def test_runs_go_on_after_one_that_fails(record, report, tmp_path):
    done = record("--repeat=5", "--warmup=0", "sh", "-c",
                  "echo run >> log; test $(wc -l < log) != 2 || exit 7", status=7)
    assert len(lines(tmp_path / "log")) == 5
    assert "run 2 ended with exit status 7" in done.stderr
    assert report().warns("run 2 ended with exit status 7")


@pytest.mark.parametrize("repeats", [1, 2, 3])
@pytest.mark.parametrize("base, new", [("true", "false"), ("false", "true")])
def test_a_failing_side_fails_the_recorder(record, repeats, base, new):
    record(f"--repeat={repeats}", f"--baseline={base}", new, status=1)


@pytest.mark.parametrize("status", [-signal.SIGINT, 125])
@pytest.mark.parametrize("earlier", [True, False])
def test_an_interrupted_warm_up_says_what_is_kept(record, tmp_path, earlier, status):
    if earlier:
        record("echo", "earlier")
    trap = "trap 'exit 0' INT;" if status == 125 else ""
    script = trap + "echo pid $$; while :; do sleep 0.05; done"
    with started([RECORD, "-q", "--repeat=3", "sh", "-c", script], tmp_path) as child:
        announced_pid(child)
        os.killpg(child.pid, signal.SIGINT)
        said = child.communicate()[1]
    assert child.returncode == status
    assert "no run was recorded" in said
    assert ("still holds the earlier recording" in said) == earlier
    assert (tmp_path / "scaler.data").exists() == earlier


def test_a_crash_is_recorded_once(record, report_text):
    record("--repeat=5", "sh", "-c", "kill -TERM $$", status=-signal.SIGTERM)
    text = report_text().stdout
    assert "SIGTERM" in text and "Mean of" not in text


def test_a_missing_command_leaves_the_old_recordings(record, report_text, tmp_path):
    record("true")
    record("--repeat=2", "--baseline=./missing", "false", status=127)
    assert "exit 0" in report_text().stdout
    assert not (tmp_path / "scaler.data.base").exists()


@pytest.mark.parametrize("flag", ["--repeat=0", "--repeat=x", "--repeat=1001", "--warmup=-1",
                                  "--baseline=", "--baseline=a | b", "--baseline=$(true)"])
def test_bad_values_are_refused_by_name(record, flag):
    assert flag.split("=")[0] in record(flag, "true", status=125).stderr


def test_progress_is_shown_only_on_a_terminal(record):
    assert "run 2 of 2" not in record("--repeat=2", "true").stderr
    screen, terminal = pty.openpty()
    record("--repeat=2", "true", stderr=terminal, env={**os.environ, "TERM": "xterm"})
    assert b"run 2 of 2" in os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
