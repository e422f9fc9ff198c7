"""The recorder stands in for the command: its options, start, signals, terminal and end."""

import contextlib
import os
import pty
import resource
import select
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import RECORD, TIMEOUT_S, run, started, wait_until

# Prints each signal that it gets. SIGRTMAX, which is delivered last, ends it.
LISTENER = r"""
#include <signal.h>
#include <stdio.h>
#include <unistd.h>
int main(int argc, char **argv)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    if (argc > 1)
        setpgid(0, 0);
    dprintf(1, "%d ready\n", getppid());
    for (int number; (number = sigwaitinfo(&all, NULL)) != SIGRTMAX;)
        dprintf(1, "got %d\n", number);
    dprintf(1, "done\n");
}
"""


def state(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return "Z"


def script(path, text, mode=0o755):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text)
    path.chmod(mode)


@pytest.mark.parametrize("words, cause", [
    ([], "no command"),
    (["--bogus", "true"], "--bogus"),
    (["-F", "0", "true"], "-F"),
    (["-F", "9x", "true"], "9x"),
    (["-F", "99999999999999999999", "true"], "-F"),
    (["-o", "", "true"], "-o"),
    (["--ignore", "malloc", "true"], "OBJECT:SYMBOL"),
    (["--count-only", "libc*:", "true"], "OBJECT:SYMBOL"),
    (["--ignore", "/lib/libz.so:*", "true"], "folder"),
    (["--ignore", "std::sort", "true"], "as linked"),
    (["--no-perf", "-e", "faults", "true"], "--no-perf"),
])
def test_a_usage_error_names_its_cause(record, tmp_path, words, cause):
    assert cause in record(*words, status=125).stderr.splitlines()[0]
    assert not os.listdir(tmp_path)


def test_options_end_at_the_command(record):
    assert record("-q", "echo", "-o", "--", "--help", "").stdout == "-o -- --help \n"


@pytest.mark.parametrize("text, mode, status, cause", [
    (None, 0, 127, "No such file"),
    (b"true", 0o644, 126, "Permission denied"),
    (b"\x7fELF\0", 0o755, 126, "Exec format error"),
    (b"#!/absent\n", 0o755, 127, "interpreter"),
    (b"echo plain >&2; exit 3", 0o755, 3, "plain"),
])
def test_a_command_starts_or_fails_as_in_a_shell(record, tmp_path, text, mode, status, cause):
    if text:
        script(tmp_path / "app", text, mode)
    assert cause in record("./app", status=status).stderr


def test_path_is_searched_for_an_executable_file(record, tmp_path):
    script(tmp_path / "a" / "app", b"exit 1", 0o644)
    (tmp_path / "b" / "app").mkdir(parents=True)
    script(tmp_path / "app", b"exit 7")
    record("app", env={"PATH": "a:b:"}, status=7)
    record("app", env={"PATH": "a:b"}, status=126)
    assert "./app" in record("app", env={"PATH": "b"}, status=127).stderr


@pytest.mark.parametrize("command", [
    ["grep", "-E", "^(Sig(Blk|Ign)|Umask|Max)", "/proc/self/status", "/proc/self/limits"],
    ["ls", "/proc/self/fd"],
])
def test_the_command_inherits_what_it_would_alone(tmp_path, command):
    def odd_state():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_SETMASK, [signal.SIGUSR2])
        resource.setrlimit(resource.RLIMIT_NOFILE, (50, 1000))
        os.dup2(1, 9)
        os.close(0)

    alone, recorded = (run(prefix + command, tmp_path, preexec_fn=odd_state, close_fds=False)
                       for prefix in ([], [RECORD]))
    assert recorded.stdout == alone.stdout


def test_a_pipe_closes_when_the_command_closes_it(tmp_path):
    command = [RECORD, "sh", "-c", "exec >&-; read line"]
    with started(command, tmp_path, stdin=subprocess.PIPE) as recorder:
        assert select.select([recorder.stdout], [], [], TIMEOUT_S)[0]
        assert recorder.stdout.read() == "" and recorder.poll() is None


def test_a_closed_stderr_does_not_change_the_status(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    run([RECORD, "sh", "-c", "exit 4"], tmp_path, status=4, stderr=writer)
    os.close(writer)


@pytest.mark.parametrize("number", [signal.SIGSEGV, signal.SIGKILL, signal.SIGPIPE])
def test_a_fatal_signal_is_raised_again_without_a_core(tmp_path, number):
    def allow_cores():
        resource.setrlimit(resource.RLIMIT_CORE, [resource.getrlimit(resource.RLIMIT_CORE)[1]] * 2)

    command = [RECORD, "sh", "-c", f"ulimit -c 0; kill -{number:d} $$"]
    with started(command, tmp_path, preexec_fn=allow_cores) as recorder:
        end = os.waitid(os.P_PID, recorder.pid, os.WEXITED | os.WNOWAIT)
    assert (end.si_code, end.si_status) == (os.CLD_KILLED, number)


@pytest.mark.parametrize("arguments", [[], ["own-group"]])
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_arrives_once(compile, tmp_path, send, arguments):
    compile("main", LISTENER)
    with started([RECORD, "./main", *arguments], tmp_path) as recorder:
        recorder.stdout.readline()
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGUSR1,
                       signal.SIGRTMIN, signal.SIGRTMIN):
            send(recorder.pid, number)
            assert recorder.stdout.readline() == f"got {number:d}\n"
        os.kill(recorder.pid, signal.SIGRTMAX)
        assert recorder.stdout.read() == "done\n" and recorder.wait() == 0


