"""Programs whose time is in no one function, or in one process of many."""

import pytest

from harness import own_findings

FUNCTIONS = 150
STEP = "__attribute__((noipa)) void step{0}(void) {{ for (volatile int i = 0; i < 3000; i++); }}\n"
FLAT = "".join(STEP.format(n) for n in range(FUNCTIONS)) + f"""
#include <stdlib.h>
__attribute__((noipa)) void all_passes(int rounds)
{{
    while (rounds--) {{ {"".join(f"step{n}();" for n in range(FUNCTIONS))} }}
}}
int main(int argc, char **argv) {{ all_passes(atoi(argv[1])); return argc != 2; }}
"""


@pytest.fixture
def jobs(compile, record, report):
    compile("main", FLAT)
    record("sh", "-c", "./main 10 & ./main 11; ./main 1000; wait")
    if not report()["events"]:
        pytest.skip("the kernel refuses perf events")


def test_flat_time_is_named_by_its_caller_and_process(jobs, report, report_text):
    mostly = report()["mostly"]
    assert (mostly["function"], mostly["process"]) == ("all_passes", "main 1000")
    assert "is under all_passes" in report_text().stdout
    scaling = report("--scaling")
    assert scaling["lone_process"] == "main 1000"
    assert sum(row["wall_ns"] for row in scaling["findings"] if row["cause"] == "serial-phase"
               ) > 0.8 * next(row["on_cpu_ns"] for row in report()["components"]
                              if row["name"] == "main")


def test_without_lines_a_slowdown_is_named_by_its_caller(compile, record, report):
    compile("main", FLAT, "-g0")
    record("--repeat=3", "--baseline=./main 20", "./main", "1500")
    if not report()["events"]:
        pytest.skip("the kernel refuses perf events")
    first = own_findings(report("--diff"))[0]
    assert (first["cause"], first["under"]) == ("own-code", "all_passes")
