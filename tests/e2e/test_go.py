"""Goroutines, and the threads that Go's runtime keeps.

They test the go in $PATH, and also each one that $SCALER_TEST_GOS lists, with colons between.
"""

import os
import platform
import re
import shutil

import pytest

from harness import run

GOS = ["go", *filter(None, os.environ.get("SCALER_TEST_GOS", "").split(":"))]

SOURCE = """\
package main
import ("os"; "runtime"; "sync"; "time")
func mix(h, i int) int { return (h*31 + i) % 65521 }
func crunch(group *sync.WaitGroup) {
    h := 1
    for i := 0; i < 5e7; i++ { h = mix(h, i) }
    group.Add(-1 + h>>20)
}
func nap() {
    time.Sleep(300 * time.Millisecond)
}
func receive() {
    os.Stdin.Read(make([]byte, 1))
}
func trace(buffer []byte) {
    for i := 0; i < 150000; i++ {
        runtime.Stack(buffer, false)
    }
}
func main() {
    var group sync.WaitGroup
    switch os.Args[1] {
    case "work":
        group.Add(1)
        go crunch(&group)
        group.Wait()
    case "wait":
        time.Sleep(30 * time.Millisecond) // while the runtime starts its own goroutines
        nap()
        receive()
    case "switch":
        trace(make([]byte, 999))
    }
}
"""


@pytest.fixture(scope="module", params=GOS)
def program(request, sampling, tmp_path_factory):
    if not shutil.which(request.param):
        pytest.skip("Go is not installed")
    folder = tmp_path_factory.mktemp("go")
    (folder / "main.go").write_text(SOURCE)
    run([request.param, "build", "-ldflags=-s -w", "main.go"], folder)
    return str(folder / "main")


def test_idle_threads_are_no_finding(program, record, report, report_text, folded):
    record(program, "work")
    assert re.search(r"Hot path: main\.(mix|crunch) \(main.go:[36]\)", report_text().stdout)
    assert folded("cpu")("goexit[^;]*;main.main.[^;]*;main.crunch;main.mix") > 0
    blocked = [row for row in report("--waits")["waits"] if row["waits_for"] != "preempted"]
    assert sum(row["blocked_ns"] for row in blocked) > 20 * sum(row["wall_ns"] for row in blocked)
    assert not report("--waits")["cycles"]
    assert {row["cause"] for row in report("--scaling")["findings"]} == {"serial-phase"}


def test_waits_go_to_the_goroutine_that_they_delay(program, record, report, report_text):
    record("sh", "-c", f"(sleep 0.7; echo) | {program} wait")
    rows = {row["source"]["line"]: row for row in report("--waits")["waits"]
            if row["source"] and row["source"]["function"] in
            ("main.nap", "main.receive")}
    assert {line: row["waits_for"] for line, row in rows.items()} == {10: "sleep", 13: "pipe"}
    record(program, "wait", input="\n")
    assert re.search(r"Hot path: main.nap \(main.go:10\)", report_text().stdout)
    finding = report("--scaling")["findings"][0]
    assert (finding["cause"], finding["source"]["line"]) == ("sleep", 10)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 follows that switch")
def test_a_sample_on_the_system_stack_has_its_goroutines_callers(program, record, folded):
    record(program, "switch")
    time = folded("cpu")
    assert time("goexit.*;main.main;main.trace;.*systemstack") > 0.5 * time("systemstack") > 0
