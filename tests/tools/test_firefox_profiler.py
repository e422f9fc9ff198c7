"""What Mozilla's own reader makes of the export. It needs Node.js 24, which Debian 12 lacks:

    npm install --global @firefox-devtools/profiler-cli@0.10.0
"""

import json
import os
import shutil
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from harness import run, wait_until

pytestmark = pytest.mark.skipif(not shutil.which("profiler-cli"), reason="no profiler-cli")


@pytest.fixture
def symbol_server():
    """Stands in for Mozilla's, which the reader would otherwise ask for source. It has nothing."""
    with HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def ask(compile, record, report_text, tmp_path, symbol_server):
    """ask("thread", "list"): the reader's answer on an export of programs/two-acts.c."""
    compile("libacts.so", "two-acts.c", "-DLIBRARY")
    compile("main", "two-acts.c", "-lacts")
    record("./main", "5", "left", "right")
    report_text("--export", "firefox", "-o", "profile.json")
    # Its socket's path must be short.
    with tempfile.TemporaryDirectory(dir="/tmp") as sessions:
        def command(*words, status=0):
            return run(["profiler-cli", *words, "--session", "test"], tmp_path, status=status,
                       env={**os.environ, "PROFILER_CLI_SESSION_DIR": sessions})

        # On a busy machine, its daemon takes longer to start than `load` waits.
        command("load", "profile.json", "--symbol-server", symbol_server, status=None)
        try:
            wait_until(lambda: not command("thread", "list", status=None).returncode,
                       "the reader has loaded the profile")
            yield lambda *words: json.loads(command(*words, "--json").stdout)
        finally:
            command("stop")


def test_threads_times_and_lines_match(ask, report, symbol_server):
    threads = ask("thread", "list")["threads"]
    assert {row["tid"]: row["cpuMs"] * 1e6 for row in threads} == pytest.approx(
        {row["tid"]: row["on_cpu_ns"] for row in report("--threads")["threads"]}, rel=0.05)

    functions = {row["name"]: row
                 for row in ask("thread", "functions", "--thread", "t-0")["functions"]}
    for symbol in ["usleep", "second_act"]:
        assert functions[symbol]["totalSamples"] * 1e6 == pytest.approx(
            report().call(symbol)["total_ns"], rel=0.03)

    source = ask("function", "annotate", functions["compute"]["functionHandle"],
                 "--symbol-server", symbol_server)["srcAnnotation"]
    hottest = max(source["lines"], key=lambda line: line["selfSamples"])
    line = report("--lines")["lines"][0]
    assert (source["filename"], hottest["lineNumber"]) == (line["file"], line["line"])

    node = ask("thread", "samples-top-down", "--search", "compute")["regularCallTree"]
    while node["name"] != "compute":
        node = node["children"][0]
    assert node["inlineStatus"] == "inlined"
