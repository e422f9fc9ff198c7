"""Adapters: how they are loaded, and how a device's work enters the timeline.

CUDA is tested against stand-ins for the driver and for CUPTI, whose GPU only keeps time.
"""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from harness import BUILD, TOP, compile_source, line_of, own_findings, read_profile, run, started

MS = 1e6
BLUR = "_Z4blurPf"


@pytest.fixture
def bare_recorder(tmp_path):
    """A copy of the recorder that has the shim beside it, and no adapter."""
    (tmp_path / "bare").mkdir()
    for name in ("scaler-record", "libscaler-shim.so"):
        shutil.copy(BUILD / name, tmp_path / "bare")
    return tmp_path / "bare" / "scaler-record"


def device_events(report_text):
    events = json.loads(report_text("--export", "trace").stdout)["traceEvents"]
    return [event for event in events if event.get("args", {}).get("component") == "[device]"]


def test_other_programs_get_no_adapter(record):
    assert set(re.findall(r"libscaler-\w+", record("cat", "/proc/self/maps").stdout)) == {
        "libscaler-shim"}


ASKER = """
#include <stdio.h>
#include <stdlib.h>
void ask(void) { puts(getenv("OPENCL_LAYERS") ?: "none"); }
"""


def test_a_build_without_an_adapter_says_what_it_lacks(compile, bare_recorder, tmp_path):
    compile("libOpenCL-asker.so", ASKER, "-Wl,-soname,libOpenCL-asker.so")
    compile("main", "void ask(void); int main() { ask(); }", "-lOpenCL-asker")
    assert run([bare_recorder, "./main"], tmp_path).stdout == "none\n"
    assert read_profile(tmp_path).warns("lacks libscaler-opencl.so; build it again with opencl-c")

    (bare_recorder.parent / "libscaler-opencl.so").touch()
    answer = run([bare_recorder, "./main"], tmp_path, env=os.environ | {"OPENCL_LAYERS": "own.so"})
    assert [Path(path).name for path in answer.stdout.strip().split(":")] == [
        "libscaler-opencl.so", "own.so"]


WRAPPER = """
#include <string.h>
#include "interpose/adapters/adapter.h"
const struct adapter_host *scaler_host;
int cuptiStep(int n);
static int twice(int n) { return cuptiStep(cuptiStep(n)); }
void *scaler_wrap(const char *symbol)
{
    scaler_host->warn(symbol);
    return strcmp(symbol, "cuptiStep") ? NULL : twice;
}
"""
STEPPER = """
#include <stdio.h>
int cuptiStep(int), cuptiOther(int);
int main() { int n = 0; for (int i = 0; i < 50000; i++) n = cuptiOther(cuptiStep(n));
             printf("%d", n); }
"""


@pytest.mark.parametrize("binding", ["lazy", "now"])
def test_an_adapter_may_stand_in_for_functions(compile, bare_recorder, tmp_path, binding):
    compile("libcupti.so", "int cuptiStep(int n) { return n + 1; }"
            "int cuptiOther(int n) { return n; }", "-Wl,-soname,libcupti.so")
    shutil.move(compile("libscaler-cuda.so", WRAPPER, f"-I{TOP}", "-lcupti"), bare_recorder.parent)
    compile("main", STEPPER, "-lcupti", f"-Wl,-z,{binding}")
    assert run([bare_recorder, "./main"], tmp_path).stdout == "100000"
    profile = read_profile(tmp_path)
    assert profile.warns("cuptiOther")
    assert {call: count for call, count in profile.counts().items() if "cupti" in call[2]} == {
        ("main", "libcupti.so", "cuptiStep"): 50000, ("main", "libcupti.so", "cuptiOther"): 50000}
    assert not [row for row in profile["components"] if "scaler" in row["name"]]


@pytest.mark.parametrize("options", [[], ["--no-perf", "--no-stacks"]])
def test_a_wait_is_blamed_on_the_kernel(cuda, report, options):
    cuda("plain", 10, 20000, *options)
    wait = report("--waits")["waits"][0]
    assert (wait["waits_for"], wait["function"]) == ("device", "cuCtxSynchronize")
    assert wait["count"] in (10, 11)  # the last call has nothing to wait for
    assert wait["blame"].items() >= {"component": "[device]", "function": BLUR}.items()
    assert wait["wall_ns"] > 150 * MS


def test_a_wait_for_the_driver_is_not_blamed_on_the_kernel(cuda, report, report_text):
    cuda("plain", 10, 2000, WAKE_US="20000")
    wait = report("--waits")["waits"][0]
    assert (wait["waits_for"], wait["blame"]["function"]) == ("device", None)
    assert "with no kernel or copy running" in " ".join(report_text().stdout.split())


def test_what_if_shortens_a_kernel_until_another_stream_is_the_limit(cuda, report):
    cuda("streams", 10, 40000)
    wall_ns = report()["run"]["wall_ns"]

    def gain_ms(pattern):
        return (wall_ns - report("--what-if", pattern)["predicted_wall_ns"]) / MS
    assert gain_ms(f"[device]:{BLUR}=25") == pytest.approx(100, abs=25)
    assert gain_ms(f"[device]:{BLUR}=100") == pytest.approx(200, abs=40)
    assert gain_ms("*:scale=100") == pytest.approx(0, abs=25)


