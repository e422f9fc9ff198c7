"""JavaScript's frames, under default settings.

They test the node in $PATH, and also each one that $SCALER_TEST_NODES lists, with colons between.
"""

import os
import re

import pytest

from harness import run

NODES = ["node", *filter(None, os.environ.get("SCALER_TEST_NODES", "").split(":"))]

TIERS = {"interpreter": ["--no-opt", "--no-maglev", "--no-sparkplug"],
         "baseline": ["--no-opt", "--no-maglev", "--sparkplug", "--always-sparkplug"],
         "optimized": ["--no-turbo-inlining"],
         "inlined": []}

NESTED = """\
function mix(h) {
  for (let i = 0; i < 5000; i++) h = (h * 31 + i) % 65521;
  return h;
}
class Page {
  größe(h) {
    h += 1;
    return [h].map(x => mix(x))[0];
  }
}
function main() {
  for (let h = 1, end = process.cpuUsage().user + 4e5; process.cpuUsage().user < end;)
    for (let i = 0; i < 50; i++) h = new Page().größe(h);
}
main();
"""

# Each closure lasts under a microsecond, and the collector gives its address to the other kind.
ALTERNATING = """\
function one(n) { return n + 1; }
function two(n) { return n + 2; }
function alternate(n) {
  for (let i = 0; i < 10000; i++) {
    n = (function first() { return one(n) | 0; })();
    if (i % 3) n = (function second() { return two(n) | 0; })();
  }
}
for (const end = process.cpuUsage().user + 8e5; process.cpuUsage().user < end;) alternate(0);
"""

WAITING = """\
import { Worker, isMainThread } from "worker_threads";
function doze() {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300);
}
function work() {
  doze();
}
if (isMainThread) new Worker(new URL(import.meta.url));
else work();
"""


@pytest.fixture(params=NODES)
def record_script(request, record, report, tmp_path):
    def recording(source, *options, name="job.js"):
        (tmp_path / name).write_text(source, encoding="utf-8")
        if run([request.param, "--no-maglev", "-e", "0"], tmp_path, status=None).returncode:
            options = [option for option in options if option != "--no-maglev"]
        record("-q", request.param, *options, name)
        if not report()["events"]:
            pytest.skip("the kernel refuses perf events")
    return recording


def line_ns(report, line, name="job.js"):
    return sum(row["total_ns"] for row in report("--lines", "--limit=0")["lines"]
               if row["file"].endswith("/" + name) and row["line"] == line)


@pytest.mark.parametrize("tier", TIERS)
def test_each_tier_has_callers_and_lines(record_script, folded, report, report_text, tier):
    record_script(NESTED, "--no-maglev", *TIERS[tier])  # which has no lines in node 24
    time = folded("cpu")
    assert time(";main;größe;(.*;)?<anonymous@job.js:8>;mix") > 0.9 * time(";mix") > 0.2e9
    assert min(line_ns(report, line) for line in (8, 13, 15)) > 0.9 * line_ns(report, 2) > 0.2e9
    assert re.search(r"Hot path: mix \(job.js:2\)", report_text().stdout)
    roles = report("--jit")["jit"]
    assert (roles["interpreter_ns"] > roles["compiled_ns"]) == (tier == "interpreter")


@pytest.mark.parametrize("tier", ["interpreter", "baseline", "optimized"])
def test_tiny_alternating_closures_are_told_apart(record_script, folded, tier):
    record_script(ALTERNATING, *TIERS[tier])
    time = folded("cpu")
    assert time(";alternate;(first;one|second;two)") > 0.9 * time(";(one|two)") > 0
    assert time(";(first;two|second;one|first;second|second;first)") < 0.01 * time(";alternate")


def test_a_worker_in_a_module_has_the_stack_of_its_wait(record_script, folded, report):
    record_script(WAITING, name="a b.mjs")
    assert folded("off-cpu")(";work;doze;") > 0.25e9
    assert line_ns(report, 3, "a b.mjs") > 0.25e9


def test_a_wait_in_nodes_own_code_has_the_line_that_asked(record_script, report):
    record_script('require("child_process").spawnSync("sleep", ["0.3"]);')
    assert any(str(row["source"]["file"]).endswith("/job.js")
               for row in report("--waits")["waits"] if row["source"] and row["blocked_ns"] > 0.2e9)


def test_node_sees_no_option_and_leaves_no_file(record, tmp_path):
    script = "[process.execArgv.length, process.env.NODE_OPTIONS, fs.readdirSync('.'), " \
             "fs.existsSync(`/tmp/perf-${process.pid}.map`)].join()"
    recorded = record("-q", "node", "-p", script).stdout
    assert recorded == run(["node", "-p", script], tmp_path).stdout


def test_an_unknown_version_gets_the_command_that_names_its_code(compile, record, report):
    compile("node", """
        const int _ZN2v88internal7Version6major_E = 99;
        const int v8dbg_type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE = 1;
        int main(void) { for (volatile int i = 0; i < 30000000; i++) {} }""", "-rdynamic")
    record("./node")
    assert any("V8 99.0" in text and "--jit node --perf-basic-prof" in text
               for text in report()["warnings"])
