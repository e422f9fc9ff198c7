"""Call stacks under default settings: of samples, of waits, and without perf events."""

import re
import shutil

import pytest

from harness import run

BUSY = """
#include <time.h>
#define FRAME __attribute__((noinline))
static volatile unsigned sink;
static int busy_for(long ms) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000 < ms;
}
FRAME static void leaf(void) {
    while (busy_for(400))
        for (int i = 0; i < 1000000; i++) sink += i;
}
"""

NESTED = BUSY + """
FRAME static void descend(int depth) {
    volatile char room[1024];
    room[depth] = 1;
    if (depth) descend(depth - 1); else leaf();
    sink += room[depth];
}
int main(void) { descend(DEPTH); return 0; }
"""

GO = """package main
var sink uint
//go:noinline
func leaf() { for i := uint(0); i < 300000000; i++ { sink += i * i } }
//go:noinline
func middle() { leaf(); sink++ }
func main() { middle() }
"""


@pytest.fixture
def share(report_text):
    """share("main;.*leaf"): the part of the time whose stack matches."""
    def matching(pattern, time="cpu", among=""):
        rows = [line.rpartition(" ")
                for line in report_text("--export", f"folded:{time}").stdout.splitlines()]
        rows = [(stack, int(ns)) for stack, _, ns in rows if re.search(among, stack)]
        assert rows
        return sum(ns for stack, ns in rows if re.search(pattern, stack)) / sum(
            ns for _, ns in rows)
    return matching


def reaches(recorded):
    found = re.search(r"(\d+) are whole, (\d+) stitched and (\d+) cut", recorded.stderr)
    return [int(count) for count in found.groups()]


@pytest.mark.parametrize("flags", [
    [], ["-O0"], ["-static"], ["-g", "-fno-asynchronous-unwind-tables"],
    ["-g", "-gz", "-fno-asynchronous-unwind-tables"],
    ["-fno-asynchronous-unwind-tables", "-fno-omit-frame-pointer"]], ids=" ".join)
def test_a_stack_reaches_the_root(sampling, compile, record, share, flags):
    compile("main", NESTED, "-DDEPTH=2", *flags)
    whole, stitched, cut = reaches(record("-v", "./main"))
    assert not stitched and cut < whole / 10
    assert share(r"_start;.*;main;(descend[^;]*;){2,3}leaf", among="leaf") > 0.9


def test_a_stack_of_150_kb_is_stitched(sampling, compile, record, share):
    compile("main", NESTED, "-DDEPTH=150")
    _, stitched, cut = reaches(record("-v", "./main"))
    assert stitched > cut
    assert share(r"_start;", among="leaf") > 0.5
    assert share(r";main;(descend[^;]*;){151}leaf", among="_start;.*leaf") == 1


def test_a_stripped_go_program_has_stacks(sampling, record, share, tmp_path):
    if not shutil.which("go"):
        pytest.skip("Go is not installed")
    (tmp_path / "main.go").write_text(GO)
    run(["go", "build", "-ldflags=-s -w", "main.go"], tmp_path)
    record("./main")
    assert share(r"goexit[^;]*;runtime.main;main.main;main.middle;main.leaf", among="leaf") > 0.9


TO_REST = r"_start;.*;main;(mostly|seldom)[^;]*;rest[^;]*;usleep"
SLEEPER = """
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>
#define FRAME __attribute__((noinline))
static volatile int sink;
FRAME static void rest(int us) { usleep(us); sink++; }
FRAME static void mostly(int us) { rest(4 * us); sink += 1; }
FRAME static void seldom(int us) { rest(us); sink += 2; }
FRAME static void *forever(void *unused) { pause(); sink++; return unused; }
FRAME static void read_line(void) {
    char line[8];
    FILE *slow = popen("sleep 0.2; echo", "r");
    sink += !fgets(line, sizeof(line), slow);
}
int main(void) {
    pthread_t idle;
    pthread_create(&idle, NULL, forever, NULL);
    for (int i = 0; i < 60000 / US; i++) mostly(US), seldom(US);
    read_line();
    return 0;
}
"""