def test_a_wait_is_shared_among_the_kernels_that_ran_during_it(cuda, report):
    cuda("streams", 5, 40000)
    blur, scale = (row["awaited_ns"] for row in report("--devices")["kernels"])
    assert 0 < scale <= 5 * 10.1 * MS and 2 * scale < blur <= 5 * 30.5 * MS


def test_a_device_has_a_lane_for_each_kernel_at_once(cuda, report_text):
    cuda("streams", 5, 40000)
    events = device_events(report_text)
    assert sorted((event["name"], event["dur"]) for event in events) == (
        5 * [("blur", 40000)] + 5 * [("scale", 20000)])
    assert len({event["tid"] for event in events}) == 2


def test_traces_link_each_launch_and_each_wait(cuda, report_text, tmp_path):
    cuda("plain", 3, 40000)
    events = json.loads(report_text("--export", "trace").stdout)["traceEvents"]
    kernels = device_events(report_text)
    ends = {(event["name"], event["ph"]): [] for event in events if event["ph"] in "sf"}
    for event in (event for event in events if event["ph"] in "sf"):
        ends[event["name"], event["ph"]].append((event["tid"], event["ts"]))
    assert ends["launch", "f"] == [(kernel["tid"], kernel["ts"]) for kernel in kernels]
    assert ends["wake", "s"] == [(kernel["tid"], pytest.approx(kernel["ts"] + 40000, abs=50))
                                 for kernel in kernels]
    assert {tid for tid, _ in ends["launch", "s"] + ends["wake", "f"]} == {kernels[0]["pid"]}

    report_text("--export", "paje", "-o", "out.paje")
    dump = run(["pj_dump", "out.paje"], tmp_path).stdout
    links = [line.split(", ") for line in dump.splitlines() if line.startswith("Link")]
    assert sorted((link[6], "GPU 0" in link[7], "GPU 0" in link[8]) for link in links) == (
        3 * [("launch", False, True)] + 3 * [("wake", True, False)])
    (tmp_path / "out.csv").write_text(dump)

    report_text("--export", "paraver", "-o", "out.prv")
    records = [line.split(":") for line in (tmp_path / "out.prv").read_text().splitlines()[1:]]
    assert [(record[4], record[10], record[14]) for record in records if record[0] == "3"] == (
        3 * [("1", "2", "0"), ("2", "1", "1")])
    assert [int(record[5]) for record in records] == sorted(int(record[5]) for record in records)
    for trace in ("out.csv", "out.prv"):
        assert "GPU 0" in report_text("-i", trace, "--json").stdout


def test_a_storm_is_folded_and_keeps_its_time(cuda, report_text, tmp_path):
    cuda("storm", 40000, 2, "--no-perf")
    events = device_events(report_text)
    assert sum(event["dur"] for event in events) == pytest.approx(80000, rel=0.01)
    assert len(events) < 10000


def test_devices_has_each_kernel_and_copy_with_its_line(cuda, report):
    cuda("copy", 10, 5000)
    view = report("--devices")
    rows = report("--sql", "SELECT function, sum(count) AS count, sum(total_ns) AS total_ns"
                  " FROM launches WHERE kind = 'kernel' GROUP BY 1 ORDER BY 3 DESC")["rows"]
    assert [tuple(row.values()) for row in rows] == [
        (row["name"], row["count"], row["total_ns"]) for row in view["kernels"]]
    assert [(row["name"], row["device"], row["count"], row["total_ns"], row["source"]["line"])
            for row in view["kernels"] + view["copies"]] == [
        (BLUR, "GPU 0", 10, 50 * MS, line_of("cuda/main.c", "BLUR")),
        ("host to device", "GPU 0", 10, 150 * MS, line_of("cuda/main.c", "COPY"))]
    assert view["copies"][0]["bytes"] == 150_000_000
    assert view["devices"][0]["busy_ns"] == 200 * MS
    findings = {row["reason"]: row for row in view["findings"] if "copies take" in row["text"]}
    assert findings["device-copies"]["source"]["line"] == line_of("cuda/main.c", "COPY")


def test_a_starving_device_names_the_hosts_work(sampling, cuda, report):
    cuda("starve", 10, 10000)
    view = report("--devices")
    findings = {row["reason"]: row for row in view["findings"]}
    assert view["devices"][0]["starved_ns"] >= 9 * 19.9 * MS
    assert findings["device-starved"]["source"]["function"] == "prepare"
    assert findings["device-sync"]["source"]["line"] == line_of("cuda/main.c", "SYNC")
    assert len(view["findings"]) == 2


def test_kernels_that_are_too_small(cuda, report):
    cuda("storm", 20000, 2)
    view = report("--devices")
    assert [(row["count"], row["total_ns"]) for row in view["kernels"]] == [(20000, 40 * MS)]
    assert "small-kernels" in [row["reason"] for row in view["findings"]]


