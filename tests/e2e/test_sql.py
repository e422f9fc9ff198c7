"""--sql and --export sqlite: their sums are the views', and a query can only read."""

import contextlib
import re
import sqlite3

import pytest

from harness import RECORD, TOP, compile_source, run

KEPT = TOP / "tests/recordings/2"
REFERENCE = (TOP / "docs/reference/sql.md").read_text()
QUERIES = re.findall(r"^```sql\n(.*?)^```", REFERENCE, re.MULTILINE | re.DOTALL)
TRACE = """Container, 0, Thread, 0, 4, 4, rank 0
State, rank 0, Activity, 0, 4, 4, 0, solve
State, rank 0, Activity, 1, 2, 1, 1, O'Brien's"; DROP TABLE states; --
"""


@pytest.fixture
def ask(report):
    return lambda query, path=KEPT, *more: report("-i", path, "--sql", query, *more)["rows"]


def test_sums_are_those_of_the_views(ask, report):
    runs = ask("SELECT count(*) AS n FROM runs")[0]["n"]
    whole = report("-i", KEPT)
    calls = {(row["caller"], row["callee"], row["symbol"]): row for row in ask(
        "SELECT caller, callee, symbol, sum(count) AS n, sum(total_ns) AS ns FROM calls"
        " GROUP BY 1, 2, 3")}
    assert len(calls) == len(whole["calls"])
    for call in whole["calls"]:
        row = calls[call["caller"], call["callee"], call["symbol"]]
        assert row["n"] == call["count"] * runs
        assert row["ns"] == (None if call["total_ns"] is None
                             else pytest.approx(call["total_ns"] * runs, abs=100))
    times = ask("SELECT component, sum(self_ns) / %d AS ns FROM times GROUP BY 1" % runs)
    assert {row["component"]: row["ns"] for row in times} == pytest.approx(
        {row["name"]: row["self_ns"] for row in whole["components"] if row["self_ns"]}, abs=2)
    assert ask("SELECT event AS name, sum(count) AS samples FROM samples GROUP BY 1") == [
        {"name": event["name"], "samples": event["samples"]}
        for event in sorted(whole["events"], key=lambda event: event["name"]) if event["samples"]]
    waits = report("-i", KEPT, "--waits")["waits"]
    for row in ask("SELECT kind, sum(blocked_ns) AS ns FROM waits GROUP BY 1"):
        assert row["ns"] == pytest.approx(
            runs * sum(wait["blocked_ns"] for wait in waits if wait["kind"] == row["kind"]),
            rel=1e-4)


def test_a_range_cuts_the_rows(ask):
    query = "SELECT min(time_ns) AS first, max(time_ns) AS last FROM samples"
    [row] = ask(query, KEPT, "--from=20ms", "--to=60ms")
    assert 20e6 <= row["first"] < row["last"] < 60e6


@pytest.fixture(scope="module")
def served(sampling, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sql")
    server = compile_source(folder, "server", "echo-server.c", "-g", "-lz")
    run([RECORD, "-q", server, "socket", "1", "20", "8192", "3000"], folder)
    return folder / "scaler.data"


@pytest.mark.parametrize("query", QUERIES, ids=range(len(QUERIES)))
def test_each_query_of_the_reference_has_an_answer(ask, served, query):
    assert ask(query) or ask(query, served)


def test_the_stack_of_a_wait_leads_to_main(ask, served):
    assert {"look_up", "main"} & {row["name"] for row in ask(QUERIES[3], served)}


def test_the_reference_has_ten_queries_and_every_column(report_text, tmp_path):
    report_text("-i", KEPT, "--export=sqlite", "-o", "run.db")
    with contextlib.closing(sqlite3.connect(tmp_path / "run.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        for name, in database.execute("SELECT name FROM sqlite_schema WHERE name NOT LIKE '%_rows'"
                                      " AND name != 'state_names'").fetchall():
            listed = set(re.findall(r"`(\w+)`", re.search(rf"^\| `{name}` .*", REFERENCE, re.M)[0]))
            columns = {row[1] for row in database.execute(f"PRAGMA table_info({name})")}
            assert columns - listed <= {"run", "pid", "tid", "thread_id"}, name
        assert database.execute(QUERIES[0]).fetchall()
    assert len(QUERIES) >= 10
    assert sorted(path.name for path in tmp_path.iterdir()) == ["run.db"]


@pytest.mark.parametrize("query, complaint", [
    ("SELECT x FROM nowhere", "no such table"), ("", "is empty"),
    ("SELECT 1; SELECT 2", "one query"), ("SELECT 1; DROP TABLE runs", "one query"),
    ("DELETE FROM runs", "only read"), ("VACUUM INTO 'made.db'", "only read"),
    ("ATTACH 'made.db' AS made", "only read"), ("PRAGMA temp_store = FILE", "only read"),
    ("SELECT load_extension('libm.so.6')", "not authorized"),
    ("SELECT 1 AS n, 2 AS n", "two columns named n"),
    ("WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT 1 FROM n) SELECT i FROM n", "LIMIT")])
def test_a_bad_query_is_a_mistake_and_writes_nothing(report_text, tmp_path, query, complaint):
    assert complaint in report_text("-i", KEPT, "--sql", query, status=2).stderr
    assert not list(tmp_path.iterdir())


def test_names_and_values_stay_as_they_are(ask, report_text):
    query = "SELECT 1 AS 'a.b', 0.5, NULL AS none, 'x' || char(27) AS text; -- remark"
    assert ask(query) == [{"a.b": 1, "0.5": 0.5, "none": None, "text": "x\x1b"}]
    assert "\x1b" not in report_text("-i", KEPT, "--sql", query).stdout


def test_a_trace_has_states(ask, tmp_path):
    (tmp_path / "trace.csv").write_text(TRACE)
    assert ask("SELECT thread, state, sum(duration_ns) AS ns FROM states GROUP BY 2 ORDER BY 3",
               "trace.csv") == [
        {"thread": "rank 0", "state": "O'Brien's\"; DROP TABLE states; --", "ns": 1e9},
        {"thread": "rank 0", "state": "solve", "ns": 3e9}]


def test_perfs_own_files_have_samples_and_counts(ask, report, tmp_path):
    data = next(KEPT.glob("perf*.data"))
    assert ask("SELECT sum(count) AS n FROM samples", data)[0]["n"] == sum(
        event["samples"] for event in report("-i", data)["events"])
    assert ask("SELECT * FROM calls", data) == []
    (tmp_path / "stat.csv").write_text("1200,,instructions,1000,100.00,,\n")
    assert ask("SELECT name, count, samples FROM events", "stat.csv") == [
        {"name": "instructions", "count": 1200, "samples": None}]


def test_the_export_needs_a_file(report_text):
    assert "give -o FILE" in report_text("-i", KEPT, "--export=sqlite", status=2).stderr
