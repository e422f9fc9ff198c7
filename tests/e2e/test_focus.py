"""--focus, on programs whose calls are known. tests/arm64 checks its counters."""

import os

import pytest

from harness import run

OUTER = """
int open_it(int), read_it(int), close_it(int);
int fetch(int reads) {
    int sum = open_it(0);
    while (reads--) sum += read_it(reads);
    return sum + close_it(0);
}
"""
INNER = """
#include <stdlib.h>
int open_it(int n) { return rand() + n; }
int read_it(int n) { return n; }
int close_it(int n) { return n; }
"""
MAIN = """
#include <stdlib.h>
int fetch(int), read_it(int);
__attribute__((noinline)) int often(void) { return fetch(1) + 1; }
__attribute__((noinline)) int seldom(int reads) { return fetch(reads) + 1; }
int main(int argc, char **argv) {
    for (int i = 0; i < atoi(argv[1]); i++) read_it(i);
    for (int i = 0; i < 2000; i++) i % 4 == 3 ? seldom(atoi(argv[2])) : often();
}
"""


@pytest.fixture
def fetcher(compile):
    compile("libinner.so", INNER)
    compile("libouter.so", OUTER, "-linner")
    compile("main", MAIN, "-louter", "-linner")


def test_series_and_callers_of_a_short_call(fetcher, record, report, report_text):
    record("--focus", "libouter.so:*", "./main", "0", "3")
    [fetch] = report("--focus")["focus"]
    assert (fetch["function"], fetch["count"]) == ("fetch", 2000)
    assert fetch["min_ns"] <= fetch["p50_ns"] <= fetch["p99_ns"] <= fetch["max_ns"]
    assert sum(row["count"] for row in fetch["histogram"]) == 2000
    assert {row["function"]: row["count"] for row in fetch["callers"]} == {
        "often": 1500, "seldom": 500}
    assert [(row["series"], row["count"]) for row in fetch["series"]] == [
        ("open_it(rand), read_it, close_it", 1500), ("open_it(rand), read_it x3, close_it", 500)]
    assert "open_it(rand), read_it x3" in report_text("--focus").stdout


def test_every_call_is_listed_in_order(fetcher, record, report):
    record("--focus", "*:fetch", "./main", "0", "3")
    calls = report("--focus", "--each")["focused_calls"]
    assert [call["called_from"] for call in calls] == (["often"] * 3 + ["seldom"]) * 500
    assert [call["nested_calls"] for call in calls] == [4, 4, 4, 6] * 500


def test_a_flood_of_nested_calls_is_still_counted(fetcher, record, report):
    record("--focus", "*:fetch", "./main", "0", "20000")
    [fetch] = report("--focus")["focus"]
    counts = {row["function"]: row["count"] for row in fetch["nested"]}
    assert counts["read_it"] == 1500 + 500 * 20000
    assert report().call("read_it", "libouter.so")["timing"] == "estimated"


def test_focused_calls_may_nest(fetcher, record, report):
    record("--focus", "*:fetch", "--focus", "*:*_it", "./main", "100", "3")
    counts = {(row["caller"], row["function"]): row["count"] for row in report("--focus")["focus"]}
    assert counts == {("main", "fetch"): 2000, ("main", "read_it"): 100,
                      ("libouter.so", "open_it"): 2000, ("libouter.so", "read_it"): 3000,
                      ("libouter.so", "close_it"): 2000}


def test_a_pattern_that_matches_nothing_is_reported(record, report, report_text):
    assert "--focus must name" in record("--focus", "*:absent", "true").stderr
    assert report("--focus")["focus"] == []
    assert "no call of absent" in report_text("--focus=absent", status=1).stderr


def test_opencl_host_waits_in_finish(sampling, opencl, compile, record, report, tmp_path):
    compile("main", "opencl.c", "-lOpenCL")
    environment = {**os.environ, "POCL_CACHE_DIR": str(tmp_path / "cache")}
    alone = run(["./main"], tmp_path, env=environment).stdout
    assert record("--focus", "libOpenCL*:cl[EF]*", "./main", env=environment).stdout == alone
    rows = {row["function"]: row for row in report("--focus")["focus"]}
    finish = rows["clFinish"]
    assert finish["count"] == rows["clEnqueueNDRangeKernel"]["count"] == 20
    waited = max(finish["nested"], key=lambda row: row["blocked_ns"])
    assert waited["function"].startswith("pthread_cond_") and waited["blocked_ns"] > 0


def test_a_call_that_was_already_hot_is_put_in_order(compile, record, report):
    compile("libinner.so", INNER)
    compile("libouter.so", OUTER + "void warm(void) { for (int i = 99999; i--;) read_it(i); }",
            "-linner")
    compile("main", """void warm(void); int fetch(int);
            int main(void) { warm(); for (int i = 0; i < 100; i++) fetch(2); }""", "-louter")
    record("--focus", "*:fetch", "./main")
    series = [call["series"] for call in report("--focus", "--each")["focused_calls"]]
    assert series[0] == "open_it(rand), close_it; unordered: read_it"
    assert set(series[1:]) == {"open_it(rand), read_it x2, close_it"}