def test_a_diff_blames_the_kernel_that_grew_and_not_the_longest(cuda, report):
    cuda("tail", 3, 1000, "-o", "base")
    cuda("tail", 3, 35000, "-o", "new")
    result = report("--diff", "base", "new", "--devices")
    first, kernel = own_findings(result)[0], result["kernels"][0]
    assert (first["reason"], first["blame"]["function"], first["source"]["line"]) == (
        "device-sync", "sharpen", line_of("cuda/main.c", "SHARPEN"))
    assert (kernel["name"], kernel["change_ns"]) == ("sharpen", 3 * 34 * MS)


def test_a_diff_blames_the_kernel_though_the_host_is_preempted_as_it_spins(
        sampling, cuda_folder, record, report, tmp_path):
    pinned = ["taskset", "-c", min(os.sched_getaffinity(0))]
    with started([*pinned, "sh", "-c", "for i in 1 2 3; do while :; do :; done & done; wait"],
                 tmp_path):
        for side, us in (("base", 1000), ("new", 150000)):
            record("-o", side, *pinned, cuda_folder / "main", "tail", 3, us)
    first = report("--diff", "base", "new")["findings"][0]
    assert (first["reason"], first["blame"]["function"]) == ("device-sync", "sharpen")
    assert first["wall_ns"] > 250 * MS


def test_a_diff_blames_the_slower_kernel(cuda, report):
    cuda("plain", 5, 4000, "-o", "base", "--repeat", "3")
    cuda("plain", 5, 40000, "-o", "new", "--repeat", "3")
    first = own_findings(report("--diff", "base", "new"))[0]
    assert (first["reason"], first["function"], first["blame"]["function"]) == (
        "device-sync", "cuCtxSynchronize", BLUR)


@pytest.mark.parametrize("loss", ["DROP", "UNTIMED"])
def test_records_that_cupti_loses_are_counted(cuda, report, report_text, loss):
    cuda("plain", 12, 1000, **{loss: "4"})
    assert report().warns("3 operations are missing")
    assert len(device_events(report_text)) == 9


def test_a_program_that_wants_cupti_gets_it(cuda, report, report_text):
    assert cuda("subscribe", 3, 1000).stdout == "0\n"
    assert report().warns("uses CUPTI itself")
    assert len(device_events(report_text)) == 3


@pytest.fixture(scope="session")
def opencl_run(opencl, tmp_path_factory):
    """The folder of a recording on PoCL; what the program printed alone, and while recorded."""
    folder = tmp_path_factory.mktemp("opencl")
    environment = os.environ | {"POCL_CACHE_DIR": str(folder / "cache")}
    compile_source(folder, "main", "opencl_queues.c", "-lOpenCL")
    alone = run(["./main"], folder, status=None, env=environment)
    if alone.returncode == 77:
        pytest.skip("there is no OpenCL device")
    return folder, alone, run([BUILD / "scaler-record", "-q", "./main"], folder, env=environment)


def test_opencl_shows_the_program_what_it_asked_for(opencl_run):
    _, alone, recorded = opencl_run
    assert alone.stdout.count("times -7\n") == 3
    assert recorded.stdout == alone.stdout


def test_an_opencl_loader_without_layers_gives_as_much(opencl_run, record, report, tmp_path):
    folder, alone, _ = opencl_run
    loader = Path(re.search(r"libOpenCL.so.1 => (\S+)", run(["ldd", "main"], folder).stdout)[1])
    (tmp_path / loader.name).write_bytes(loader.read_bytes().replace(b"_LAYERS", b"_NOTHIN"))
    environment = {"LD_LIBRARY_PATH": str(tmp_path), "POCL_CACHE_DIR": str(folder / "cache")}
    assert record(folder / "main", env=os.environ | environment).stdout == alone.stdout

    def operations(view):
        return sorted((row["name"], row["count"], row["source"]["line"])
                      for row in view["kernels"] + view["copies"])
    assert operations(report("--devices")) == operations(read_profile(folder, "--devices"))


def test_opencl_waits_are_for_the_device_and_not_for_the_drivers_threads(opencl_run):
    waits = read_profile(opencl_run[0], "--waits")["waits"]
    wait = next(wait for wait in waits if wait["function"] == "clWaitForEvents")
    assert (wait["waits_for"], wait["count"], wait["blame"]["function"]) == ("device", 4, "blur")


def test_opencl_kernels_and_copies_of_every_queue(opencl_run):
    folder, _, recorded = opencl_run
    view = read_profile(folder, "--devices")
    [kernel] = view["kernels"]
    assert (kernel["name"], kernel["count"], kernel["source"]["line"]) == (
        "blur", 4, line_of("opencl_queues.c", "BLUR"))
    assert kernel["total_ns"] > int(recorded.stderr) > 0
    assert {row["name"]: (row["count"], row["bytes"]) for row in view["copies"]} == {
        "host to device": (4, 65536), "device to host": (4, 65536), "fill": (1, 16384)}
