"""-p PID --inject: exact calls of a running process, which comes to no harm."""

import contextlib
import itertools
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness import PROGRAMS, RECORD, compile_source, run, started, wait_until

PLUGIN = """int step(int n);
int plugin_steps(void) { int n = 0; while (n < 1000) n = step(n); return n; }"""
STANDS_BY = """#include <sys/prctl.h>
#include <unistd.h>
int main() { prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); write(1, "ready\\n", 6); pause(); }"""
LARGE = r"""#include <pthread.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>
int step(int n), call_back(int (*function)(void));
__attribute__((noinline)) static int first(void) { return step(0); }
__asm__(".text; .fill 40 << 20, 1, 0");
int (*volatile kept)(int (*)(void));
static int one(void) { return 1; }
__attribute__((noinline)) static int by_pointer(void)
{
    int (*function)(int (*)(void)) = call_back;
    __asm__("" : "+r"(function));
    kept = function;
    return function(one) + 0 * puts("3");
}
static void *idle(void *unused) { pause(); return unused; }
int main(void)
{
    pthread_t thread;
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    pthread_create(&thread, NULL, idle, NULL);
    for (puts("ready"); !fflush(stdout) && getchar() != EOF;)
        if (step(first()) + by_pointer() != 3)
            return 1;
}"""
# More threads than CPUs, so that some are preempted within a stub. The word is the C library's.
HASTY = """#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
int call_back(int (*function)(void));
static int one(void) { return 1; }
static void *hurry(void *unused)
{
    void *volatile *word = (void **)__builtin_thread_pointer() + 1, *own = *word;
    while (call_back(one) == 1 && *word == own)
        ;
    abort();
}
int main(void)
{
    pthread_t thread;
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    for (int i = 0; i < 6; i++)
        pthread_create(&thread, NULL, hurry, NULL);
    while (puts("ready"), !fflush(stdout) && getchar() != EOF)
        ;
}"""
REFUSED = 125


@pytest.fixture(scope="module")
def programs(sampling, tmp_path_factory):
    folder = tmp_path_factory.mktemp("joinee")
    compile_source(folder, "libstep.so", "joinee-library.c")
    compile_source(folder, "libplugin.so", PLUGIN, "-lstep")
    compile_source(folder, "main", "joinee.c", "-lstep")
    compile_source(folder, "state", "joinee-state.c", PROGRAMS / "joinee-spin.S")
    compile_source(folder, "faults.so", "tracer-faults.c")
    scope = Path("/proc/sys/kernel/yama/ptrace_scope")
    if scope.exists() and int(scope.read_text()) > (1 if os.geteuid() else 2):
        pytest.skip("the kernel refuses ptrace")
    return folder


@pytest.fixture
def start(programs, tmp_path):
    """start("./main", "threads"): gives the program, once it is ready."""
    shutil.copytree(programs, tmp_path, dirs_exist_ok=True)
    with contextlib.ExitStack() as stack:
        def start_one(*command, **options):
            child = stack.enter_context(started(command, tmp_path, stdin=subprocess.PIPE,
                                                **options))
            assert child.stdout.readline() == "ready\n"
            return child
        yield start_one


def ask(child, letters):
    child.stdin.write(letters)
    child.stdin.flush()
    return [int(child.stdout.readline()) for _ in letters]


@pytest.fixture
def joined(tmp_path):
    """with joined(child, "--exact"): records for the length of the block."""
    @contextlib.contextmanager
    def recording(child, *flags):
        with started([RECORD, "-p", child.pid, "--inject", *flags], tmp_path) as recorder:
            said = recorder.stderr.readline()
            assert re.search(r"joined \d.* longest stop of a thread was [\d.]+ ms", said), \
                said + recorder.stderr.read()
            yield recorder
            if recorder.poll() is None:
                recorder.terminate()
                assert recorder.wait() == 0, recorder.stderr.read()
    return recording


def join_briefly(record, child, **options):
    return record("-p", child.pid, "--inject", "--duration", "10ms", **options)


def wait_until_blocked(child):
    wait_until(lambda: "\nState:\tS" in Path(f"/proc/{child.pid}/status").read_text(), "it waits")


@pytest.mark.parametrize("link", ["-Wl,-z,lazy", "-Wl,-z,now", "-fno-plt", "-fno-plt -no-pie"])
def test_each_recording_counts_its_own_calls(start, compile, joined, report, link):
    compile("main", "joinee.c", "-lstep", *link.split())
    child = start("./main", "threads")
    for rounds in (2, 1):
        with joined(child):
            assert ask(child, "cot" * rounds) == [1000] * 3 * rounds
        assert ask(child, "co") == [1000] * 2
        assert report().counts()["main", "libstep.so", "step"] == 3000 * rounds
    assert child.communicate() == ("", "") and child.returncode == 0