@pytest.mark.parametrize("flags", [[], ["--no-perf"]], ids=["perf", "no-perf"])
@pytest.mark.parametrize("optimization", ["-O0", "-O2"])
def test_each_wait_has_its_own_stack(sampling, compile, record, share, flags, optimization):
    compile("main", SLEEPER, "-DUS=3000", "-pthread", optimization)
    record(*flags, "./main")
    assert share(TO_REST, "off-cpu", "usleep") > 0.95
    assert 0.6 < share(r"mostly", "off-cpu", "usleep") < 0.9


def test_a_storm_of_short_waits_is_sampled(sampling, compile, record, share):
    compile("main", SLEEPER, "-DUS=100", "-pthread")
    record("./main")
    assert share(TO_REST, "off-cpu", "usleep") > 0.9
    assert 0.5 < share(r"mostly", "off-cpu", "usleep") < 0.95


def test_a_wait_within_a_call_or_without_an_end_has_a_stack(sampling, compile, record, share):
    compile("main", SLEEPER, "-DUS=30000", "-pthread")
    record("./main")
    assert share(r"_start;.*;main;read_line;\w*fgets", "off-cpu", "fgets") > 0.9
    assert share(r"start_thread;forever;\w*pause", "off-cpu", "forever|pause") > 0.9


def test_waits_without_the_shim_have_stacks(sampling, compile, record, share):
    compile("main", SLEEPER, "-DUS=30000", "-pthread", "-static")
    record("./main")
    assert share(r"_start;.*;main;mostly[^;]*;rest[^;]*;usleep", "off-cpu") > 0.1


BRIEF = """
#include <stdlib.h>
#include <unistd.h>
static int nap(const void *a, const void *b) { return usleep(1500); }
int main(void) { int pair[2]; qsort(pair, 2, sizeof(int), nap); _exit(0); }
"""


def test_a_process_that_has_gone_is_unwound_through_its_calls(sampling, compile, record, share):
    compile("main", BRIEF)
    record("sh", "-c", "for i in 1 2 3 4 5 6 7 8 9; do ./main; done")
    assert share(r"_start;.*;main;.*qsort.*usleep", "off-cpu", "usleep") > 0.9


CALLBACK = BUSY + """
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
static int compare(const void *a, const void *b) { leaf(); return sink; }
static void *sort(void *unused) {
    int pair[2];
    qsort(pair, 2, sizeof(int), compare);
    sink++;
    return unused;
}
int main(int argc, char **argv) {
    pthread_t thread;
    if (*argv[1] == 'm') return !!sort(NULL);
    if (*argv[1] == 'f') return fork() ? wait(NULL) < 0 : !!sort(NULL);
    pthread_create(&thread, NULL, sort, NULL);
    return pthread_join(thread, NULL);
}
"""


@pytest.mark.parametrize("where", ["main", "thread", "fork"])
def test_without_perf_a_callback_has_its_time_and_line(compile, record, report, share, where):
    compile("main", CALLBACK, "-g", "-pthread")
    record("--no-perf", "./main", where)
    assert share(r"(_start|start_thread);.*sort;.*qsort.*;compare;leaf") > 0.8
    assert report().component("main")["self_ns"] > 0.3e9
    assert report("--functions")["functions"][0]["function"] == "leaf"


@pytest.mark.parametrize("case, stops", [
    ("signals", False), ("system-calls", False), ("small-stack", False), ("signal-stack", False),
    ("exec", False), ("cancel", True), ("seccomp", True), ("small-signal-stack", True)])
def test_timers_go_unnoticed(compile, record, report, tmp_path, case, stops):
    compile("main", "unnoticed.c", "-pthread")
    alone = run(["./main", case], tmp_path).stdout
    assert record("--no-perf", "./main", case).stdout == alone == "unchanged\n"
    profile = report()
    assert profile["events"][0]["samples"] > 0
    assert profile.warns("the timers stop") == stops


def test_a_guard_page_within_the_stack_is_not_read(compile, record):
    compile("main", "unnoticed.c", "-pthread")
    assert record("./main", "guard").stdout == "unchanged\n"


def test_a_sample_in_the_shim_is_overhead(sampling, compile, record, report):
    compile("libnothing.so", "void nothing(void) {}")
    compile("main", "void nothing(void);"
            "int main(void) { for (int i = 0; i < 4000000; i++) nothing(); }", "-lnothing")
    record("--exact", "./main")
    result = report()
    seen = sum(component["samples"] for component in result["components"])
    assert seen < result["events"][0]["samples"] / 2
