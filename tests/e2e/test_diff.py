"""--diff and --phases from the command line. The engine's own tests are in tests/unit/."""

import json
import tarfile

import pytest

from harness import TOP, run

CASES = sorted(path.parent for path in (TOP / "tests/slowdowns").glob("*/truth.json"))


def perf_stat(path, instructions):
    path.write_text(" Performance counter stats for './app <b>|@x':\n\n"
                    f"  2,000,000,000      cycles\n  {instructions:,}      instructions\n\n"
                    "       1.000000000 seconds time elapsed\n")
    return path.name


@pytest.fixture
def pair(tmp_path):
    """The second takes 25% longer for each instruction."""
    return perf_stat(tmp_path / "a", 2_000_000_000), perf_stat(tmp_path / "b", 1_600_000_000)


@pytest.mark.parametrize("percent, status", [("0", 3), ("20%", 3), ("30", 0)])
def test_a_slowdown_past_the_threshold_fails(pair, report_text, percent, status):
    assert report_text("--diff", *pair, "--fail-above", percent,
                       status=status).stdout.startswith("25% slower")
    report_text("--diff", *reversed(pair), "--fail-above", percent)


def test_the_smallest_effect_can_be_set(pair, report):
    assert report("--diff", *pair)["findings"][0]["cause"] == "lower-ipc"
    assert report("--diff", *pair, "--min-effect=50")["verdict"] == "same"


def test_markdown_keeps_names_as_text(pair, report_text):
    text = report_text("--diff", *pair, "--export=markdown", "--fail-above=5", status=3).stdout
    assert text.startswith("### 25% slower")
    assert "| lower-ipc |" in text
    assert "<b>" not in text and "@x" not in text


@pytest.mark.parametrize("words", [["--fail-above=x"], ["--min-effect=-1"], ["-i", "c"]])
def test_mistakes_are_refused(pair, report_text, words):
    assert report_text("--diff", *pair, *words, status=2).stderr.count("\n") == 1


def test_the_base_is_the_baseline_or_the_recording_before(record, report):
    record("--exact", "true")
    record("true")
    result = report("--diff")
    assert [side["path"] for side in result["sides"]] == ["scaler.data.old", "scaler.data"]
    assert result.warns("flags of scaler-record differ")
    assert not result["paired"] and result["change_low"] is None
    record("--repeat=3", "--baseline=true", "true")
    result = report("--diff")
    assert [side["runs"] for side in result["sides"]] == [3, 3]
    assert result["paired"] and not result.warns("flags")


def test_a_recording_does_not_differ_from_itself(record, report):
    record("--repeat=2", "true")
    result = report("--diff", "scaler.data", "scaler.data")
    assert result["verdict"] in ("same", "unsure")
    assert result["change"] == 0 and result["findings"] == []


def test_a_short_run_has_no_phases(record, report):
    record("true")
    assert report("--phases")["changes"] == []


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_planted_slowdown_builds(case, tmp_path):
    run([case / "build"], tmp_path)
    assert "usage" in run(["./main"], tmp_path, status=2).stderr


def is_planted(findings, truth):
    return bool(findings) and all(truth[key] in (None, findings[0][key])
                                  for key in ("cause", "component", "function", "caller"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_planted_cause_is_found_in_a_kept_recording(case, tmp_path, report):
    truth = json.loads((case / "truth.json").read_text())
    with tarfile.open(case / "kept.tar.xz") as archive:
        archive.extractall(tmp_path)
    if truth["kind"] == "phase":
        base, slow = ([change["at_iteration"]
                       for change in report("--phases", "-i", mode)["changes"]
                       if change["kind"] == "slowdown" and is_planted(change["findings"], truth)]
                      for mode in ("base", "slow"))
        assert base == [] and slow == [pytest.approx(truth["at_iteration"], abs=10)]
        return
    result = report("--diff", "-i", "slow")
    if truth["kind"] == "none":
        assert result["verdict"] in ("same", "unsure")
    else:
        assert result["verdict"] == "slower"
        assert is_planted(result["findings"], truth), result["findings"]
