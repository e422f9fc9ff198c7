"""Python's own frames, under default settings.

They test Debian's Python, and also each one that $SCALER_TEST_PYTHONS lists, with colons between.
"""

import os
import re

import pytest

PYTHONS = ["/usr/bin/python3", *filter(None, os.environ.get("SCALER_TEST_PYTHONS", "").split(":"))]

# Each function alone calls one in C, so a sample's native frames tell which it was in.
# Their frames have one size and one address, and each lasts under a microsecond.
ALTERNATING = """\
import ctypes, time
library = ctypes.PyDLL("./libpair.so")
one, two = library.one, library.two
def first():
    return one()
def second():
    return two()
def alternate():
    while time.process_time() < 1.2:
        for _ in range(10000):
            first()
            second()
alternate()
"""

PACKING = """\
import time, zlib
ROWS = " ".join(str(i * i / 7) for i in range(5000)).encode()
def pack_größe(rows):
    return zlib.compress(rows, 9)
def export():
    return len(pack_größe(ROWS))
def rounds():
    while time.process_time() < 0.6:
        yield export()
sum(rounds())
"""

WAITING = """\
import os, threading, time
def nap():
    time.sleep(0.002)
def doze():
    time.sleep(0.006)
def forever():
    os.read(os.pipe()[0], 1)
def serve():
    forever()
def main():
    threading.Thread(target=serve, daemon=True).start()
    for _ in range(40):
        nap()
        doze()
main()
"""


@pytest.fixture(params=PYTHONS)
def record_script(request, record, report, tmp_path):
    def recording(source, *options):
        (tmp_path / "job.py").write_text(source, encoding="utf-8")
        record(*options, request.param, "job.py")
        if not report()["events"]:
            pytest.skip("the kernel refuses perf events")
    return recording


def line_ns(report, line):
    return sum(row["total_ns"] for row in report("--lines", "--limit=0")["lines"]
               if row["file"].endswith("/job.py") and row["line"] == line)


def test_tiny_alternating_functions_are_told_apart(compile, record_script, folded):
    compile("libpair.so", """
        static volatile int sink;
        void one(void) { for (int i = 0; i < 150; i++) sink += i; }
        void two(void) { for (int i = 0; i < 150; i++) sink ^= i; }""")
    record_script(ALTERNATING)
    time = folded("cpu")
    in_library = time(";(one|two)$")
    assert time("alternate;.*(first;.*;one|second;.*;two)$") > 0.9 * in_library > 0
    assert time(";(first;.*;two|second;.*;one)$") < 0.01 * in_library
    assert time(";(first;.*second|second;.*first)") < 0.01 * in_library


@pytest.mark.parametrize("options", [[], ["--no-perf"]], ids=["perf", "timers"])
def test_the_first_screen_names_the_line_that_calls_a_library(
        record_script, folded, report, report_text, options):
    record_script(PACKING, *options)
    time = folded("cpu")
    whole = time("<module>;.*rounds;.*export;.*pack_größe;.*deflate")
    assert whole > 0.8 * time("deflate") > 0
    assert re.search(r"Hot path: pack_größe \(job.py:4\)", report_text().stdout)
    assert line_ns(report, 6) > 0.8 * line_ns(report, 4)


def test_waits_have_python_frames(record_script, folded, report):
    record_script(WAITING)
    time = folded("off-cpu")
    assert time(";nap;.*sleep|;nap;.*select") > 0.07e9 and time("main;.*doze;") > 0.2e9
    assert line_ns(report, 3) > 0.07e9 and line_ns(report, 5) > 0.22e9
    assert time("run;.*serve;.*forever;.*read") > 0.25e9


def test_a_forked_child_has_python_frames(record_script, folded):
    record_script("import os\nif os.fork():\n    os._exit(os.wait()[1])\n" + PACKING)
    time = folded("cpu")
    assert time("export;.*pack_größe;.*deflate") > 0.8 * time("deflate") > 0


def test_an_unknown_version_gets_native_frames_and_a_note(compile, record, report):
    compile("python", """
        const unsigned long Py_Version = 0x036300f0;
        void _PyEval_EvalFrameDefault(void) { for (volatile int i = 0; i < 30000000; i++) {} }
        int main(void) { _PyEval_EvalFrameDefault(); return 0; }""", "-rdynamic")
    record("./python")
    assert any("native frames" in text and "Python 3.99" in text for text in report()["warnings"])