def test_children_and_later_objects_are_counted(start, joined, report):
    child = start("./main")
    with joined(child):
        assert ask(child, "fepp") == [1000] * 4
    counts = report().counts()
    assert counts["main", "libstep.so", "step"] == 2000
    assert counts["libplugin.so", "libstep.so", "step"] == 2000


def test_requests_and_focus(start, joined, report):
    child = start("./main")
    with joined(child, "--request", "call_back"):
        ask(child, "r" * 30)
    assert report("--tail")["requests"] == 30
    with joined(child, "--focus", "libstep.so:call_back"):
        ask(child, "r" * 7)
    assert report("--focus")["focus"][0]["count"] == 7


def test_a_backtrace_shows_no_stub(start, joined):
    child = start("./main")
    alone = ask(child, "b")
    with joined(child):
        assert ask(child, "b") == alone


def test_leaving_restores_the_imports_however_the_recorder_ends(start, joined):
    child = start("./main")
    with joined(child):
        assert ask(child, "ch")[1] > 0
    assert ask(child, "ch") == [1000, 0]
    with joined(child) as recorder:
        assert ask(child, "ch")[1] > 0
        recorder.kill()
        recorder.wait()
    assert ask(child, "ch") == [1000, 0]


def test_leaving_harms_no_thread_that_is_within_a_stub(start, compile, record):
    compile("hasty", HASTY, "-lstep")
    child = start("./hasty")
    for _ in range(8):
        record("-p", child.pid, "--inject", "--duration", "100ms")
    child.stdin.close()
    assert child.wait() == 0


def test_joining_again_takes_no_more_memory(start, joined):
    child = start("./main", "threads")
    sizes = []
    for _ in range(6):
        with joined(child):
            ask(child, "cotp")
        ask(child, "c")
        maps = Path(f"/proc/{child.pid}/maps").read_text()
        assert "memfd:scaler" not in maps
        spans = [line.split()[0].split("-") for line in maps.splitlines()]
        sizes.append(sum(int(end, 16) - int(begin, 16) for begin, end in spans))
    assert sizes[-1] < sizes[1] + (8 << 20)  # what an arena leaves is over 30 MB


@pytest.mark.parametrize("way", ["read", "poll", "select", "epoll", "sleep", "suspend", "spin",
                                 "unblocked-handler"])
def test_the_thread_goes_on_as_it_was(start, record, way):
    child = start("./state", way)
    for _ in range(2):
        join_briefly(record, child)
    if way in ("sleep", "suspend", "spin"):
        if way != "spin":
            wait_until_blocked(child)
        assert child.poll() is None
        child.send_signal(signal.SIGUSR1)
    wanted = "-1 EINTR\n" if way in ("sleep", "suspend") else "1 EDOM\n"
    assert child.communicate("x") == (wanted, "")


def test_a_sleep_keeps_its_end(start, record):
    child = start("./state", "sleep")
    wait_until_blocked(child)
    join_briefly(record, child)
    wait_until_blocked(child)
    restart_syscall = {"x86_64": "219", "aarch64": "128"}[os.uname().machine]
    assert Path(f"/proc/{child.pid}/syscall").read_text().split()[0] == restart_syscall


def each_step(start, record, way, fault):
    """Yields a new program after the fault has struck at each of the tracer's steps."""
    for step in itertools.count(1):
        child = start("./state", way)
        if way != "spin":
            wait_until_blocked(child)
        faulty = {**os.environ, "LD_PRELOAD": "./faults.so", "FAULT": fault, "STEP": str(step),
                  "ASAN_OPTIONS": "verify_asan_link_order=0"}
        if "fault\n" not in join_briefly(record, child, env=faulty, status=None).stderr:
            assert step > 7
            return
        yield child


@pytest.mark.parametrize("way, fault", [("epoll", "recorder"), ("read", "both"), ("spin", "both")])
def test_a_kill_at_any_step_does_no_harm(start, record, way, fault):
    for child in each_step(start, record, way, fault):
        if way == "spin":
            child.send_signal(signal.SIGUSR1)
        assert child.communicate("x") == ("1 EDOM\n", "")


def test_a_signal_at_any_step_interrupts_the_wait(start, record):
    for child in each_step(start, record, "read", "signal"):
        assert child.stdout.readline() == "-1 EINTR\n"


def test_a_signal_leaves_a_call_that_restarts(start, record):
    for child in each_step(start, record, "restart", "signal"):
        assert child.communicate("x") == ("1 EDOM\n", "")


def assert_refused(record, child, *words):
    said = join_briefly(record, child, status=REFUSED).stderr
    assert all(word in said for word in words), said
    assert "scaler-shim" not in Path(f"/proc/{child.pid}/maps").read_text()


def test_without_a_safe_point_it_gives_up(start, record, tmp_path):
    child = start("./state", "handler")
    wait_until_blocked(child)
    assert_refused(record, child, "safe for loading", "in a signal handler")
    assert not (tmp_path / "scaler.data").exists()
    assert child.communicate("x") == ("1 EDOM\n", "")


