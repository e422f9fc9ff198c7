"""The overview, of recordings and of other tools' traces whose answer is known."""

import gzip
import json
import os
import random

import pytest

from harness import REPORT, run

NESTED = """\
Container, 0, 0, 0, 10, 10, 0
Container, 0, HOST, 0, 10, 10, left
Container, left, PROCESS, 0, 10, 10, worker
State, worker, STATE, 0.000000, 10.000000, 10.000000, 0.000000, main
State, worker, STATE, 2.000000, 6.000000, 4.000000, 1.000000, solve(int, int)
State, worker, STATE, 3.000000, 4.000000, 1.000000, 2.000000, wait
Event, worker, MARK, 5.000000, x
Container, 0, HOST, 0, 10, 10, right
Container, right, PROCESS, 0, 10, 10, worker
State, worker, STATE, 0.000000, 5.000000, 5.000000, 0.000000, wait
"""
NESTED_SECONDS = {"main": 6, "solve(int, int)": 3, "wait": 6}

PARAVER = """\
#Paraver (01/02/2020 at 10:00):6000000:2(1,1):1:2(2:1,1:2),1
c:1:1:2:1:2
1:1:1:1:1:0:6000000:1
1:1:1:1:2:0:2000000:0
2:1:1:1:1:100:5000:1
1:2:1:2:1:1000000:4000000:5
3:1:1:1:1:10:10:2:1:2:1:20:20:8:0
"""

SLEEPER = r"""
#include <pthread.h>
#include <time.h>
#include <unistd.h>
static void *nap(void *unused) { usleep(300000); return unused; }
int main()
{
    pthread_t thread;
    usleep(300000);
    pthread_create(&thread, NULL, nap, NULL);
    return pthread_join(thread, NULL);
}
"""


def seconds(overview):
    return {row["name"]: pytest.approx(row["time_ns"] / 1e9) for row in overview["states"]}


def best_blocks(overview, form="spatiotemporal"):
    return overview[form]["partitions"][overview[form]["best"]]["blocks"]


