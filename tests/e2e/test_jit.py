"""--jit names generated code from perf maps and jitdumps."""

from pathlib import Path

import pytest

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


def test_a_map_that_the_user_asked_for_is_kept(record, report, tmp_path):
    (tmp_path / "a.js").write_text(NODE)
    pid = int(record("--jit", "node", "--perf-basic-prof", "a.js").stdout)
    Path(f"/tmp/perf-{pid}.map").unlink()
    assert sampled(report, "hotLoop") > 0.5


@pytest.mark.parametrize("mapped", [False, True])
def test_names_survive_a_killed_runtime(record, report, tmp_path, mapped):
    (tmp_path / "a.js").write_text(NODE + "process.kill(process.pid, 9);")
    command = ["--jit", "node", "--perf-basic-prof"] if mapped else ["node"]
    pid = int(record(*command, "a.js", status=-9).stdout)
    if mapped:
        Path(f"/tmp/perf-{pid}.map").unlink()
    assert sampled(report, "hotLoop") > 0.5


def test_the_environment_is_as_without_it(record):
    assert record("--jit", "env").stdout == record("env").stdout


@pytest.mark.parametrize("kind", ["dump", "marker"])
def test_a_runtime_of_our_own(compile, record, report, kind):
    """Two methods that reuse one address, as a jitdump or as Python's markers announce them."""
    compile("main", "jit_runtime.c")
    result = record("--jit", "./main", kind)
    if kind == "marker":
        Path(f"/tmp/perf-{int(result.stdout)}.map").unlink()
    assert sampled(report, "first") == pytest.approx(0.25, abs=0.1)
    assert sampled(report, "second") == pytest.approx(0.75, abs=0.1)
