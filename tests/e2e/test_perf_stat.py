"""perf stat's output, in the forms that people save and paste."""

import json
import os
import re

import pytest

from harness import REPORT, TOP, run

FORMS = TOP / "tests/fuzz/seeds/perfstat"
PLAIN = (FORMS / "plain.txt").read_text()
CSV = (FORMS / "csv.txt").read_text()
JSON = (FORMS / "json.txt").read_text()
GERMAN = (FORMS / "german.txt").read_text()


@pytest.fixture
def read(tmp_path, report):
    def read_text(text, *flags):
        (tmp_path / "stat").write_bytes(text if isinstance(text, bytes) else text.encode())
        return report("-i", "stat", *flags)
    return read_text


def event(profile, name):
    return {row["name"]: row for row in profile["events"]}[name]


def comma_decimals(text):
    return re.sub(r"(?<=\d)\.(?=\d)", ",", text)


def each_line(text, change):
    return "".join(change(line) + "\n" for line in text.splitlines())


def objects():
    return [json.loads(line) for line in JSON.splitlines() if line.startswith("{")]


SAME_LOOP = {
    **{path.stem: path.read_text() for path in sorted(FORMS.iterdir())},
    **{f"csv {separator!r}": CSV.replace(",", separator)
       for separator in [";", "\t", " ", "|", ":", "@", "||", ", ", "#", "\u00a7"]},
    **{f"groups {mark!r}": re.sub(r"(?<=\d)\.(?=\d{3}[. ])", mark, GERMAN)
       for mark in [" ", "\u00a0", "\u202f", "'", "\u2019"]},
    "latin-1": re.sub(r"(?<=\d)\.(?=\d{3}[. ])", "\u00a0", GERMAN).encode("latin-1"),
    "indian": PLAIN.replace("241,039", "24,10,39").replace("120,519", "12,05,19"),
    "csv with decimal commas": comma_decimals(CSV),
    "csv ; with decimal commas": comma_decimals(CSV.replace(",", ";")),
    "csv quoted": each_line(CSV, lambda line: '"' + line.replace(",", '","') + '"'),
    "json with decimal commas": comma_decimals(JSON),
    "json indented": json.dumps(objects(), indent=2),
    "json on one line": json.dumps(objects()),
    "windows": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "mail": each_line(PLAIN, lambda line: "> > " + line),
    "web page": re.sub(" +", " ", PLAIN),
    "build log": each_line(PLAIN, lambda line: "2024-05-01T10:00:00.123Z [job 7] " + line),
    "colour": PLAIN.replace("0.50", "\033[31m0.50\033[m").replace("120,", "\033[1m120,"),
    "prose": f"It has 3 instructions in its loop.\n12 files\n```\n{PLAIN}```\n9 cycles later\n",
    "no header": "".join(line for line in PLAIN.splitlines(True) if " # " in line),
    "user mode": re.sub("(cycles|instructions|task-clock) ", r"\1:u ", PLAIN),
    "csv : in user mode": re.sub("(cycles|instructions)", r"\1:u", CSV.replace(",", ":")),
    "pmu": re.sub("(cycles|instructions) ", r"armv8_pmuv3_0/\1/u ", PLAIN),
    "nanoseconds": PLAIN.replace("241.05 msec", "241,050,000     "),
    "perf 4": PLAIN.replace("241.05 msec task-clock", "241.051234 task-clock (msec)"),
    "perf 2.6": PLAIN.replace("241.05 msec task-clock", "241.051234 task-clock-msecs"),
    "csv of perf 3": "240.937968,task-clock\n240928188,cycles\n120464094,instructions\n",
    "spreadsheet": CSV.replace("240928188", "2.40928188E+08").replace("100.00", "1e2"),
    "appended": CSV + CSV,
}


@pytest.mark.parametrize("form", SAME_LOOP)
def test_every_form_gives_the_same_figures(read, form):
    profile = read(SAME_LOOP[form])
    assert profile["run"]["ipc"] == pytest.approx(0.5, abs=1e-4)
    assert profile["run"]["ghz"] == pytest.approx(1, abs=1e-3)
    assert profile["run"]["cycles"] == pytest.approx(241e6, rel=1e-3)
    assert profile["run"]["cache_mpki"] is None
    assert profile["warnings"] == profile["components"] == profile["calls"] == []


def test_times_and_what_is_missing(read):
    profile = read(GERMAN)
    assert (profile["run"]["wall_ns"], profile["run"]["user_ns"]) == (242621584, 243032000)
    assert profile["run"]["command"] == "./loop"
    assert event(profile, "cache-misses")["missing"] == "not supported"
    assert read(CSV)["run"]["wall_ns"] is None


