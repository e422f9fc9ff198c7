"""Joules, from a made-up powercap tree whose counters the recorded program itself advances."""

import pytest

from harness import RECORD, run

RANGE_UJ = 10_000_000
ZONES = {"intel-rapl:0": "package-0", "intel-rapl:0:0": "core", "intel-rapl:0:1": "dram",
         "intel-rapl:1": "package-1", "intel-rapl:2": "psys", "intel-rapl-mmio:0": "package-0"}
# Each step of 4 J is a reading apart from the next, and the second wraps.
BURN = f"""
import glob, sys, time
for step in range(1, int(sys.argv[1]) + 1):
    for path in glob.glob("class/powercap/*/energy_uj"):
        with open(path, "r+") as counter:
            now = (int(counter.read()) + 4_000_000) % {RANGE_UJ}
            counter.seek(0)
            counter.write(f"{{now:08}}")
    time.sleep(0.4)
"""


@pytest.fixture
def metered(tmp_path):
    for zone, name in ZONES.items():
        folder = tmp_path / "class/powercap" / zone
        folder.mkdir(parents=True)
        for file, text in ("name", name), ("max_energy_range_uj", RANGE_UJ), ("energy_uj", 3000000):
            (folder / file).write_text(f"{text}\n")
    machine = ["bwrap", "--dev-bind", "/", "/", "--bind", tmp_path / "class", "/sys/class"]
    if run([*machine, "true"], tmp_path, status=None).returncode:
        pytest.skip("the kernel refuses a mount namespace")
    return lambda name, steps: run(
        [*machine, RECORD, "-q", "-o", name, "/usr/bin/python3", "-c", BURN, str(steps)], tmp_path)


def test_packages_are_summed_across_a_wrap(metered, report, report_text):
    metered("a", 1)
    metered("b", 3)
    profile = report("-i", "b")
    assert profile["run"]["joules"] == pytest.approx(24)
    assert sum(row["joules"] for row in profile["components"]) == pytest.approx(24)
    assert "packages used 24" in report_text("-i", "b").stdout
    sides = report("--diff", "a", "b")["sides"]
    assert [side["joules"] for side in sides] == pytest.approx([8, 24])
    assert report("-i", "b", "--thread=python3")["run"]["joules"] is None
    [row] = report("-i", "b", "--sql", "SELECT sum(joules) AS sum, max(joules) AS most"
                   " FROM intervals")["rows"]
    assert row["sum"] == pytest.approx(24) and row["most"] < 24


def test_one_package_that_cannot_be_read_leaves_no_figure(metered, report, tmp_path):
    (tmp_path / "class/powercap/intel-rapl:1/energy_uj").unlink()
    metered("a", 1)
    profile = report("-i", "a")
    assert {profile["run"]["joules"], profile["components"][0]["joules"]} == {None}
