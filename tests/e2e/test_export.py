"""Each export is read back by a real reader, or by the letter of its format, with its totals."""

import csv
import gzip
import io
import json
import re
from collections import Counter

import pytest

from harness import RECORD, REPORT, compile_source, read_profile, run

FLAME_GRAPH = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"
# The library's file, and a thread.
LIBRARY = '=cmd() "a";b,#<c>&lt;\\\n 1.so'
THREAD = '</script>\n",# 1'
SOURCE = r"""
#include <dlfcn.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <unistd.h>
static void *helper(void *name) { prctl(PR_SET_NAME, name); usleep(150000); return NULL; }
int main(int argc, char **argv)
{
    pthread_t thread;
    pthread_create(&thread, NULL, helper, argv[2]);
    return !dlopen(argv[1], RTLD_NOW) || pthread_join(thread, NULL);
}
"""
PLUGIN = r"""
#include <unistd.h>
__attribute__((constructor)) static void work(void)
{
    for (volatile long i = 0; i < 100000000; i++);
    usleep(20000);
}
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory, sampling):
    """Holds a job of two parts."""
    folder = tmp_path_factory.mktemp("export")
    compile_source(folder, "main", SOURCE)
    compile_source(folder, "plugin.so", PLUGIN).rename(folder / LIBRARY)
    for part in "ab":
        run([RECORD, f"--part={part}", "./main", f"./{LIBRARY}", THREAD], folder)
    return folder


@pytest.fixture
def export(folder):
    return lambda *words, **options: run([REPORT, "--export", *words], folder, **options).stdout


def thread_ns(folder):
    return sum(row["time_ns"] for row in read_profile(folder, "--threads")["threads"])


def states_of(folder, *flags):
    return {row["name"]: row["time_ns"]
            for row in read_profile(folder, "--overview", *flags)["states"]}


def folded_total(text):
    return sum(int(line.rpartition(" ")[2]) for line in text.splitlines())


def test_folded_stacks_make_a_flame_graph(folder, export):
    cpu, off_cpu, wall = (export(f"folded:{time}") for time in ("cpu", "off-cpu", "wall"))
    components = read_profile(folder)["components"]
    assert folded_total(cpu) < folded_total(export("folded")) <= folded_total(wall)
    assert folded_total(wall) == folded_total(cpu) + folded_total(off_cpu)
    assert folded_total(wall) == pytest.approx(sum(row["self_ns"] for row in components), rel=0.05)
    assert folded_total(off_cpu) == pytest.approx(sum(row["off_cpu_ns"] for row in components),
                                                  rel=0.01)
    graph = run(["perl", FLAME_GRAPH], folder, input=wall)
    assert not graph.stderr and f"all ({folded_total(wall):,} samples" in graph.stdout
    assert "usleep" in graph.stdout and "<c>" not in graph.stdout


def fields_of(data):
    """A protocol buffer's fields, as lists of numbers or bytes by tag."""
    stream, fields = io.BytesIO(data), {}
    while stream.tell() < len(data):
        key, value = varint(stream), varint(stream)
        fields.setdefault(key >> 3, []).append(stream.read(value) if key & 7 else value)
    return fields


def varint(stream):
    byte = stream.read(1)[0]
    return byte if byte < 128 else byte - 128 + 128 * varint(stream)


def packed(data):
    stream = io.BytesIO(data)
    return [varint(stream) for _ in range(sum(byte < 128 for byte in data))]


def test_pprof_has_the_stacks_times(folder, export, tmp_path):
    export("pprof:wall", "-o", tmp_path / "out")
    profile = fields_of(gzip.decompress((tmp_path / "out").read_bytes()))
    strings = [text.decode() for text in profile[6]]
    types = [strings[fields_of(kind)[1][0]] for kind in profile[1]]
    assert (strings[0], types, strings[profile[14][0]]) == (
        "", ["cpu", "off-cpu", "wall", "active"], "wall")
    samples = [fields_of(sample) for sample in profile[2]]
    for index, time in enumerate(types):
        assert sum(packed(sample[2][0])[index] for sample in samples) == pytest.approx(
            folded_total(export(f"folded:{time}")), abs=len(samples))
    locations = {fields_of(location)[1][0] for location in profile[4]}
    assert all(set(packed(sample[1][0])) <= locations for sample in samples)


