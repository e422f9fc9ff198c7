"""A kept recording of each format version opens, whole, with the totals that it always had."""

import pytest

from harness import TOP

KEPT = TOP / "tests" / "recordings"
TOTALS = {
    "1": {"wall_ns": 792871696, "calls": 1628181, "usleep_ns": 306134561,
          "samples": {"task-clock": 468, "page-faults": 367},
          "lock_ns": 80229490, "slowest_ns": 83198035, "focused_ns": 401275457},
    "2": {"wall_ns": 470456658, "calls": 1628181, "usleep_ns": 282660750,
          "samples": {"task-clock": 230, "page-faults": 264},
          "lock_ns": 80434671, "slowest_ns": 39028925, "focused_ns": 220760327},
}
VERSIONS = pytest.mark.parametrize("version", TOTALS)


def test_the_version_that_is_written_is_kept(record, tmp_path):
    record("true")
    version = (tmp_path / "scaler.data" / "format").read_text().split()[-1]
    assert version in TOTALS
    assert (KEPT / version / "format").read_text().split()[-1] == version


@VERSIONS
def test_totals_are_the_same(report, version):
    profile, waits, tail, focus = (report("-i", KEPT / version, view)
                                   for view in ("--summary", "--waits", "--tail", "--focus"))
    lock = next(wait for wait in waits["waits"] if wait["kind"] == "lock-wait")
    assert profile["run"]["complete"] and not profile["warnings"]
    assert (tail["requests"], lock["blame"]["function"]) == (4000, "compact_table")
    assert TOTALS[version] == {
        "wall_ns": profile["run"]["wall_ns"],
        "calls": sum(profile.counts().values()),
        "usleep_ns": profile.call("usleep", "libshop.so")["total_ns"],
        "samples": {event["name"]: event["samples"] for event in profile["events"]},
        "lock_ns": lock["blocked_ns"],
        "slowest_ns": tail["max_ns"],
        "focused_ns": focus["focus"][0]["total_ns"],
    }


@VERSIONS
@pytest.mark.parametrize("view, table, keys", [
    ("--summary", "components", "name self_ns on_cpu_ns off_cpu_ns ipc"),
    ("--summary", "calls", "caller callee symbol count total_ns max_ns timing"),
    ("--summary", "events", "name samples period"),
    ("--vs-perf", "vs_perf", "component exact_ns sampled_ns sampling_error_ns off_cpu_ns kernel_ns "
                             "indirect_ns unexplained_ns ipc"),
    ("--waits", "waits", "kind caller function blocked_ns blame"),
    ("--what-if", "findings", "cause component function caller wall_ns"),
    ("--tail", "findings", "cause component function caller wall_ns"),
])
def test_keys_that_scripts_rely_on_stay(report, version, view, table, keys):
    page = report("-i", KEPT / version, view)
    assert page["schema"] == 1 and page[table]
    assert all(set(keys.split()) <= set(row) for row in page[table])
