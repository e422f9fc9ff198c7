"""--jit names compiled code, leaves nothing behind, and changes no output."""

import os
import signal
import tempfile
import subprocess
import time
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


def test_node_names_functions_and_leaves_no_files(record, report, tmp_path):
    (tmp_path / "a.js").write_text(NODE)
    result = record("-q", "--jit", "node", "a.js")
    assert result.stderr == "" and not os.path.exists(f"/tmp/perf-{int(result.stdout)}.map")
    assert sorted(os.listdir(tmp_path)) == ["a.js", "scaler.data", "scaler.data.old"]
    assert sampled(report, "hotLoop") > 0.5


def test_only_an_idle_log_of_node_is_removed(record, tmp_path):
    (tmp_path / "a.js").write_text(NODE + """
        const fs = require("fs"), name = id => `isolate-${id}-${process.pid}-v8.log`;
        fs.writeFileSync(name("0x1"), "v8-version,1\\nnew,Heap\\n");
        fs.writeFileSync(name("0x2"), "v8-version,1\\ntick,5\\n");""")
    pid = int(record("--jit", "node", "a.js").stdout)
    assert [log.name for log in tmp_path.glob("*.log")] == [f"isolate-0x2-{pid}-v8.log"]


def test_names_survive_a_killed_runtime(record, report, tmp_path):
    (tmp_path / "a.js").write_text(NODE + "process.kill(process.pid, 9);")
    record("--jit", "node", "a.js", status=-9)
    assert sampled(report, "hotLoop") > 0.5


def test_a_map_that_the_user_asked_for_is_kept(record, report, tmp_path):
    (tmp_path / "a.js").write_text(NODE)
    pid = int(record("--jit", "node", "--perf-basic-prof", "a.js").stdout)
    Path(f"/tmp/perf-{pid}.map").unlink()
    assert sampled(report, "hotLoop") > 0.5


def take_map(pid):
    """Whether the process left a map, which it then no longer does."""
    path = Path(f"/tmp/perf-{int(pid)}.map")
    left = path.exists()
    path.unlink(missing_ok=True)
    return left


def test_each_process_of_a_script_keeps_only_the_map_that_it_asked_for(compile, record, tmp_path):
    compile("python", "jit_runtime.c")
    (tmp_path / "a.js").write_text("setTimeout(() => console.log(String(process.pid)), 300)")
    commands = {
        "node a.js": False,
        "node --perf-basic-prof-only-functions a.js": True,
        "NODE_OPTIONS=--perf-basic-prof-only-functions node a.js": True,
        "./python marker": False,
        "./python marker -X perf": True,
        "PYTHONPERFSUPPORT=1 ./python marker": True,
    }
    (tmp_path / "script").write_text(
        "".join(f"{command} >pid{n} &\n" for n, command in enumerate(commands)) + "wait")
    record("--jit", "sh", "script")
    assert commands == {command: take_map((tmp_path / f"pid{n}").read_text())
                        for n, command in enumerate(commands)}


def test_asking_python_for_a_map_keeps_none_of_nodes(record):
    done = record("--jit", "node", "-p", "process.pid",
                  env={**os.environ, "PYTHONPERFSUPPORT": "1"})
    assert not take_map(done.stdout)


def test_a_map_that_was_there_before_is_kept(compile, record, tmp_path):
    compile("python", "jit_runtime.c")
    with tempfile.NamedTemporaryFile(dir="/tmp") as older:
        if run(["stat", "-c", "%W", older.name], tmp_path).stdout.strip() == "0":
            pytest.skip("the kernel keeps no time of birth for files in /tmp")
        time.sleep(0.1)
        script = f"ln {older.name} /tmp/perf-$$.map && exec ./python marker"
        assert take_map(record("--jit", "sh", "-c", script).stdout)


def test_a_killed_recorder_leaves_no_files(record, tmp_path):
    script = """const fs = require("fs");
        (function look() {
            if (fs.existsSync(`/tmp/perf-${process.pid}.map`)) setTimeout(look, 10);
            else setTimeout(() => console.log("pid " + process.pid), 200);
        })();
        fs.writeFileSync(process.env.SCALER_JIT + "/1", "");
        setTimeout(() => {}, 60000);"""
    with started([RECORD, "--jit", "node", "-e", script], tmp_path) as child:
        pid = announced_pid(child)
        os.killpg(child.pid, signal.SIGKILL)
        child.wait(TIMEOUT_S)
    assert not take_map(pid) and not list(tmp_path.glob("*.log"))
    assert list(tmp_path.glob("scaler.data/jitdumps-*/1"))
    record("true")
    record("true")
    assert not list(tmp_path.rglob("jitdumps-*"))


@pytest.mark.parametrize("ending", ["exit", "kill"])
def test_a_runtime_that_starts_after_the_recording_writes_nothing(tmp_path, ending):
    late = """node -p 'e = process.env, [process.pid, e.NODE_OPTIONS.trim(),
        e.PYTHONPERFSUPPORT + e.SCALER_JIT].join()'"""
    last = "kill -KILL $PPID" if ending == "kill" else "exit"
    with started([RECORD, "--jit", "sh", "-c", f"exec 3<&0; (read go <&3; {late}) & {last}"],
                 tmp_path, stdin=subprocess.PIPE,
                 env={**os.environ, "NODE_OPTIONS": "--no-warnings"}) as child:
        child.wait(TIMEOUT_S)
        pid, *rest = child.communicate("go\n", TIMEOUT_S)[0].strip().split(",")
    assert not take_map(pid) and rest == ["--no-warnings", ""]
    assert not list(tmp_path.glob("*.log"))


@pytest.mark.parametrize("kind", ["dump", "marker"])
def test_a_runtime_of_our_own(compile, record, report, kind):
    """Two methods that reuse one address, as a jitdump or as Python's markers announce them."""
    compile("main", "jit_runtime.c")
    result = record("--jit", "./main", kind)
    assert not os.path.exists(f"/tmp/perf-{int(result.stdout)}.map")
    assert sampled(report, "first") == pytest.approx(0.25, abs=0.1)
    assert sampled(report, "second") == pytest.approx(0.75, abs=0.1)
