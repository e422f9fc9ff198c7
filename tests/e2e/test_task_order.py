"""OpenMP's waits in the views that follow dependencies, and in the exports."""

import pytest

from harness import BUILD, PROGRAMS, run
from links import exported_links

MS = 1e6


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    if not (BUILD / "libscaler-openmp.so").exists():
        pytest.skip("this build lacks OMPT's header")
    folder = tmp_path_factory.mktemp("lateness")
    run(["clang", "-O1", "-g", "-fopenmp", "-o", "main", PROGRAMS / "openmp_lateness.c"], folder)
    return folder / "main"


def gain(report, function):
    result = report("--what-if", f"main:{function}=100")
    return result["wall_ns"] - result["predicted_wall_ns"]


@pytest.mark.parametrize("way", ["chain", "taskwait", "barrier", "regions"])
def test_an_idle_thread_waits_for_the_late_one(sampling, program, record, report, way):
    record(program, way, 3, 10000, 70000)
    waits = [row for row in report("--waits")["waits"] if row["waits_for"] == "barrier"]
    assert waits[0]["blame"].items() >= {"function": "beta", "guessed": False}.items()
    assert gain(report, "beta") > 100 * MS > gain(report, "alpha")


def test_libgomp_has_its_barriers_from_samples(sampling, compile, record, report):
    record(compile("main", "openmp_lateness.c", "-fopenmp"),
           "barrier", 3, 10000, 70000)
    waits = [row for row in report("--waits")["waits"] if row["waits_for"] == "barrier"]
    assert (waits[0]["function"], waits[0]["blame"]["function"]) == ("GOMP_barrier", "beta")
    # Of 180 ms; but a thread that is preempted as it spins leaves no sample to tell that it waits.
    assert gain(report, "beta") > max(40 * MS, 3 * gain(report, "alpha"))


def test_brief_waits_are_summed_and_keep_their_time(program, record, report, report_text, tmp_path):
    record(program, "barrier", 3000, 10, 50)
    idle_ns = sum(row["waiting_ns"] or 0 for row in report("--tasks")["tasks"])
    result = report("--waits")
    assert sum(row["blocked_ns"] for row in result["waits"]
               if row["function"] == "__kmpc_barrier" and row["waits_for"] == "barrier"
               ) == pytest.approx(idle_ns, rel=0.1)
    links = exported_links(report_text, tmp_path)
    assert links["barrier"] <= 2 * (report()["run"]["wall_ns"] / (0.4 * MS) + 1)


@pytest.mark.parametrize("way, names", [("regions", {"barrier", "fork"}),
                                        ("taskwait", {"task"})])
def test_the_exports_link_the_threads(program, record, report_text, tmp_path, way, names):
    record(program, way, 4, 10000, 30000)
    assert set(exported_links(report_text, tmp_path)) >= names


SOLVER = """
#include <omp.h>
#include "%s"
__attribute__((noinline)) static void prepare(void) { for (volatile int i = 0; i < 2e8; i++); }
int solve(void) {
    prepare();
#pragma omp parallel num_threads(2)
    busy_for(omp_get_thread_num() ? 100000 : 1000);
    return 0;
}
""" % (PROGRAMS / "busy_for.h")


def test_a_call_that_holds_the_whole_run_names_no_phase(sampling, compile, record, report):
    compile("libsolver.so", SOLVER, "-fopenmp")
    record(compile("main", "int solve(void); int main(void) { return solve(); }", "-O2",
                   "-lsolver"))
    phases = [row["function"] for row in report("--scaling")["findings"]
              if row["cause"] == "serial-phase"]
    assert "prepare" in phases and "solve" not in phases