@pytest.mark.parametrize("compiler, cause", [("gcc -static", "statically linked"),
                                             ("musl-gcc", "musl")])
def test_a_program_without_glibcs_loader_is_refused(start, record, tmp_path, compiler, cause):
    run([*compiler.split(), "-xc", "-", "-o", "other"], tmp_path, input=STANDS_BY)
    assert_refused(record, start("./other"), cause, "without --inject")


def test_a_debugged_or_stopped_process_is_refused(start, record, tmp_path):
    child = start("./state", "read")
    with started(["gdb", "-nx", "-q", "--readnever", "-p", child.pid], tmp_path,
                 stdin=subprocess.PIPE) as debugger:
        status = Path(f"/proc/{child.pid}/status")
        wait_until(lambda: "tracing stop" in status.read_text(), "gdb has it")
        assert_refused(record, child, f"a debugger has it (gdb, process {debugger.pid})", "detach")
        debugger.communicate("detach\n")
    child.send_signal(signal.SIGSTOP)
    wait_until(lambda: "(stopped)" in status.read_text(), "it has stopped")
    assert_refused(record, child, "it is stopped", "kill -CONT")
    wait_until(lambda: "(stopped)" in status.read_text(), "it has stopped again")


def test_a_seccomp_filter_is_read_first(start, record):
    strict, lenient = start("./state", "no-mprotect"), start("./state", "no-reboot")
    may_read = not os.geteuid() and "Seccomp:\t0" in Path("/proc/self/status").read_text()
    assert_refused(record, strict, "seccomp filter", "mprotect" if may_read else "sudo")
    join_briefly(record, lenient, status=0 if may_read else REFUSED)
    for child in (strict, lenient):
        assert child.communicate("x") == ("1 EDOM\n", "")


def test_one_recorder_at_a_time(start, record, joined):
    child = start("./main")
    with joined(child):
        said = record("-o", "second", "-p", child.pid, "--inject", status=REFUSED).stderr
    assert "another scaler-record has joined it" in said
    launched = start(RECORD, "-o", "launched", "sh", "-c", "echo $$ >pid; exec ./main")
    pid = Path(f"/proc/{launched.pid}/cwd/pid").read_text().strip()
    assert "started under scaler-record" in record("-p", pid, "--inject", status=REFUSED).stderr


def test_root_joins_a_user_who_cannot_read_the_shim(start, public_folder, another_user, tmp_path,
                                                    report):
    shutil.copytree(tmp_path, public_folder, dirs_exist_ok=True)
    public_folder.chmod(0o755)
    for name in ("scaler-record", "libscaler-shim.so"):
        shutil.copy(public_folder / name, tmp_path)
    child = start(public_folder / "main", **another_user)
    with started(["./scaler-record", "-p", child.pid, "--inject"], tmp_path) as recorder:
        assert "joined 1 process" in recorder.stderr.readline()
        ask(child, "c")
        child.communicate()
        assert recorder.wait() == 0
    assert report().count("step") == 1000


def test_from_the_host_into_a_container(start, joined, report, tmp_path):
    container = ["unshare", "--pid", "--net", "--mount-proc", "--fork"]
    if run([*container, "true"], tmp_path, status=None).returncode:
        pytest.skip("the kernel refuses namespaces")
    child = start(*container, "sh", "-c", 'mount --bind /dev/null "$0" && exec ./main threads',
                  RECORD.with_name("libscaler-shim.so"))
    inside = Path(f"/proc/{child.pid}/task/{child.pid}/children").read_text()
    for _ in range(2):
        with joined(SimpleNamespace(pid=int(inside))):
            assert ask(child, "cot") == [1000] * 3
        assert report().count("step") == 3000


def test_it_needs_a_process(record):
    assert "--inject needs -p" in record("--inject", "true", status=REFUSED).stderr


def test_a_descendant_that_cannot_be_joined_is_named(start, record, report, tmp_path):
    run(["gcc", "-static", "-xc", "-", "-o", "other"], tmp_path, input=STANDS_BY)
    join_briefly(record, start("./main", "parent"))
    assert report().warns("samples but no calls: it is statically linked")
    assert [row["cause"] for row in report()["uncounted"]] == ["not joined"]


def test_a_recorder_that_was_killed_at_once_leaves_nothing_in_the_way(record, tmp_path):
    (tmp_path / "scaler.data").mkdir()
    (tmp_path / "scaler.data" / "format").touch()
    record("true")
    assert not (tmp_path / "scaler.data.old").exists()


def test_a_large_program_is_patched_to_its_end(start, compile, joined, report):
    compile("large", LARGE, "-lstep", "-fno-plt", "-fno-toplevel-reorder")
    child = start("./large")
    for _ in range(2):
        with joined(child):
            assert ask(child, "c") == [3]
        assert report().count("step") == 2
        assert "by pointer" in [row["cause"] for row in report()["uncounted"]]