def test_trace_events_never_overlap(folder, export):
    events = json.loads(export("trace"))["traceEvents"]
    names = {event["tid"]: event["args"]["name"] for event in events
             if event["name"] == "thread_name"}
    ends, total_ns = Counter(), 0
    for event in (event for event in events if event["ph"] == "X"):
        start_ns, duration_ns = round(event["ts"] * 1e3), round(event["dur"] * 1e3)
        assert start_ns >= ends[event["tid"]] and duration_ns > 0
        ends[event["tid"]] = start_ns + duration_ns
        total_ns += duration_ns
    assert ends.keys() == names.keys() and len(names) == 4
    assert any(name.startswith(THREAD) for name in names.values())
    assert LIBRARY in {event["args"].get("component") for event in events}
    assert total_ns == pytest.approx(thread_ns(folder), rel=1e-3)


def test_pj_dump_reads_paje(folder, export, tmp_path):
    dumped = run(["pj_dump", "--float-precision=9"], folder, input=export("paje"))
    rows = [line.split(", ") for line in dumped.stdout.splitlines()]
    assert not dumped.stderr and {len(row) for row in rows} == {7, 8}
    assert sum(float(row[5]) for row in rows if row[0] == "State") == pytest.approx(
        thread_ns(folder) / 1e9, rel=1e-3)

    (tmp_path / "dumped").write_text(dumped.stdout)
    back = read_profile(tmp_path, "-i", "dumped")
    assert sorted(row["time_ns"] for row in back["states"]) == pytest.approx(
        sorted(states_of(folder, "--thread=*").values()), abs=1000)
    assert sum(node["rows"] == 1 and node["depth"] >= 4 for node in back["nodes"]) == 4


def test_paraver_reads_back(folder, export, tmp_path):
    export("paraver", "-o", tmp_path / "out.prv")
    header, *lines = (tmp_path / "out.prv").read_text().splitlines()
    assert re.fullmatch(r"#Paraver \(\d\d/\d\d/\d{4} at \d\d:\d\d\):\d+_ns:1\(\d+\):1:2\(2:1,2:1\)",
                        header)
    records = [list(map(int, line.split(":"))) for line in lines]
    assert records == sorted(records, key=lambda record: (record[5], -record[0]))
    assert all(record[7] for record in records if record[0] == 1)
    assert "STATES\n0 Idle\n1 Running\n" in (tmp_path / "out.pcf").read_text()
    assert len((tmp_path / "out.row").read_text().splitlines()) == 3 + 4 + 6

    back = states_of(tmp_path, "-i", "out.prv")
    ours = states_of(folder, "--by=state", "--thread=*")
    assert back["Running"] == pytest.approx(ours["[running]"], abs=2)
    assert back["Sleeping"] == pytest.approx(ours["[sleep]"], abs=2)


def test_dot_draws_the_flow(folder, export):
    drawn = run(["dot", "-Tjson"], folder, input=export("dot"))
    graph, profile = json.loads(drawn.stdout), read_profile(folder)
    assert not drawn.stderr
    assert sum(int(edge["calls"]) for edge in graph["edges"]) == profile.counts().total()
    assert sum(int(node["self_ns"]) for node in graph["objects"]) == sum(
        row["self_ns"] for row in profile["components"])
    assert LIBRARY.replace("\n", r"\x0a") in {
        step.get("text") for node in graph["objects"] for step in node["_ldraw_"]}


def test_csv_holds_a_table_and_no_formula(folder, export):
    profile = read_profile(folder)
    rows = list(csv.DictReader(io.StringIO(export("csv"))))
    assert [int(row["self_ns"]) for row in rows] == [
        row["self_ns"] for row in profile["components"]]
    assert "'" + LIBRARY in [row["name"] for row in rows]
    calls = list(csv.DictReader(io.StringIO(export("csv:calls", "--limit=2"))))
    assert [row["symbol"] for row in calls] == [row["symbol"] for row in profile["calls"][:2]]


@pytest.mark.parametrize("words, cause", [
    (["svg"], "one of pprof, folded"), (["dot:x"], "one of"),
    (["folded:x"], "cpu, off-cpu, wall or active"),
    (["csv:x"], "run, components"), (["paraver"], "-o NAME.prv"),
    (["dot", "--calls"], "does not go with"), (["csv", "--json"], "choose one")])
def test_mistakes(folder, words, cause):
    assert cause in run([REPORT, "--export", *words], folder, status=2).stderr


@pytest.mark.parametrize("name", ["pprof", "folded", "firefox", "trace", "paje", "dot", "csv"])
def test_a_failure_is_reported_and_spoils_no_file(folder, export, tmp_path, name):
    (tmp_path / "out").write_text("earlier")
    export(name, "-i", "missing", "-o", tmp_path / "out", status=1)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]
    assert "No space" in run([REPORT, "--export", name, "-o", "/dev/full"], folder, status=1).stderr
