"""A program that the command starts in a sandbox is counted as outside, and sees no difference."""

import shutil

import pytest

from harness import read_profile, run

pytestmark = pytest.mark.usefixtures("actor")

UNSHARE = ["unshare", "--map-root-user", "--net"]
OWN_PIDS = [*UNSHARE, "--mount", "--pid", "--fork", "--mount-proc"]
BUBBLEWRAP = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev"]
# Only the system's files and the current folder: the shim's own is not there.
BARE = ["bwrap", "--unshare-all", "--ro-bind", "/usr", "/usr", "--symlink", "usr/lib", "/lib",
        "--symlink", "usr/lib64", "/lib64", "--symlink", "usr/bin", "/bin", "--ro-bind", ".",
        "/job", "--chdir", "/job", "--setenv", "LD_LIBRARY_PATH", "/job"]
SANDBOXES = pytest.mark.parametrize(
    "sandbox", [UNSHARE, OWN_PIDS, BUBBLEWRAP, [*BARE, "--proc", "/proc"]],
    ids=["network", "pids", "bubblewrap", "shim hidden"])
LOOK_AROUND = "ls /proc/self/fd; grep -E '^(Threads|Sig[PBIC]|ShdPnd)' /proc/self/status; env"


def require(sandbox, cwd, **options):
    if not shutil.which(sandbox[0]):
        pytest.skip(f"{sandbox[0]} is not installed")
    if run([*sandbox, "true"], cwd, status=None, **options).returncode:
        pytest.skip("the kernel refuses the namespaces")


@SANDBOXES
def test_calls_are_counted_and_nothing_shows(record, report, tmp_path, sandbox):
    require(sandbox, tmp_path)
    command = [*sandbox, "sh", "-c", f"./main steps=300; {LOOK_AROUND}; exec ./main steps=21"]
    alone, done = run(command, tmp_path), record("-q", *command)
    assert (done.stdout, done.stderr) == (alone.stdout, alone.stderr)
    assert report().count("step_once") == 321
    assert not report().warns("no calls")


@SANDBOXES
def test_an_ordinary_user_is_let_in_too(public_folder, ordinary_user, sandbox):
    require(sandbox, public_folder, **ordinary_user)
    run(["./scaler-record", *sandbox, "./main", "steps=5"], public_folder, **ordinary_user)
    assert read_profile(public_folder).count("step_once") == 5


def test_programs_that_are_spawned_in_a_sandbox_are_counted(compile, record, report, tmp_path):
    require(OWN_PIDS, tmp_path)
    compile("spawner", """#include <spawn.h>
        #include <stdio.h>
        #include <stdlib.h>
        #include <sys/wait.h>
        int main(int child) {
            char *words[] = { "main", "steps=100", NULL };
            posix_spawn(&child, "./main", NULL, NULL, words, words + 2);
            return wait(NULL) < 0 || system("./main steps=20") ||
                   pclose(popen("./main steps=3", "r"));
        }""")
    record(*OWN_PIDS, "./spawner")
    assert report().count("step_once") == 123


# Each thread is named for the calls that it makes, and is gone before the recorder can look.
BRIEF_THREADS = r"""
#include <pthread.h>
#include <stdio.h>
#include <sys/prctl.h>
long step_once(long);
static void *work(void *calls) {
    char name[16];
    sprintf(name, "makes %ld", (long)calls);
    prctl(PR_SET_NAME, name);
    for (long n = 2; n < (long)calls;) n = step_once(n);
    return NULL;
}
int main(void) {
    pthread_t threads[40];
    for (long i = 0; i < 40; i++) pthread_create(&threads[i], NULL, work, (void *)(100 + i));
    for (long i = 0; i < 40; i++) pthread_join(threads[i], NULL);
}
"""


def test_brief_threads_in_a_pid_namespace_keep_their_own_calls(sampling, compile, record, report,
                                                               tmp_path):
    require(OWN_PIDS, tmp_path)
    compile("brief", BRIEF_THREADS, "-lstep")
    record(*OWN_PIDS, "./brief")
    threads = report("--threads", "--limit=0")
    calls = {row["name"]: row["calls"] for row in threads["threads"] if "makes" in row["name"]}
    assert calls == {f"makes {count}": count for count in range(100, 140)}
    assert not threads.warns("PID namespace")


# Runs a program under a filter that gives the verdict on one system call.
FILTERED = r"""
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
int main(int argc, char **argv) {
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, NUMBER, 0, 1),
        BPF_STMT(BPF_RET, VERDICT), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW) };
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, steps }) ||
           execvp(argv[1], argv + 1);
}
"""


@pytest.mark.parametrize("call, verdict, counted", [
    ("listen", "KILL_PROCESS", 7), ("socket", "KILL_PROCESS", 0), ("recvmsg", "TRAP", 0),
    ("socket", "ERRNO|1", 0)])
@pytest.mark.parametrize("order", [[*UNSHARE, "./filtered"], ["./filtered", *UNSHARE]],
                         ids=["filter inside", "filter outside"])
def test_a_seccomp_filter_never_ends_the_program(compile, record, report, tmp_path, order, call,
                                                 verdict, counted):
    require(UNSHARE, tmp_path)
    compile("filtered", FILTERED, f"-DNUMBER=SYS_{call}", f"-DVERDICT=SECCOMP_RET_{verdict}")
    record(*order, "./main", "steps=7")
    assert report().count("step_once") == counted
    assert report().warns("main ran in a sandbox") == (not counted)


def test_without_the_shim_or_proc_the_program_runs_and_is_named(record, report, tmp_path):
    require(BARE, tmp_path)
    assert record("-q", *BARE, "./main", "steps=7").stderr == ""
    assert report().warns("main ran in a sandbox")


def test_a_crowd_of_programs_that_start_at_once_are_all_let_in(compile, record, report, tmp_path):
    require(OWN_PIDS, tmp_path)
    compile("crowd", """#include <sys/wait.h>
        #include <unistd.h>
        int main(void) {
            int gate[2];
            pipe(gate);
            for (int i = 0; i < 400; i++)
                if (!fork()) {
                    close(gate[1]);
                    read(gate[0], gate, 1);
                    return execl("./main", "main", "steps=1", NULL);
                }
            close(gate[1]);
            while (wait(NULL) > 0) continue;
        }""")
    record(*OWN_PIDS, "./crowd")
    profile = report()
    assert profile.count("step_once") == 400 and not profile["uncounted"]
    assert not profile.warns("PID namespace")
