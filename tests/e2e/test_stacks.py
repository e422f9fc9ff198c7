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
