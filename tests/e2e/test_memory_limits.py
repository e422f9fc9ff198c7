"""Under ulimit -d and -v a program runs as alone, with whatever can still be recorded."""

import os
import resource
import signal
import subprocess

import pytest

from harness import RECORD, announced_pid, read_profile, run, started, wait_until

pytestmark = pytest.mark.usefixtures("actor")

MIB = 1 << 20
# Prints its limits, descriptors and signals, makes five calls, and fails.
SCRIPT = ("ulimit -Sd; ulimit -Hd; ulimit -Sv; ulimit -Hv; ls /proc/self/fd; "
          "grep -E '^(Sig[PBI]|ShdPnd)' /proc/self/status; ./main steps=5; exit 3")


def within(limit, cwd):
    if run(["prlimit", limit, RECORD, "--version"], cwd, status=None).returncode:
        pytest.skip("this build of the recorder cannot be loaded within the limit")
    return ["prlimit", limit]


def as_alone(limit, cwd):
    """Records SCRIPT under a limit that is set outside, and gives what the recorder said."""
    alone = run([*within(limit, cwd), "sh", "-c", SCRIPT], cwd, status=3)
    done = run([*within(limit, cwd), RECORD, "-q", "sh", "-c", SCRIPT], cwd, status=3)
    assert done.stdout == alone.stdout
    return done.stderr


@pytest.mark.parametrize("limit, calls", [
    (f"--data={200 * MIB}", 5), (f"--data={4 * MIB}:", 5), (f"--as={1100 * MIB}", 5),
    (f"--as={200 * MIB}", 0), (f"--as={20 * MIB}:", 0)])
def test_a_limit_that_is_set_outside_the_recorder(report, tmp_path, limit, calls):
    as_alone(limit, tmp_path)
    assert report().count("step_once") == calls
    causes = {row["name"]: row["cause"] for row in report()["uncounted"]}
    assert causes.get("sh") == (None if calls else "ulimit -v")


@pytest.mark.parametrize("limit", [f"--data={4 * MIB}", f"--as={16 * MIB}"])
def test_with_no_room_to_record_the_program_still_runs(tmp_path, limit):
    assert "nothing is recorded" in as_alone(limit, tmp_path)


def test_with_no_room_to_record_a_comparison_fails(tmp_path):
    command = [*within(f"--data={4 * MIB}", tmp_path), RECORD, "--repeat=2", "./main"]
    assert "out of memory" in run(command, tmp_path, status=125).stderr


def test_the_shims_tables_take_none_of_the_programs_data(compile, record, report):
    compile("greedy", """#include <stdio.h>
        #include <stdlib.h>
        int main(void) { int n = 0; while (malloc(1 << 20)) n++; printf("%d", n); }""", "-O0")
    command = ["prlimit", f"--data={8 * MIB}", "./greedy"]
    assert record(*command).stdout == "7"
    assert report().call("malloc", "greedy")["count"] == 8


def test_a_program_with_hardly_any_data_goes_without_the_shim(record, report):
    record("prlimit", f"--data={MIB // 2}", "./main", "steps=5")
    assert [(row["name"], row["cause"]) for row in report()["uncounted"]] == [("main", "ulimit -d")]


def test_a_recorder_that_runs_out_still_stands_in_for_the_program(compile, tmp_path):
    compile("crowd", """#include <pthread.h>
        #include <stdio.h>
        #include <unistd.h>
        static void *idle(void *unused) { pause(); return unused; }
        int main(void) {
            pthread_attr_t small;
            pthread_t thread;
            pthread_attr_init(&small);
            pthread_attr_setstacksize(&small, 1 << 17);
            dprintf(1, "pid %d\\n", getpid());
            getchar();
            for (int i = 0; i < 3000; i++) pthread_create(&thread, &small, idle, NULL);
            pause();
        }""")
    command = [*within(f"--data={1000 * MIB}", tmp_path), RECORD, "./crowd"]
    with started(command, tmp_path, stdin=subprocess.PIPE) as recorder:
        program = announced_pid(recorder)
        resource.prlimit(recorder.pid, resource.RLIMIT_DATA, (4 * MIB, 4 * MIB))
        recorder.stdin.close()
        wait_until(lambda: len(os.listdir(f"/proc/{recorder.pid}/task")) == 1, "it gives up")
        assert "out of memory" in recorder.stderr.readline()
        recorder.terminate()
        assert recorder.wait() == -signal.SIGTERM
        assert not os.path.exists(f"/proc/{program}")
    assert read_profile(tmp_path).warns("incomplete")


@pytest.mark.parametrize("shell", ["sh", "bash"])
@pytest.mark.parametrize("which", ["-v", "-Sv"])
def test_a_shell_that_lowers_its_own_address_space_keeps_it_all(record, tmp_path, shell, which):
    script = f"ulimit {which} 20000; text=$(seq 100000); echo ${{#text}}; {SCRIPT}"
    alone = run([shell, "-c", script], tmp_path, status=3)
    assert record(shell, "-c", script, status=3).stdout == alone.stdout


def test_a_lowered_address_space_holds_and_is_handed_on(compile, record, tmp_path):
    compile("lower", """#include <spawn.h>
        #include <stdio.h>
        #include <stdlib.h>
        #include <sys/resource.h>
        #include <sys/wait.h>
        #include <unistd.h>
        int main(int n) {
            char *words[] = { "sh", "-c", "read go; ulimit -Sv; ulimit -Hv", NULL };
            setrlimit(RLIMIT_AS, &(struct rlimit){ 40 << 20, 50 << 20 });
            system("ulimit -Sv; ulimit -Hv");
            int ends[2];
            pipe(ends);
            dup2(ends[0], 0);
            posix_spawnp(NULL, "sh", NULL, NULL, words, NULL);
            write(ends[1], "\\n", 1);
            wait(NULL);
            for (n = 0; malloc(10 << 20);) n++;
            printf("%d", n);
        }""", "-O0")
    assert record("./lower").stdout.split() == ["40960", "51200", "40960", "51200", "3"]
