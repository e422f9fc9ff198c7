"""scaler-top: its dump, and its screen in a terminal that tmux provides."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
import time

import pytest

from harness import LIVE, TOP, line_of, run, started, wait_until

pytestmark = pytest.mark.usefixtures("reading_others")

STEPS = "#include <unistd.h>\nint step(int); int main() { for (;;) { step(1); usleep(1000); } }"


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """scaler-top's $TMPDIR, which it must leave empty."""
    folder = tmp_path / "scratch"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    yield folder
    wait_until(lambda: not os.listdir(folder), "the recording is deleted")


@pytest.fixture
def dump(sampling, scratch, tmp_path):
    def of(*words):
        return json.loads(run([LIVE, "--dump", "--json", *words], tmp_path).stdout)
    return of


def state_of(pid):
    try:
        with open(f"/proc/{pid}/stat") as status:
            return status.read().rpartition(")")[2].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return "Z"


def settled(program, but=0):
    """Gives its pid once all its threads sleep, but for so many."""
    wait_until(lambda: sum(state_of(tid) != "S" for tid in os.listdir(f"/proc/{program.pid}/task"))
               <= but, "it waits")
    return program.pid


def test_a_dump_has_every_stack_and_the_deadlock(dump, waiter, tmp_path):
    pid = settled(waiter("deadlock"))
    result = dump("-p", pid)
    threads = {row["source"]["function"]: row for row in result["threads"]}
    assert result["deadlock"] and not result["warnings"] and len(threads) == 3
    for name, holder in [("forwards", "backwards"), ("backwards", "forwards"),
                         ("onlooker", "backwards")]:
        row = threads[name]
        assert row["source"]["line"] == line_of("waiter.c", name)
        assert row["state"] == "blocked" and row["began_before"]
        assert row["holder_tid"] == threads[holder]["tid"]
        assert row["cycle"] == (None if name == "onlooker" else 1)
    text = run([LIVE, "--dump", "-p", pid], tmp_path).stdout
    assert "Deadlock: thread" in text
    assert f"forwards (waiter.c:{line_of('waiter.c', 'forwards')})" in text


def test_waiting_for_a_busy_holder_is_no_deadlock(dump, waiter):
    result = dump("-p", settled(waiter("busy"), but=1), "--delay", "500ms")
    waiting, hog = result["threads"]
    assert not result["deadlock"] and waiting["holder_tid"] == hog["tid"]
    assert hog["state"] in ("running", "runnable") and hog["stack"][0]["function"] == "hog"


def test_threads_that_nobody_can_wake_are_a_deadlock(dump, waiter):
    starved, reading = settled(waiter("starved")), settled(waiter("input"))
    result = dump("-p", f"{starved},{reading}")
    assert [(row["pid"], row["function"], row["deadlock"]) for row in result["threads"]] == [
        (starved, "sem_wait", True), (starved, "sem_wait", True), (reading, "read", False)]


def test_threads_that_wait_alike_are_listed_together(sampling, scratch, tmp_path):
    script = ("import threading as t\nfor _ in range(5): t.Thread(target=t.Event().wait).start()\n"
              "print(flush=True); input()")
    with started([sys.executable, "-c", script], tmp_path, stdin=subprocess.PIPE) as program:
        program.stdout.readline()
        text = run([LIVE, "--dump", "-p", settled(program)], tmp_path).stdout
    assert "and 4 more" in text and text.count("Event.wait (threading.py:") == 1
    assert "Deadlock" not in text


def test_a_stopped_process_is_dumped_and_stays_so(dump, waiter):
    pid = waiter("busy").pid
    os.kill(pid, signal.SIGSTOP)
    wait_until(lambda: {state_of(tid) for tid in os.listdir(f"/proc/{pid}/task")} == {"T"},
               "it stops")
    threads = dump("-p", pid)["threads"]
    assert [row["state"] for row in threads] == ["stopped"] * 2 and state_of(pid) == "T"
    assert "main" in [frame["function"] for frame in threads[0]["stack"]]


def test_a_dump_in_a_container_has_names_and_holders(dump, waiter, waiter_program, tmp_path):
    within = ["bwrap", "--unshare-all", "--die-with-parent", "--ro-bind", "/", "/",
              "--tmpfs", "/mnt", "--ro-bind", waiter_program, "/mnt/inside",
              "sh", "-c", 'exec /mnt/inside "$1"']
    if run([*within[:6], "true"], tmp_path, status=None).returncode:
        pytest.skip("the kernel refuses namespaces")
    result = dump("-p", waiter("deadlock", within=within).pid, "--delay", "500ms")
    assert {(row["source"]["component"], row["source"]["line"]) for row in result["threads"]
            if row["cycle"]} == {("inside", line_of("waiter.c", name))
                                 for name in ("forwards", "backwards")}


