"""The sections that only some recordings have."""

import struct

from browser import functions, nanoseconds
from harness import RECORD, compile_source, line_of, read_profile, run

# Its iterations take 2 ms, then 8, and then 2 again.
PHASES = """#include <unistd.h>
int main() {
    for (int i = 0; i < 240; i++) {
        for (volatile int warm_up = 0; i < 30 && warm_up < 5000000; warm_up++);
        usleep(i < 80 ? 2000 : i < 160 ? 8000 : 2000);
    }
}
"""


def write_counted(path, instructions):
    """A perf.data with hardware counters, given each library's instructions in 1,000 cycles."""
    header_size, attribute_size, cycles_id, instructions_id = 104, 112, 1, 2
    identifier_ip_tid_time_period = 0x10107

    def record(kind, body):
        return struct.pack("<IHH", kind, 2, 8 + len(body)) + body

    data = b""
    for number, (name, count) in enumerate(instructions.items(), 1):
        start = number << 20
        data += record(1, struct.pack("<IIQQQ32s", 7, 7, start, 4096, 0, f"/gone/{name}".encode()))
        for time in range(200):
            for event, period in [(cycles_id, 1000), (instructions_id, count)]:
                data += record(9, struct.pack("<QQIIQQ", event, start, 7, 7, start + time,
                                              1000 * period))
    ids = struct.pack("<QQ", cycles_id, instructions_id)
    attributes = b"".join(
        struct.pack("<IIQQQ", 0, attribute_size, config, 1000000, identifier_ip_tid_time_period)
        .ljust(attribute_size, b"\0") + struct.pack("<QQ", header_size + 8 * config, 8)
        for config in [0, 1])
    at = header_size + len(ids)
    header = struct.pack("<8s6Q", b"PERFILE2", header_size, attribute_size + 16, at,
                         len(attributes), at + len(attributes), len(data))
    path.write_bytes(header.ljust(header_size, b"\0") + ids + attributes + data)


def test_counters_are_charted(show, tmp_path):
    write_counted(tmp_path / "perf.data", {"libfast.so": 3000, "libstalled.so": 250})
    page = show(tmp_path, "-i", "perf.data")
    assert sorted(page.texts("#counter-charts .mark")) == ["libfast.so3.00", "libstalled.so0.25"]
    assert len(page.texts("#counter-charts .whisker")) == 2
    rows = page.rows("#counters [data-key=components]")
    assert {row["Component"]: row["IPC"][:4] for row in rows} == {
        "libfast.so": "3.00", "libstalled.so": "0.25"}
    page.click("#counters a", "libstalled.so")
    assert page.texts("#subject h3")[0] == "libstalled.so"


def test_compiled_methods_are_listed_and_follow_the_range(sampling, show, tmp_path):
    compile_source(tmp_path, "main", "jit_runtime.c")
    run([RECORD, "--jit", "./main", "dump"], tmp_path)
    page = show(tmp_path)
    assert page.text("#jit h2").startswith("JIT")
    assert functions(page, "#jit [data-key=functions]")[:2] == ["second", "first"]
    assert page.rows("#jit [data-key=jit_timeline]")
    page.click("#jit a", "first")
    assert page.texts("#subject h3")[0] == "first in [jit]"
    page.go("#?range=50-58")
    assert functions(page, "#functions table")[0] == "second"
    assert "first" not in functions(page, "#functions table")


def test_a_focus_lists_its_calls(show, acts, tmp_path):
    run([RECORD, "--focus", "libacts.so:second_act", acts / "main", "1", "left", "right"], tmp_path)
    page = show(tmp_path)
    [row] = page.rows("#focus [data-key=focus]")
    assert (row["Function"], row["Calls"]) == ("second_act", "20")
    assert {"main", "clock_gettime"} <= set(page.texts("#focus td"))


def test_a_freeze_names_its_wait(show, tmp_path):
    compile_source(tmp_path, "main", "frozen.c")
    run([RECORD, "./main", "lock"], tmp_path)
    page = show(tmp_path)
    freezes = read_profile(tmp_path, "--freezes")["freezes"]
    assert len(page.rows("#freezes [data-key=freezes]")) == len(freezes) > 0
    assert {"lock wait", "pthread_mutex_lock"} <= set(page.texts("#freezes td"))
    page.click("#freezes a", "pthread_mutex_lock")
    assert nanoseconds(page.texts("#subject dd")[1]) > 4e8


def test_each_phase_change_is_marked_and_explained(show, tmp_path):
    compile_source(tmp_path, "main", PHASES)
    run([RECORD, "--progress", "usleep", "./main"], tmp_path)
    changes = read_profile(tmp_path, "--phases")["changes"]
    assert {"slowdown", "speedup"} <= {change["kind"] for change in changes}
    page = show(tmp_path, "--phases")
    assert len(page.texts("#phase-series .marker")) == len(changes)
    assert {label[0] for label in page.texts("#phase-series > svg > text.middle")} == {"+", "-"}
    assert len(page.rows("#phases [data-key=changes]")) == len(changes)
    assert page.texts("header li .cause")[0] == "sleep"

    width = page.value("JSON.parse(document.getElementById('data').text).overview.sliceNs")
    first = int(changes[0]["at_ns"] // width)
    page.go(f"#?range={first}-{first + 1}")
    assert len(page.texts("#phase-series .marker")) == sum(
        change["at_ns"] // width == first for change in changes)


def test_a_devices_lanes_are_drawn(cuda, show, tmp_path):
    cuda("streams", 3, 40000)
    page = show(tmp_path)
    assert page.texts("#device-lanes .lane") == ["GPU 0", "GPU 0, lane 2"]
    assert sorted(page.texts("#device-lanes .mark")) == 3 * ["blur"] + 3 * ["scale"]


def test_the_graph_of_tasks_is_folded_by_construct(openmp_program, record, show, tmp_path):
    record(openmp_program, "diamond")
    page = show(tmp_path)
    assert len(page.texts("#task-graph .box")) == 4
    assert len(page.texts("#task-graph .arrow:not(.pale)")) == 2
    assert any(f"line {line_of('openmp_tasks.c', 'READERS')}" in text and "3×" in text
               for text in page.texts("#task-graph .mark"))
