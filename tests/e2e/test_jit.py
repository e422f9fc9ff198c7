"""--jit names compiled code, leaves nothing behind, and changes no output."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from harness import RECORD, TIMEOUT_S, announced_pid, run, started

JAVA = """
public class Main {
    interface Shape { int area(int n); }
    static class A implements Shape { public int area(int n) { return n + 1; } }
    static class B implements Shape { public int area(int n) { return n + 2; } }
    static class C implements Shape { public int area(int n) { return n + 3; } }
    static final Shape[] shapes = { new A(), new B(), new C() };
    static int hotLoop(int n) {
        for (int i = 0; i < 3000; i++) n = shapes[i % 3].area(n);
        return n;
    }
    public static void main(String[] args) {
        int n = 0;
        for (int i = 0; i < 30000; i++) n = hotLoop(n);
        System.out.println(n);
    }
}
"""

NODE = """
function hotLoop(h) { for (let i = 0; i < 1e6; i++) h = (Math.imul(h, 31) + i) | 0; return h; }
for (let i = 0, h = 1; i < 300; i++) h = hotLoop(h);
console.log(process.pid);
"""


def sampled(report, name):
    """The share of [jit]'s samples in the methods whose name holds `name`."""
    rows = report("--jit")["functions"]
    total = sum(row["samples"] for row in rows)
    return sum(row["samples"] for row in rows if name in row["function"]) / total


@pytest.fixture(autouse=True)
def needs_samples(record, report):
    record("true")
    if not report()["events"]:
        pytest.skip("the kernel refuses perf events")


def test_a_jvm_behind_a_script_names_methods_and_prints_nothing(record, report, tmp_path):
    (tmp_path / "Main.java").write_text(JAVA)
    run(["javac", "Main.java"], tmp_path)
    result = record("-q", "--jit", "sh", "-c", 'java Main; echo "$SCALER_JIT"')
    total, folder = result.stdout.split()
    assert (total, result.stderr) == ("180000000", "")
    assert not os.path.exists(folder)
    assert sampled(report, "Main.hotLoop") > 0.3
    assert sampled(report, "table stub") < 0.05
    roles = report("--jit")["jit"]
    assert roles["compiled_ns"] > roles["compiler_ns"] > 0


def test_a_map_that_the_user_asked_for_is_kept(record, report, tmp_path):
    (tmp_path / "a.js").write_text(NODE)
    pid = int(record("--jit", "node", "--perf-basic-prof", "a.js").stdout)
    Path(f"/tmp/perf-{pid}.map").unlink()
    assert sampled(report, "hotLoop") > 0.5


def test_node_and_python_are_switched_to_nothing(record):
    names = "$NODE_OPTIONS$PYTHONPERFSUPPORT"
    assert record("--jit", "sh", "-c", f"echo {names}").stdout == "\n"


def test_what_a_killed_recorder_leaves_goes_with_its_recording(record, tmp_path):
    script = 'touch "$SCALER_JIT/1"; echo pid $$; sleep 60'
    with started([RECORD, "--jit", "sh", "-c", script], tmp_path) as child:
        announced_pid(child)
        os.killpg(child.pid, signal.SIGKILL)
        child.wait(TIMEOUT_S)
    assert list(tmp_path.glob("scaler.data/jitdumps-*/1"))
    record("true")
    record("true")
    assert not list(tmp_path.rglob("jitdumps-*"))


@pytest.mark.parametrize("ending", ["exit", "kill"])
def test_a_runtime_that_starts_after_the_recording_writes_nothing(tmp_path, ending):
    late = "sh -c 'echo in $SCALER_JIT'"
    last = "kill -KILL $PPID" if ending == "kill" else "exit"
    with started([RECORD, "--jit", "sh", "-c", f"exec 3<&0; (read go <&3; {late}) & {last}"],
                 tmp_path, stdin=subprocess.PIPE) as child:
        child.wait(TIMEOUT_S)
        assert child.communicate("go\n", TIMEOUT_S)[0] == "in\n"


@pytest.mark.parametrize("kind", ["dump", "marker"])
def test_a_runtime_of_our_own(compile, record, report, kind):
    """Two methods that reuse one address, as a jitdump or as Python's markers announce them."""
    compile("main", "jit_runtime.c")
    result = record("--jit", "./main", kind)
    if kind == "marker":
        Path(f"/tmp/perf-{int(result.stdout)}.map").unlink()
    assert sampled(report, "first") == pytest.approx(0.25, abs=0.1)
    assert sampled(report, "second") == pytest.approx(0.75, abs=0.1)
