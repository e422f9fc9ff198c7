"""It weighs nanoseconds against each other, so the machine must be otherwise idle."""

import os

from harness import line_of


def test_tasks_that_do_less_than_they_cost_are_a_finding(openmp_program, record, report):
    record(openmp_program, "crumbs", env=os.environ | {"OMP_NUM_THREADS": "2"})
    assert [row["source"]["line"] for row in report("--tasks")["findings"]
            if row["reason"] == "small-tasks"] == [line_of("openmp_tasks.c", "CRUMBS")]


def test_a_diff_finds_the_tasks_that_became_too_small(openmp_program, record, report):
    for way in ("coarsely", "finely"):
        record("-o", way, "--repeat", 3, openmp_program, "cut", way,
               env=os.environ | {"OMP_NUM_THREADS": "2"})
    result = report("--diff", "coarsely", "finely", "--tasks")
    first, line = result["findings"][0], line_of("openmp_tasks.c", "CUT")
    assert (first["cause"], first["reason"], first["source"]["line"]) == (
        "more-calls", "small-tasks", line)
    assert [(row["base_calls"], row["new_calls"]) for row in result["tasks"]
            if row["kind"] == "task"] == [(100, 1000000)]