@pytest.mark.parametrize("line", [
    "1,000 cycles # 1.0 GHz (57.19%)", "1,000 cycles [57.19%]", "1,000 cycles ( 57.19% )",
    "1000 cycles # 5.0% of x (scaled from 57.19%)", "1.000 cycles ( +- 3,00% ) (57,19%)",
    "1000,,cycles,3.00%,555,57.19,,", "1000,,cycles,3,00%,555,57,19,,",
])
def test_a_multiplexed_count_says_so(read, line):
    cycles = event(read(line), "cycles")
    assert (cycles["count"], cycles["running"]) == (1000, pytest.approx(0.5719))
    assert cycles["spread"] == (pytest.approx(0.03) if "3" in line else None)


@pytest.mark.parametrize("text, ipc, cycles", [
    ("CPU0 100 cycles\nCPU1 300 cycles\nCPU0 50 instructions\nCPU1 750 instructions", 2, 400),
    ("S0-D0-C0 2 100 cycles\nS0-D0-C1 2 300 cycles\nS0-D0-C0 2 800 instructions", 2, 400),
    ("1.000100200,S0,8,400,,cycles,9,100.00\n1.000100200,S0,8,800,,instructions,9,100.00", 2, 400),
    ("Web Content-12 100 cycles\nsh-13 300 cycles\nsh-13 800 instructions", 2, 400),
    ("300 cycles:u\n100 cycles:k\n700 instructions:u\n100 instructions:k", 2, 400),
    ("400 cycles\n300 cycles:u\n900 instructions:u", 3, 300),
    ("400 cycles:u\n800 instructions", None, 400),
    ("400 cycles\n<not counted> instructions (0.00%)", None, 400),
    ("400 cycles\n9000 arm_dsu_0/cycles/ # x\n800 INST_RETIRED.ANY", 2, 400),
    ("1000 cpu_core/cycles/ (75.00%)\n200 cpu_atom/cycles/ (25.00%)\n"
     "2000 cpu_core/instructions/ (75.00%)\n400 cpu_atom/instructions/ (25.00%)", 2, 800),
    ("400 cpu_core/cycles:u/\n<not counted> cpu_atom/cycles:u/\n800 cpu_core/instructions:u/",
     2, 400),
])
def test_counts_are_combined_once(read, text, ipc, cycles):
    figures = read(text)["run"]
    assert (figures["ipc"], figures["cycles"]) == (ipc, cycles)


def test_intervals_can_be_cut_and_their_summary_is_not_another_run(read):
    text = SAME_LOOP["interval"] + PLAIN.split("\n", 1)[1]
    assert read(text)["run"]["runs"] == 1
    cut = read(text, "--from=0.100273808", "--to=0.150443216")["run"]
    assert cut["cycles"] == pytest.approx(50046802) and cut["wall_ns"] == 50169408


def test_several_outputs_are_runs(read):
    text = PLAIN + PLAIN.replace("120,519,811", "241,039,622").replace("./loop", "./other")
    assert read(text).warns("different commands")
    assert read(text, "--run=2")["run"]["ipc"] == 1


@pytest.mark.parametrize("text, cause", [
    ("1,234 msec task-clock\n400 cycles\n", "line 1: 1,234"),
    ("Nothing but words, and 3 cycles of them.\n", "-o FILE"),
    ("", "-o FILE"),
    ("".join(f"1,,e{n},5,100.00\n" for n in range(5000)), "more than"),
], ids=["ambiguous", "prose", "empty", "too many"])
def test_what_cannot_be_read_is_refused(report_text, tmp_path, text, cause):
    (tmp_path / "stat").write_text(text)
    assert cause in report_text("-i", "stat", status=1).stderr


def test_another_number_settles_an_ambiguous_one(read):
    assert event(read("1,234 msec task-clock\n1.234.567 cycles"), "task-clock")["count"] == 1234000


def test_a_count_that_cannot_be_read_is_not_dropped_in_silence(read):
    profile = read(PLAIN.replace("241,039,622", "241,039,,622"))
    assert profile["run"]["ipc"] is None and profile.warns("Line 7 ")


def window(seconds, cycles, instructions, cache_misses, branch_misses):
    return (f"{seconds * 1e3:.6f} task-clock (msec)\n{cycles:,} cycles (71.49%)\n"
            f"{instructions:,} instructions (85.80%)\n{cache_misses:,} cache-misses (57.19%)\n"
            f"{branch_misses:,} branch-misses (85.66%)\n{seconds} seconds time elapsed\n")