@pytest.fixture
def overview_of(tmp_path, report):
    def read(content, *flags, name="trace"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return report("-i", name, *flags)
    return read


def ranks_trace(ranks, slow, stalled, steps=120):
    """Steps of a second: computing, then waiting. The stall is from 70 to 74 s."""
    noise = random.Random(1)
    lines = []
    for rank in range(ranks):
        if rank % 8 == 0:
            lines.append(f"Container, 0, HOST, 0, {steps}, {steps}, host{rank // 8}")
        lines.append(f"Container, host{rank // 8}, RANK, 0, {steps}, {steps}, rank{rank}")
        for step in range(steps):
            work = (0.9 if rank == slow else 0.5) * noise.uniform(0.95, 1.05)
            name = "write" if rank in stalled and 70 <= step < 74 else "compute"
            lines.append(f"State, rank{rank}, S, {step}, {step + work:f}, {work:f}, 0, {name}")
            lines.append(f"State, rank{rank}, S, {step + work:f}, {step + 1}, {1 - work:f}, 0, "
                         "wait")
    return "\n".join(lines) + "\n"


def test_a_slow_rank_and_a_stall_stand_out(overview_of, report_text):
    overview = overview_of(ranks_trace(64, slow=21, stalled=range(40, 48)))
    assert [(group["members"], group["odd"]) for group in overview["groups"]] == [
        ("rank0-20, 22-63", False), ("rank21", True)]
    blocks = {(overview["nodes"][block["node"]]["name"], block["first"], block["end"])
              for block in best_blocks(overview)}
    assert any(name == "rank21" for name, _, _ in blocks) and ("host5", 35, 37) in blocks
    assert [(row["from_ns"], row["to_ns"], row["threads"], row["state"])
            for row in overview["disturbances"]] == [(70e9, 74e9, 8, "write")]
    assert [(row["from_ns"], row["to_ns"]) for row in overview["periods"]] == [
        (0, 70e9), (70e9, 74e9), (74e9, 120e9)]

    text = report_text("-i", "trace").stdout
    assert "Odd: rank21" in text and "Disturbed: 8 threads" in text and "^^" in text
    assert max(map(len, text.splitlines())) <= 80


def test_noise_alone_names_nothing(overview_of):
    overview = overview_of(ranks_trace(32, slow=None, stalled=()))
    assert [group["count"] for group in overview["groups"]] == [32]
    assert not overview["disturbances"]


def test_detail_moves_among_the_partitions(overview_of, report):
    overview_of(ranks_trace(16, slow=3, stalled=()))
    assert len(report("-i", "trace", "--overview", "--detail=1")["picture"]) == 1
    assert len(report("-i", "trace", "--overview", "--detail=2")["picture"]) > 1


def test_many_rows_are_bundled_but_not_the_odd_one(overview_of):
    overview = overview_of("".join(
        f"State, t{row}, S, 0, 1, 1, 0, {'odd' if row == 777 else 'usual'}\n"
        for row in range(3000)), "--overview", "--slices=8")
    assert overview["overview"]["rows"] <= 2048 and overview["nodes"][0]["threads"] == 3000
    assert [node["name"] for node in overview["nodes"] if node["odd"]] == ["t777"]
    assert seconds(overview) == {"usual": 2999, "odd": 1}


def test_rare_states_are_summed(overview_of):
    overview = overview_of("".join(f"State, p, S, {i}, {i + 1}, 1, 0, s{i}\n" for i in range(2000)))
    assert len(overview["states"]) == 12 and seconds(overview)["[other]"] == 1989


def test_nested_states_and_containers_of_one_name(overview_of):
    overview = overview_of(NESTED)
    assert seconds(overview) == NESTED_SECONDS
    assert [(node["name"], node["parent"]) for node in overview["nodes"]] == [
        ("all", None), ("left", 0), ("worker", 1), ("right", 0), ("worker", 3)]
    assert not overview["warnings"]


def test_user_defined_fields_are_a_warning(overview_of):
    assert overview_of("State, p, S, 0, 1, 1, 0, send, 4096\n").warns("without -u")


def test_two_types_of_state_are_two_rows(overview_of):
    overview = overview_of("State, p, WORK, 0, 2, 2, 0, run\nState, p, POWER, 0, 2, 2, 0, on\n")
    assert seconds(overview) == {"run": 2, "on": 2}
    assert {node["name"] for node in overview["nodes"]} == {"all", "p", "POWER", "POWER of p"}


@pytest.mark.parametrize("content", [
    NESTED.replace("\n", "\r\n"),
    "\ufeff" + NESTED,
    NESTED.rstrip("\n"),
    "A title\n\n" + NESTED + "\n,,,\n",
    "State, Container, Type, Start, End, Duration, Imbrication, Value\n" + NESTED,
    NESTED.replace(", ", "\t").replace("int\tint", "int, int"),
    NESTED.replace("worker", '"worker"').replace("solve(int, int)", '"solve(int, int)"'),
    NESTED.replace(", wait", '," wait"'),
    NESTED.replace("worker", "worker, first"),
    NESTED.replace("10.000000", "1e+01"),
    gzip.compress(NESTED.encode(), mtime=0),
], ids=range(11))
def test_forms_of_pj_dump_text(overview_of, content):
    assert seconds(overview_of(content)) == NESTED_SECONDS


def test_a_trace_is_read_from_a_pipe(tmp_path):
    states = "".join(line for line in NESTED.splitlines(True) if line.startswith("State"))
    for content in (NESTED, states, "State, p, S, 9, 10, 1, 0, x\n" + states):
        found = seconds(json.loads(run([REPORT, "-i", "-", "--json"], tmp_path,
                                       input=content).stdout))
        assert {name: found[name] for name in NESTED_SECONDS} == NESTED_SECONDS


def test_slices_cover_just_the_time_that_has_states(overview_of):
    overview = overview_of("Container, 0, 0, 0, 1.7e9, 1.7e9, 0\n"
                           "State, p, S, 1700000000, 1700000006, 6, 0, x\n")
    assert overview["overview"] == {"start_ns": 1.7e18, "slice_ns": 1e8, "slices": 60, "rows": 1}


def test_a_range_of_a_trace(overview_of):
    assert seconds(overview_of(NESTED, "--from=4", "--to=8")) == {
        "main": 2, "solve(int, int)": 2, "wait": 1}


def test_a_trace_that_is_cut_short_keeps_the_rest(overview_of):
    overview = overview_of(NESTED + "State, worker, STATE, 5.0")
    assert seconds(overview) == NESTED_SECONDS and overview.warns("cut short")


def test_paraver_with_and_without_its_names(overview_of, tmp_path):
    assert seconds(overview_of(PARAVER, name="a.prv")) == {"Running": 6, "Idle": 2, "state 5": 3}
    (tmp_path / "a.pcf").write_text("STATES\n1  Busy\n5\tIn a barrier\n\nSTATES_COLOR\n1 {0,0,9}\n")
    (tmp_path / "a.row").write_text("LEVEL NODE SIZE 2\nleft\nright\n\nLEVEL THREAD SIZE 1\nboss\n")
    overview = overview_of(gzip.compress(PARAVER.encode()), name="a.prv.gz")
    assert seconds(overview) == {"Busy": 6, "Idle": 2, "In a barrier": 3}
    assert [node["name"] for node in overview["nodes"]] == [
        "all", "left", "task 1.1", "boss", "thread 1.1.2", "right", "task 1.2", "thread 1.2.1"]


@pytest.mark.parametrize("content, cause", [
    (NESTED + "State, worker, STATE, 5, 4, 1, 0, x\n", "line 11: a state from 5 to 4"),
    (NESTED + "State, worker, STATE, nan, 4, 1, 0, x\n", "line 11: a State needs"),
    (NESTED + "State, worker, STATE, 0,5, 0,7, 0,2, 0, x\n", "line 11"),
    (NESTED + "Stat\x1b[2J\n", r"line 11: 'Stat\x1b[2J' is no line"),
    ("Container, a, T, 0, 1, 1, b\nContainer, b, T, 0, 1, 1, a\n", "circle"),
    ("Container, 0, 0, 0, 1, 1, 0\n", "holds no states"),
    ("%EventDef PajeSetState 1\n", "through pj_dump"),
    (PARAVER + "1:1:1:3:1:0:5:1\n", "line 8: the header has no thread 1.3.1"),
    (PARAVER + "1:1:1:1:1:0:5\n", "line 8: a state is"),
    ("#Paraver (x):10:0:1:1(4000000000:1)\n", "more than 1048576 threads"),
    (NESTED + "x" * 20_000_000, "line 11: longer than"),
    (gzip.compress(NESTED.encode() * 100, mtime=0)[:-20], "cut short"),
], ids=range(12))
def test_a_bad_trace_is_refused_in_one_line(tmp_path, report_text, content, cause):
    (tmp_path / "trace").write_bytes(content.encode() if isinstance(content, str) else content)
    error = report_text("-i", "trace", status=1).stderr
    assert cause in error and error.count("\n") == 1


@pytest.mark.parametrize("words, cause", [
    (["--calls"], "only --overview"), (["--export=paje"], "only --overview"),
    (["--thread=x"], "--from and --to"), (["--overview", "--slices=1000"], "from 2 to 256"),
    (["--overview", "--by=x"], "activity"), (["--overview", "--detail=0"], "from 1")])
def test_mistakes(tmp_path, report_text, words, cause):
    (tmp_path / "trace").write_text(NESTED)
    assert cause in report_text("-i", "trace", *words, status=2).stderr


@pytest.mark.parametrize("flags", [[], ["--no-perf"]])
def test_a_recording_has_all_its_threads_time(compile, record, report, flags):
    compile("main", SLEEPER)
    record(*flags, "./main")
    overview = report("--overview")
    time_ns = {row["name"]: row["time_ns"] for row in overview["states"]}
    assert sum(time_ns.values()) == pytest.approx(
        sum(row["time_ns"] for row in report("--threads")["threads"]), rel=1e-3)
    assert time_ns["[sleep]"] > 500e6 and time_ns["[thread wait]"] > 200e6
    assert [node["kind"] for node in overview["nodes"]] == [
        "root", "host", "process", "thread", "thread"]
    assert overview["nodes"][1]["name"] == os.uname().nodename
    assert report("--overview", "--by=component")["states"][0]["name"] == "libc.so.6"


def test_a_perf_data_has_its_samples_time(compile, record, report, sampling):
    compile("main", "int main() { for (volatile long i = 0; i < 200000000; i++); }")
    record("./main")
    overview = report("-i", "scaler.data/perf.data", "--overview")
    sampled_ns = report("-i", "scaler.data/perf.data").component("main")["self_ns"]
    assert overview["states"][0]["name"] == "main" and overview["overview"]["slices"] == 60
    assert overview["states"][0]["time_ns"] == pytest.approx(sampled_ns, rel=0.05)
