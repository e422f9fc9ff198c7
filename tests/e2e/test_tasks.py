"""--tasks, on LLVM's runtime and on GCC's. Sleeps last at least as long as they are asked to."""

import os
import re
import shutil

import pytest

from harness import BUILD, line_of, read_profile, run

SOURCE = "openmp_tasks.c"
UNIT = 30e6


@pytest.fixture
def tasks(openmp_program, record, report):
    def recorded(way, threads=3):
        record(openmp_program, way, env=os.environ | {"OMP_NUM_THREADS": str(threads)})
        return report("--tasks")
    return recorded


def marked(result, mark):
    row, = (row for row in result["tasks"] if row["source"]["line"] == line_of(SOURCE, mark))
    return row


@pytest.mark.parametrize("threads", [1, 3])
def test_the_span_follows_dependences_whatever_the_schedule(tasks, threads):
    result = tasks("diamond", threads)
    first, readers, last = (marked(result, mark) for mark in ("FIRST", "READERS", "LAST"))
    assert [row["count"] for row in (first, readers, last)] == [1, 3, 1]
    assert readers["critical_ns"] == pytest.approx(readers["max_ns"], rel=0.2)
    assert result["span_ns"] >= 5.95 * UNIT
    assert result["work_ns"] - result["span_ns"] >= 3.9 * UNIT
    assert sum(row["critical_ns"] or 0 for row in result["tasks"]) == pytest.approx(
        result["span_ns"], abs=10)
    assert [(result["tasks"][arc["from"] - 1], result["tasks"][arc["to"] - 1], arc["count"])
            for arc in sorted(result["task_graph"], key=lambda arc: -arc["count"])
            if arc["kind"] == "precedes"] == [(first, readers, 3), (readers, last, 1)]


def test_groups_and_undeferred_tasks_lengthen_the_span(tasks):
    result = tasks("waits")
    assert result["span_ns"] >= 5.95 * UNIT
    assert result["work_ns"] - result["span_ns"] >= 0.95 * UNIT


def test_a_storm_is_counted_exactly_in_few_records(tasks, report):
    result = tasks("storm", 2)
    assert [row["count"] for row in result["tasks"] if row["kind"] == "task"] == [28656, 28656]
    sums, = report("--sql", "SELECT count(*) AS n, sum(count) AS tasks FROM tasks "
                   "WHERE kind = 'task'")["rows"]
    assert sums["tasks"] == 2 * 28656 > 10 * sums["n"]


def check_uneven(result):
    region, barrier = result["tasks"][0], marked(result, "BARRIER")
    assert line_of(SOURCE, "UNEVEN") - region["source"]["line"] in (0, 1)  # GCC's is the brace's
    assert (region["count"], region["threads"], barrier["count"]) == (2, 2, 4)
    assert region["total_ns"] >= 19 * UNIT
    assert region["waiting_ns"] > 4 * UNIT and barrier["waiting_ns"] > 2 * UNIT
    assert 2 * region["elapsed_ns"] == pytest.approx(
        region["total_ns"] + region["waiting_ns"] + barrier["waiting_ns"], rel=0.25)
    assert {row["source"]["line"] for row in result["findings"] if row["cause"] == "imbalance"} == {
        region["source"]["line"], barrier["source"]["line"]}


def test_idle_time_goes_to_each_barrier(tasks):
    result = tasks("uneven")
    check_uneven(result)
    assert result["span_ns"] >= 15.9 * UNIT and result["serial_ns"] >= 1.9 * UNIT


def test_libgomp_gets_regions_and_barriers_from_its_calls(compile, record, report):
    record(compile("main", SOURCE, "-fopenmp"), "uneven")
    result = report("--tasks")
    check_uneven(result)
    assert result["span_ns"] is None
    assert result["tasks"][0]["total_ns"] <= 2 * result["tasks"][0]["elapsed_ns"] + 2


def test_a_finding_without_a_line_names_its_function(compile, record, report):
    record(compile("main", SOURCE, "-fopenmp", "-g0"), "uneven")
    result = report("--tasks")
    assert {row["under"] for row in result["findings"]} == {row["within"] for row in result["tasks"]
                                                            if row["waiting_ns"] > UNIT} != {None}


def test_llvms_runtime_in_libgomps_place_gives_each_region_once(openmp_program, compile, record,
                                                                report, tmp_path):
    llvms = re.search(r"libomp.so\S* => (\S+)", run(["ldd", openmp_program], tmp_path).stdout)[1]
    compile("main", SOURCE, "-fopenmp")
    (tmp_path / "libgomp.so.1").symlink_to(llvms)
    record("./main", "uneven")
    result = report("--tasks")
    assert [row["count"] for row in result["tasks"] if row["kind"] == "parallel"] == [2]
    assert result["span_ns"] >= 15.9 * UNIT


def test_a_build_without_the_adapter_says_so(openmp_program, tmp_path):
    for name in ("scaler-record", "libscaler-shim.so"):
        shutil.copy(BUILD / name, tmp_path)
    run([tmp_path / "scaler-record", openmp_program, "diamond"], tmp_path)
    result = read_profile(tmp_path, "--tasks")
    assert result.warns("libscaler-openmp.so") and result["work_ns"] is None