def test_a_command_is_dumped_and_then_ended(dump, waiter_program):
    result = dump("--delay", "700ms", waiter_program, "deadlock")
    assert result["deadlock"] and state_of(result["threads"][0]["pid"]) == "Z"


def test_the_json_reference_has_the_dumps_keys(dump, waiter):
    result = dump("-p", settled(waiter("deadlock")))
    page = (TOP / "docs/guide/top.md").read_text()
    keys = {"deadlock", *result["threads"][0], *result["threads"][0]["stack"][0]}
    assert keys - set(re.findall(r"`(\w+)", page)) == set()


@pytest.mark.parametrize("words, status, complaint", [
    ([], 125, "either -p PID or a command"), (["-p", "1", "true"], 125, "either"),
    (["--json", "true"], 125, "needs --dump"), (["-w", "1s", "true"], 125, "2s to 1m"),
    (["-d", "soon", "true"], 125, "soon"), (["true"], 125, "no terminal"),
    (["-p", os.getpid()], 125, "--dump prints"),
    (["--dump", "-p", 2**31 - 1], 125, "no process"), (["--dump", "./none"], 127, "none"),
    (["--dump", "-d", "9s", "true"], 125, "ended before the dump")])
def test_mistakes_are_named(scratch, tmp_path, words, status, complaint):
    assert complaint in run([LIVE, *words], tmp_path, status=status).stderr


class Terminal:
    """80 by 24, with a shell that runs scaler-top once, and reports on it."""

    def __init__(self, folder):
        self.folder = folder

    def tmux(self, *words):
        return subprocess.run(["tmux", "-u", "-f", os.devnull, "-S", "socket", *map(str, words)],
                              cwd=self.folder, env={**os.environ, "LC_ALL": "C.UTF-8"}, text=True,
                              stdout=subprocess.PIPE, check=words[0] != "kill-server").stdout

    def start(self, *words, redirect=""):
        top = shlex.join(["sh", "-c", 'echo $$ >pid; exec "$@"', "-", str(LIVE), "-d", "200ms",
                          *map(str, words)])
        self.tmux("new-session", "-d", "-x", 80, "-y", 24, "sh", "-c",
                  f'trap : INT; modes=$(stty -g); {top} {redirect}; status=$?; '
                  '[ "$modes" = "$(stty -g)" ] && echo "restored, status $status."; exec cat')

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def screen(self):
        return self.tmux("capture-pane", "-p")

    def shows(self, pattern):
        try:
            wait_until(lambda: re.search(pattern, self.screen()), f"the screen has {pattern}")
        except AssertionError:
            pytest.fail(f"no {pattern} in:\n{self.screen()}")
        return self.screen()

    def ends(self, status):
        screen = self.shows(rf"restored, status {status}\.")
        assert self.tmux("display", "-p", "#{alternate_on} #{cursor_flag}") == "0 1\n"
        return screen


@pytest.fixture
def terminal(sampling, scratch, tmp_path):
    made = Terminal(tmp_path)
    yield made
    made.tmux("kill-server")


def test_a_running_process_is_watched(terminal, waiter, report):
    program = waiter("busy", "a\033[2Jb")
    terminal.start("-p", program.pid)
    terminal.shows(r"\nhog +waiter .*%")
    terminal.press("Enter")
    terminal.shows(r"Callers of hog.*\n.*\n.*100\.0%")
    terminal.press("Escape")
    terminal.shows(r"\nhog +waiter")
    terminal.press("4")
    terminal.shows(r"lock +pthread_mutex_lock +main +waiter.c:")
    terminal.press("5")
    hog = re.search(r"(\d+) +a\\x1b\[2Jb ", terminal.shows(r"a\\x1b\[2Jb "))[1]
    terminal.shows(rf"\n *{hog} .*\n *{program.pid} .* lock .* main +{hog}")
    terminal.press("r")
    terminal.shows(rf"by CPU, reversed\n.*\n *{program.pid} ")
    terminal.press("Enter")
    terminal.shows(rf"held by thread\s+{hog}(?s:.*)main \(waiter")
    terminal.press("1", "/", "nothing like it", "Enter")
    terminal.shows("Nothing matches")
    terminal.press("p", "s", "Enter")
    seen_s = float(re.search(r"Last (\S+) s", terminal.shows("paused(?s:.*)Saved"))[1])
    time.sleep(0.5)
    terminal.press("s", "C-u", "scaler.data", "Enter")
    terminal.shows("Not saved.*exists")
    terminal.press("s", "Enter", "q")
    terminal.ends(0)
    assert program.poll() is None
    first, second = report(), report("-i", "scaler-2.data")
    assert first["run"]["complete"] and first["run"]["wall_ns"] == second["run"]["wall_ns"]
    assert first["run"]["wall_ns"] > (seen_s - 0.1) * 1e9
    assert report("--functions")["functions"][0]["function"] == "hog"
    assert "pthread_mutex_lock" in [row["function"] for row in report("--waits")["waits"]]


