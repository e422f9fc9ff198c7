"""The verdict on work, from one run a side, and --fail-on."""

import json

import pytest

from harness import read_profile, run

MIB = 1 << 20
# Each measure is raised by its name, to ten times what it is otherwise.
WORKER = """
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
static char buffer[10 << 12];
int main(int argc, char **argv) {
#define TIMES(name) (strcmp(argv[1], name) ? 1 : 10)
    int in = open("/dev/zero", O_RDONLY), out = open("/dev/null", O_WRONLY);
    long allocations = 100 * TIMES("allocations"), calls = 100000 * TIMES("calls");
    long reads = 4096 * TIMES("bytes-read"), writes = 4096 * TIMES("bytes-written");
    long empties = 200 * TIMES("io-calls"), rounds = TIMES("faults");
    long size = (4 << 20) * TIMES("peak-memory");
    while (calls--) rand();
    while (allocations--) { void *volatile block = malloc(8); free(block); }
    for (int i = 0; i < 100; i++) if (read(in, buffer, reads) < write(out, buffer, writes)) {}
    while (empties--) if (read(in, buffer, 0)) return 1;
    while (rounds--) {
        char *pages = mmap(0, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        madvise(pages, size, MADV_NOHUGEPAGE);
        munmap(memset(pages, 1, size), size);
    }
}"""


def rows(result):
    return {row["measure"]: row for row in result["work"]}


@pytest.fixture
def worker(compile, record):
    compile("main", WORKER)
    record("-q", "-o", "kept", "./main", "nothing")
    return lambda mode: record("-q", "./main", mode)


@pytest.fixture
def gate(report_text):
    def decide(*words, status):
        done = report_text("--diff", "--json", "--fail-above=5", *words, status=status)
        return json.loads(done.stdout)["gate"]
    return decide


def test_each_measure_is_found_in_one_run(worker, report, gate):
    for measure in ("calls", "allocations", "io-calls", "bytes-read", "bytes-written", "faults",
                    "peak-memory"):
        worker(measure)
        result = report("--diff", "kept")
        more = {name for name, row in rows(result).items() if row["verdict"] == "more"}
        assert result["work_verdict"] == "more" and measure in more
        assert more <= {measure, "instructions", "faults" if measure == "peak-memory" else ""}
        assert gate("kept", f"--fail-on={measure}", status=3) == "more-work"
    assert report("--diff", "scaler.data", "kept")["work_verdict"] == "less"
    assert gate("kept", "--fail-on=calls,bytes-read", status=0) == "passed"


def test_the_same_work_passes_where_time_cannot(worker, report, report_text, gate):
    worker("nothing")
    work = rows(report("--diff", "kept"))
    assert work["allocations"]["new"] == 100 and work["bytes-written"]["new"] == 100 * 4096
    assert gate("kept", "--fail-on=work", status=0) == "passed"
    assert gate("kept", "kept", "--fail-on=work,time", status=4) == "open"
    assert gate("kept", "--fail-on=syscalls", status=4) == "open"
    text = report_text("--diff", "kept", "--fail-above=5", "--fail-on=work").stdout
    assert text.startswith("The same work")


def test_an_ordinary_user_gets_the_bytes_of_children_too(public_folder, ordinary_user):
    run(["./scaler-record", "-q", "sh", "-c", f"head -c {MIB} /dev/zero >/dev/null; true"],
        public_folder, **ordinary_user)
    work = rows(read_profile(public_folder, "--diff", "scaler.data", "scaler.data"))
    assert work["bytes-written"]["new"] == MIB and MIB < work["bytes-read"]["new"] < 1.1 * MIB


def test_new_and_strdup_are_one_allocation_each(compile, record, report):
    compile("main", "void *_Znwm(long); char *strdup(const char *), *volatile copy;"
            "int main(int argc, char **argv) { for (int i = 0; i < 500 * argc; i++)"
            "_Znwm(8), copy = strdup(*argv); }", "-lstdc++")
    record("-q", "./main")
    record("-q", "./main", "twice")
    row = rows(report("--diff"))["allocations"]
    assert row["new"] - row["base"] == 1000


def test_the_recorders_own_size_is_no_peak_of_a_later_run(record, report):
    record("-q", "--repeat=8", "sh", "-c", "ls /usr/bin >/dev/null")
    first = report("--run=1")["run"]["max_rss_kb"]
    assert report()["run"]["max_rss_kb"] == pytest.approx(first, rel=0.3)


def test_a_rise_of_memory_is_found_whichever_side_ran_first(compile, record, report):
    compile("main", WORKER)
    record("-q", "--repeat=1", "--warmup=1", "--baseline=./main nothing", "./main", "peak-memory")
    assert rows(report("--diff"))["peak-memory"]["verdict"] == "more"


@pytest.mark.parametrize("flags", [["--fail-on=work"], ["--fail-above=5", "--fail-on=bytes"],
                                   ["--fail-above=5", "--fail-on=work,"]])
def test_mistakes_are_refused(report_text, flags):
    assert "--fail-on" in report_text("--diff", *flags, status=2).stderr