@pytest.mark.parametrize("whom", ["recorder", "group", "command"])
def test_the_recorder_stops_and_continues_with_the_command(tmp_path, whom):
    with started([RECORD, "sh", "-c", "echo $$; kill -STOP $$; exit 5"], tmp_path) as recorder:
        command = int(recorder.stdout.readline())
        wait_until(lambda: state(recorder.pid) == "T", "the recorder stops")
        os.kill({"recorder": recorder.pid, "group": -recorder.pid, "command": command}[whom],
                signal.SIGCONT)
        assert recorder.wait(TIMEOUT_S) == 5


def test_the_command_outlives_a_killed_recorder(tmp_path):
    command = [RECORD, "sh", "-c", "echo ready; read line; /bin/echo $line"]
    with started(command, tmp_path, stdin=subprocess.PIPE) as recorder:
        recorder.stdout.readline()
        recorder.kill()
        recorder.wait()
        assert recorder.communicate("alive\n", TIMEOUT_S)[0] == "alive\n"


def test_wait_all_waits_for_a_daemon(record, tmp_path):
    record("--wait-all", "sh", "-c", "(setsid sh -c 'sleep 0.3; touch late' >&- 2>&- &); exit 6",
           status=6)
    assert (tmp_path / "late").exists()


def test_wait_all_does_not_wait_for_the_shells_own_children(tmp_path):
    run(["bash", "-c", 'exec "$0" --wait-all true 2> >(cat)', RECORD], tmp_path)


def test_an_interrupt_ends_wait_all(tmp_path):
    with started([RECORD, "--wait-all", "sh", "-c", "sleep 600 & echo $$"], tmp_path) as recorder:
        command = int(recorder.stdout.readline())
        wait_until(lambda: not os.path.exists(f"/proc/{command}"), "the command ends")
        assert recorder.poll() is None
        recorder.send_signal(signal.SIGINT)
        assert recorder.wait(TIMEOUT_S) == 0


class Terminal:
    def __init__(self, master):
        self.master, self.unread = master, ""

    def type(self, keys):
        os.write(self.master, keys.encode())

    def expect(self, text):
        """Gives what came before the text."""
        deadline = time.monotonic() + TIMEOUT_S
        while text not in self.unread:
            assert time.monotonic() < deadline, f"no {text!r} in {self.unread!r}"
            if select.select([self.master], [], [], 1)[0]:
                self.unread += os.read(self.master, 4096).decode(errors="replace")
        before, _, self.unread = self.unread.partition(text)
        return before


@pytest.fixture
def terminal(tmp_path):
    """An interactive bash, in which $R is the recorder."""
    master, slave = pty.openpty()
    environment = {"PATH": os.environ["PATH"], "R": str(RECORD), "TERM": "dumb", "HISTFILE": ""}
    with contextlib.ExitStack() as stack:
        stack.enter_context(started(
            ["env", "--default-signal", "bash", "--norc", "-i"], tmp_path, env=environment,
            preexec_fn=lambda: os.login_tty(slave)))
        stack.callback(os.close, master)
        os.close(slave)
        yield Terminal(master)


def test_a_key_sends_its_signal_once(compile, terminal):
    compile("main", LISTENER)
    terminal.type('"$R" ./main\n')
    recorder = int(terminal.expect(" ready").split()[-1])
    for key, number in ("\x03", signal.SIGINT), ("\x1c", signal.SIGQUIT), ("\x1a", signal.SIGTSTP):
        terminal.type(key)
        assert "got" not in terminal.expect(f"got {number:d}")
    os.kill(recorder, signal.SIGRTMAX)
    assert "got" not in terminal.expect("done")


def test_job_control_and_ctrl_c_pass_through(terminal, report):
    terminal.type('"$R" sed s/^/seen-/\none\n')
    terminal.expect("seen-one")
    terminal.type("\x1a")
    terminal.expect("Stopped")
    terminal.type("set -b; bg\n")
    terminal.expect("Stopped")
    terminal.type("fg\ntwo\n")
    terminal.expect("seen-two")
    terminal.type("\x03")
    terminal.expect("scaler-report")
    terminal.type("echo status=$?\n")
    terminal.expect("status=130")
    assert report()["run"]["wall_ns"] > 0


@pytest.mark.parametrize("target", ["$PPID", "0"])
def test_a_signal_to_the_parent_reaches_it_once(tmp_path, target):
    script = f"""trap 'echo ready' USR1
                 "$0" -q sh -c 'trap "" USR1; kill -USR1 {target}; sleep .1' &
                 while kill -0 $! 2>/dev/null; do wait $!; done"""
    said = subprocess.run(["sh", "-c", script, RECORD], cwd=tmp_path, start_new_session=True,
                          capture_output=True, text=True, timeout=60).stdout
    assert said == "ready\n"
