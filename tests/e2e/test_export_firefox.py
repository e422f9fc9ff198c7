"""--export firefox, by the rules of its format. tests/tools has Mozilla's own reader load it."""

import json
from collections import Counter

import pytest

from harness import PROGRAMS, RECORD, REPORT, compile_source, read_profile, run

SOURCE = (PROGRAMS / "two-acts.c").read_text().splitlines()


@pytest.fixture(scope="module")
def folder(tmp_path_factory, sampling):
    folder = tmp_path_factory.mktemp("firefox")
    compile_source(folder, "libacts.so", "two-acts.c", "-DLIBRARY")
    compile_source(folder, "main", "two-acts.c", "-lacts")
    run([RECORD, "./main", "5", 'left"\n', "right"], folder)
    return folder


def rows(table):
    """Each column has the table's length."""
    columns = {name: column for name, column in table.items() if isinstance(column, list)}
    assert {len(column) for column in columns.values()} == {table["length"]}
    return [dict(zip(columns, row)) for row in zip(*columns.values())]


def read(folder, *words):
    """For each thread's name, the weight of each stack: (function, file, line, inline depth)s."""
    profile = json.loads(run([REPORT, "--export", "firefox", *words], folder).stdout)
    shared, meta = profile["shared"], profile["meta"]
    assert meta["preprocessedProfileVersion"] == 60 and meta["symbolicated"]
    text, functions = shared["stringArray"], rows(shared["funcTable"])
    files = [text[source["filename"]] for source in rows(shared["sources"])]
    assert [text[resource["name"]] for resource in rows(shared["resourceTable"])] == [
        library["name"] for library in profile["libs"]]
    frames, stacks, threads = [], [], {}
    for frame in rows(shared["frameTable"]):
        function = functions[frame["func"]]
        assert 0 <= frame["category"] < len(meta["categories"])
        assert not frame["inlineDepth"] or rows(shared["nativeSymbols"])[frame["nativeSymbol"]]
        frames.append((text[function["name"]], frame["line"] and files[function["source"]],
                       frame["line"], frame["inlineDepth"]))
    for stack in rows(shared["stackTable"]):
        above = () if stack["prefix"] is None else stacks[stack["prefix"]]
        stacks.append((*above, frames[stack["frame"]]))
    for thread in profile["threads"]:
        samples, weights = rows(thread["samples"]), Counter()
        for sample, later in zip(samples, samples[1:]):
            assert sample["time"] + sample["weight"] <= later["time"] + 1e-5
        for sample in samples:
            weights[stacks[sample["stack"]]] += sample["weight"] * 1e6
        threads[thread["name"]] = weights
    return threads


def time_under(weights, name):
    return sum(ns for stack, ns in weights.items() if name in [frame[0] for frame in stack])


def test_each_thread_has_all_its_time(folder):
    threads = read(folder)
    expected = {row["tid"]: row["time_ns"] for row in read_profile(folder, "--threads")["threads"]}
    # Each sample that falls in the shim leaves a millisecond out.
    assert {int(name.split()[-1]): sum(weights.values()) for name, weights in threads.items()} == \
        pytest.approx(expected, rel=0.03, abs=8e6)
    assert r'left"\x0a' in [name.split()[0] for name in threads]


def test_inlined_frames_have_their_lines_and_waits_their_time(folder):
    main = next(iter(read(folder).values()))
    running = Counter({stack: ns for stack, ns in main.items() if stack[-1][0] == "compute"})
    *_, caller, outer, inner = running.most_common(1)[0][0]
    assert [(name, depth) for name, _, _, depth in [caller, outer, inner]] == [
        ("main", 0), ("second_act", 0), ("compute", 1)]
    assert inner[1] == str(PROGRAMS / "two-acts.c")
    assert [SOURCE[frame[2] - 1].split("(")[0].strip() for frame in [caller, outer, inner]] == [
        "second_act", "compute", "for"]
    profile = read_profile(folder)
    for symbol in ["usleep", "second_act"]:
        assert time_under(main, symbol) == pytest.approx(profile.call(symbol)["total_ns"], rel=0.03)
    assert time_under(main, "[blocked]") > 400e6


def test_it_follows_the_selection(folder):
    [weights] = read(folder, "--thread", "right").values()
    assert time_under(weights, "first_act") > 40e6 and not time_under(weights, "second_act")


def test_a_recording_without_samples_has_its_calls(folder, tmp_path):
    run([RECORD, "--no-perf", folder / "main", "1", "left", "right"], tmp_path)
    main = next(iter(read(tmp_path).values()))
    assert time_under(main, "usleep") == pytest.approx(
        read_profile(tmp_path).call("usleep")["total_ns"], rel=0.03)
