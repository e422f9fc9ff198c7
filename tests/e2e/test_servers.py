"""Requests without marks, and comparisons of runs that did different amounts of work."""

import pytest


@pytest.fixture
def serve(compile, record):
    compile("server", "echo-server.c", "-g", "-lz")

    def serve(output, connections, rounds, work_kb=1, sleep_us=0, *flags, every=1):
        record("-q", "-o", output, *flags, "./server", "socket", str(connections), str(rounds),
               str(work_kb), str(sleep_us), str(every))
    return serve


def test_each_connection_of_a_batch_has_its_own_request(serve, report):
    serve("a", 8, 50, 256)
    requests = report("-i", "a")["requests"]
    assert (requests["count"], requests["inferred"]) == (400, True)
    assert report("-i", "a", "--tail")["requests"] == 400


@pytest.mark.parametrize("work_kb, sleep_us, cause, function", [
    (1, 40000, "sleep", "usleep"), (16384, 0, "slower-calls", "crc32")])
def test_slow_inferred_requests_are_explained_and_counted(serve, report, work_kb, sleep_us, cause,
                                                          function):
    serve("a", 1, 200, work_kb, sleep_us, every=40)
    if not report("-i", "a")["events"]:
        pytest.skip("the kernel refuses perf events")
    tail = report("-i", "a", "--tail", "--slow=2ms")
    found = [row for row in tail["findings"] if row["function"] == function]
    assert found[0]["cause"] == cause and found[0]["source"]["function"] == "look_up"
    assert sum(row["explains"] for row in found) == 5
    assert sum(row["explains"] for row in tail["findings"]) == tail["slow"]["requests"]
    events = report("-i", "a", f"--tail={found[0]['slowest']}")["timeline"]
    assert function in [event["function"] for event in events]


def test_the_rest_of_a_batch_queues_behind_a_slow_request(serve, report):
    serve("a", 8, 40, 1, 30000, every=64)
    findings = report("-i", "a", "--tail", "--slow=20ms")["findings"]
    assert {"sleep", "queueing"} <= {row["cause"] for row in findings}


def test_marks_replace_inferred_requests(serve, report):
    serve("a", 4, 10, 256, 0, "--request=poll")
    requests = report("-i", "a")["requests"]
    assert not requests["inferred"] and requests["count"] == sum(
        call["count"] for call in report("-i", "a")["calls"] if call["symbol"] == "poll")


def test_a_program_that_accepts_nothing_has_no_requests(record, report):
    record("sh", "-c", "echo a | cat")
    assert report().get("requests") is None


def test_a_wait_counts_by_what_it_adds_to_requests(serve, report, report_text):
    serve("a", 1, 30, 1, 3000)
    requests = report("-i", "a")["requests"]
    assert 2e6 < requests["top_wait_ns"] <= requests["waiting_ns"] <= requests["mean_ns"]
    assert requests["source"]["function"] == "look_up"
    assert "30 inferred requests" in report_text("-i", "a").stdout
    first, *others = report("-i", "a", "--waits")["waits"]
    assert (first["function"], first["request_ns"]) == ("usleep", requests["top_wait_ns"])
    assert {row["request_ns"] for row in others if row["waits_for"] == "sleep"} == {0}
    assert "that a request takes" in " ".join(report_text("-i", "a", "--waits").stdout.split())


def test_waiting_for_clients_is_idle(serve, report):
    serve("a", 1, 100, 2048)
    assert report("-i", "a")["hot_paths"][0]["source"]["function"] == "look_up"
    assert all(row["function"] != "poll" or row["wall_ns"] < row["blocked_ns"] / 10
               for row in report("-i", "a", "--waits")["waits"])


def test_a_shorter_run_of_slower_requests_is_slower(serve, report, report_text):
    serve("a", 1, 300)
    serve("b", 1, 10, 1, 30000)
    result = report("--diff", "a", "b")
    assert (result["verdict"], result["basis"]) == ("slower", "latency")
    assert [side["requests"] for side in result["sides"]] == [300, 10]
    assert [row["basis"] for row in result["bases"]] == ["latency", "cost"]
    assert (result["findings"][0]["cause"], result["findings"][0]["function"]) == (
        "sleep", "usleep")
    report_text("--diff", "a", "b", "--fail-above=5", status=3)
    assert report("--diff", "b", "a")["bases"][0]["verdict"] == "faster"


def test_a_time_limit_hides_no_slowdown(compile, record, report, report_text):
    compile("loop", "timed-loop.c", "-lz")
    for flags, verdict, status in ((["--request=crc32"], "slower", 3), ([], "unsure", 4)):
        record("-q", "--repeat=3", *flags, "--baseline=./loop 200", "./loop", "4000")
        assert report("--diff", "--min-effect=20")["verdict"] == verdict
        report_text("--diff", "--min-effect=20", "--fail-above=50", status=status)


COPIER = """
#include <stdlib.h>
void *volatile kept;
int main(void) { for (int i = 0; i < COPIES; i++) free(kept = malloc(64)); return 0; }
"""


@pytest.fixture
def copiers(compile, record):
    for name, copies in (("old", 700_000), ("new", 2_800_000)):
        compile(name, COPIER, "-g", f"-DCOPIES={copies}")
        record("-q", "-o", f"{name}.data", f"./{name}")
    return "--diff", "old.data", "new.data"


def test_a_count_that_changed_is_listed(copiers, report):
    rows = {row["function"]: row for row in report(*copiers)["counts"]}
    assert (rows["malloc"]["base_calls"], rows["malloc"]["new_calls"]) == (700_000, 2_800_000)
    assert "__libc_start_main" not in rows


def test_any_table_can_be_compared(copiers, report, report_text):
    row = next(row for row in report(*copiers, "--calls")["calls"] if row["symbol"] == "malloc")
    assert (row["caller"], row["base_calls"], row["new_calls"]) == ("new", 700_000, 2_800_000)
    assert row["change_ns"] == pytest.approx(row["new_ns"] - row["base_ns"], abs=2)
    out = report("--component=new", *copiers)["calls_out"]
    assert {row["symbol"]: row["base_calls"] for row in out}["free"] == 700_000
    for flag in ("functions", "lines"):
        assert flag in report(*copiers, f"--{flag}")
    assert "choose one of" in report_text(*copiers, "--waits", status=2).stderr
    assert "choose one of" in report_text(*copiers, "--calls", "--lines", status=2).stderr