# A compiler, before and after it abruptly slowed. The windows hold different amounts of work.
FAST = window(41.958315, 95_220_084_700, 125_964_611_325, 183_346_591, 408_773_005)
SLOW = window(50.301128, 114_133_639_188, 135_359_551_402, 193_405_386, 441_713_725)


def test_a_fall_of_ipc_is_named_with_what_does_not_explain_it(report, report_text, tmp_path):
    (tmp_path / "fast").write_text(FAST)
    (tmp_path / "slow").write_text(SLOW)
    assert report("--diff", "fast", "slow")["findings"][0]["cause"] == "lower-ipc"
    text = " ".join(report_text("--diff", "fast", "slow").stdout.split())
    for words in ["IPC fell 10%", "clock", "cache misses", "branch misses", "-e frontend"]:
        assert words in text


def hybrid(big_share):
    """A second at 1 GHz, with an IPC of 3 on big cores and 1 on small. perf scales each count."""
    big, small = f"({big_share:.2%})", f"({1 - big_share:.2%})"
    return ("1000.00 msec task-clock\n"
            f"1,000,000,000 cpu_core/cycles/ {big}\n1,000,000,000 cpu_atom/cycles/ {small}\n"
            f"3,000,000,000 cpu_core/instructions/ {big}\n"
            f"1,000,000,000 cpu_atom/instructions/ {small}\n"
            f"60,000,000 cpu_core/L1-dcache-load-misses/ {big}\n"
            "<not supported> cpu_atom/L1-dcache-load-misses/\n1.0 seconds time elapsed\n")


def test_each_kind_of_core_has_its_own_rates(read, report_text):
    profile = read(hybrid(0.25), "--counters")
    assert profile["run"]["ipc"] == pytest.approx(1.5)
    assert profile["run"]["l1d_mpki"] == pytest.approx(20)
    assert [(row["name"], row["share"], row["ipc"], row["l1d_mpki"])
            for row in profile["core_kinds"]] == [("cpu_core", 0.25, 3, 20),
                                                  ("cpu_atom", 0.75, 1, None)]
    assert "on cpu_core alone" in report_text("-i", "stat", "--counters").stdout


def test_a_move_to_small_cores_is_named_and_is_no_fall_of_ipc(report, report_text, tmp_path):
    (tmp_path / "big").write_text(hybrid(0.75))
    (tmp_path / "small").write_text(hybrid(0.25))
    assert report("--diff", "big", "small")["findings"] == []
    text = " ".join(report_text("--diff", "big", "small").stdout.split())
    expected = r"on cpu_atom went from 10\S*% to 50\S*%; IPC on like cores stayed"
    assert re.search(expected, text), text


def test_misses_of_an_unknown_cache_are_not_called_memory(read):
    assert read(window(1, 10**9, 4 * 10**8, 2 * 10**7, 1000), "--counters")["run"]["bound"] is None


def test_a_longer_window_is_no_slowdown(report, tmp_path):
    (tmp_path / "short").write_text(window(1.000001, 2_000_000_000, 3_000_000_000, 5000, 7000))
    (tmp_path / "long").write_text(window(3.000003, 6_000_000_000, 9_000_000_000, 15000, 21000))
    result = report("--diff", "short", "long")
    assert result["verdict"] != "slower" and result["findings"] == []


def test_repeats_give_their_spread(report_text):
    text = report_text("-i", FORMS / "repeat.txt").stdout
    assert "Mean of 3 runs: 243 ms +- 0.0% wall" in text


def test_a_pipe_is_read(tmp_path):
    assert "IPC 0.50" in run([REPORT, "-i", "-"], tmp_path, input=PLAIN).stdout


@pytest.mark.parametrize("flags", ["", "-x, -r2", "-x; -I 20 --summary", "-j", "-v -r2 --table"])
def test_this_machines_perf_is_read(sampling, report, tmp_path, flags):
    run(["perf", "stat", "-o", "stat", "-e", "task-clock,page-faults", *flags.split(), "sleep",
         "0.05"], tmp_path, env={**os.environ, "LC_ALL": "C"})
    profile = report("-i", "stat")
    counts = {row["name"].split(":")[0]: row["count"] for row in profile["events"]}
    assert 1e4 < counts["task-clock"] < 1e9 and 10 < counts["page-faults"] < 1000
    assert profile["run"]["runs"] == 1 and len(counts) == 2
