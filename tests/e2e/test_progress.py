"""Which calls of a marked function end iterations."""

import pytest

LOGGER = """
#include <unistd.h>
void say(void) { for (int i = 0; i < 3; i++) write(1, "", 0); }
"""

LOOP = """
#include <unistd.h>
void say(void);
static __attribute__((noipa)) int note(void) { return !write(1, "", 0); }
int main(void) {
    say();
    write(1, "banner", 0);
    for (volatile int i = 0; i < 40; i++) {
        usleep(i == 20 ? 30000 : 2000);
        if (i % 10 == 0) {
            note();
            getppid();
        }
        write(1, "", 0);
    }
    write(1, "done", 0);
    return 0;
}
"""


@pytest.fixture(autouse=True)
def program(compile):
    compile("libsay.so", LOGGER)
    compile("main", LOOP, "-lsay")


def test_start_up_and_log_lines_end_no_iteration(record, report):
    record("--progress", "write", "./main")
    tail = report("--tail")
    assert tail["requests"] == report("--phases")["iterations"] == 40
    assert sorted(row["index"] for row in tail["slowest"]) == list(range(40))
    assert min(row["duration_ns"] for row in tail["slowest"]) >= 2e6
    assert tail.warns("main:main")


def test_a_burst_of_calls_in_each_iteration_is_not_the_loop(compile, record, report):
    compile("main", """#include <unistd.h>
        void say(void);
        int main(void) {
            for (volatile int i = 0; i < 40; i++) { usleep(5000); say(); write(1, "", 0); }
        }""", "-lsay")
    record("--progress", "write", "./main")
    assert report("--tail")["requests"] == 40


def test_an_iteration_with_a_log_line_is_whole(record, report):
    record("--progress", "write", "./main")
    whole = report("--tail=20")
    assert whole["request"]["duration_ns"] >= 30e6
    assert [step["function"] for step in whole["timeline"] if step["kind"] == "call"] == [
        "usleep", "write", "getppid", "write"]
    later = report("--tail=20", f"--from={whole['request']['start_ns'] / 1e9 - 0.003:.4f}s")
    assert later["request"] == whole["request"]


@pytest.mark.parametrize("flag, count", [
    ("--progress=write@libsay.so", 3), ("--progress=libc.so.6:write@main:note", 4),
    ("--progress=write@main", 46), ("--progress=write@*", 49), ("--request=write@libsay*", 3),
    ("--request=getppid@main,write@main", 4)])
def test_a_mark_names_its_caller(record, report, flag, count):
    record(flag, "./main")
    tail = report("--tail")
    assert tail["requests"] == count and not tail.warns("end iterations")


@pytest.mark.parametrize("mark", ["write@absent", "write@main:absent"])
def test_a_caller_that_makes_no_call_is_reported(record, report, mark):
    record("--progress", mark, "./main")
    assert report("--tail").warns("no iteration ended")


@pytest.mark.parametrize("flag", ["--progress=write@", "--progress=write@main:",
                                  "--progress=write@/bin/sh", "--request=write@main:note"])
def test_a_malformed_caller_is_refused(record, flag):
    assert "calling object" in record(flag, "true", status=125).stderr