def test_the_screen_follows_the_terminals_size(terminal, waiter):
    terminal.start("-p", waiter("deadlock").pid)
    terminal.press("5")
    terminal.shows(r"Deadlock: thread(?s:.*)Holder\n.*deadlock ")
    for columns, rows in [(1, 1), (12, 4), (160, 40)]:
        terminal.tmux("resize-window", "-x", columns, "-y", rows)
        time.sleep(0.1)
    lines = terminal.shows(r"pthread_rwlock_wrlock +forwards").splitlines()
    assert len(lines) == 40 and lines[-1].startswith("q quit")
    terminal.press("C-c")
    terminal.ends(130)


def test_only_the_last_seconds_are_shown(terminal, compile):
    compile("libstep.so", "int step(int n) { return n; } int early(int n) { return n; }")
    compile("main", "int early(int);\n" + STEPS.replace("for (", "early(1); for ("), "-lstep")
    terminal.start("-w", "2s", "--max-size", "1M", "./main")
    terminal.press("3")
    terminal.shows(r"libstep.so +early")
    wait_until(lambda: "early" not in terminal.screen(), "it has left the window")
    screen = terminal.shows(r"Last 2\.\d s")
    rate = int(re.search(r"libstep.so +step +([\d,]+)", screen)[1].replace(",", ""))
    assert 0 < rate <= 1000
    terminal.press("q")
    terminal.ends(0)


def test_inject_gives_calls(terminal, compile, tmp_path):
    compile("libstep.so", "int step(int n) { return n; }")
    with started([compile("main", STEPS, "-lstep")], tmp_path) as program:
        terminal.start("-p", program.pid, "--inject")
        terminal.press("3")
        terminal.shows(r"libstep.so +step +[1-9]")
        terminal.press("q")
        terminal.ends(0)
        assert program.poll() is None


def test_a_command_has_a_terminal_of_its_own(terminal):
    terminal.start("sh", "-c", r'printf "\033[31mwho?\033[m "; read name; echo "hi $name"; exit 3')
    terminal.press("6")
    terminal.shows(r"\nwho\?\n")
    terminal.press("i", "you", "Enter")
    terminal.shows(r"exit 3(?s:.*)\nhi you")
    terminal.press("q")
    assert terminal.ends(3).startswith("who? you\nhi you\n")


def test_what_is_redirected_stays_the_commands(terminal, tmp_path):
    (tmp_path / "in").write_text("\033[1mas it is\n")
    terminal.start("cat", redirect="<in >out")
    terminal.shows("exit 0")
    terminal.press("q")
    terminal.ends(0)
    assert (tmp_path / "out").read_text() == "\033[1mas it is\n"


@pytest.mark.parametrize("key, name, status", [("q", "TERM", 0), ("C-c", "INT", 130)])
def test_quitting_ends_the_command(terminal, key, name, status):
    terminal.start("sh", "-c", f"trap 'echo got {name}; exit' {name}; echo up; sleep 99")
    terminal.press("6")
    terminal.shows(r"\nup\n")
    terminal.press(key)
    assert f"got {name}" in terminal.ends(status)


def test_a_command_that_will_not_end_can_be_killed(terminal):
    terminal.start("sh", "-c", "trap '' TERM; echo pid $$; exec sleep 99")
    terminal.press("6")
    pid = re.search(r"\npid (\d+)", terminal.shows(r"\npid \d+"))[1]
    terminal.press("q")
    terminal.shows("Ctrl-C kills it")
    terminal.press("C-c")
    terminal.ends(0)
    wait_until(lambda: state_of(pid) == "Z", "it is gone")


def test_a_failure_to_start_is_left_on_the_terminal(terminal):
    terminal.start("./none")
    assert "none" in terminal.ends(127)


def test_nothing_outlives_a_kill(sampling, scratch, tmp_path):
    with started([LIVE, "--dump", "-d", "1m", "sh", "-c", "echo $$ $PPID; exec sleep 99"],
                 tmp_path) as top:
        pids = top.stderr.readline().split()
        assert os.listdir(scratch)
        top.kill()
    wait_until(lambda: {state_of(pid) for pid in pids} == {"Z"}, "the command and recorder end")
