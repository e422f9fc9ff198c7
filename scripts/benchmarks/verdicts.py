"""How often scaler-report --diff and --phases are right. Needs two idle cores.

same    compares a program with itself; at most 3 in 40 may be called slower or faster
tenth   plants a slowdown of 10%; at least 18 in 20 must be found
causes  records each case in tests/slowdowns; its first finding must be the planted one
keep    only when named: records each case anew, as the kept.tar.xz that the tests read
"""

import argparse
import contextlib
import json
import shlex
import subprocess
import sys
import tarfile
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from measure import RECORD, REPORT, one_of, positive

CASES = Path(__file__).resolve().parents[2] / "tests" / "slowdowns"
SAME_PROGRAMS = ["templates", "transcode", "particles", "replica", "mailer", "spelling", "solver",
                 "scratch"]
NEAR_ITERATIONS = 10

# Two libraries take half of the time each. The argument lengthens the calls of one.
TENTH_SOURCES = {
    "libsteady.so": "void steady(void) { work(100000); }",
    "libplanted.so": "void planted(long steps) { work(steps); }",
    "main": "void steady(void), planted(long); int main(int argc, char **argv) {"
            "for (int i = 0; i < 1000; i++) steady(), planted(atol(argv[1])); }",
}


@contextlib.contextmanager
def built(case: str | None) -> Iterator[None]:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        if case:
            subprocess.run([CASES / case / "build"], check=True)
        for name, source in ({} if case else TENTH_SOURCES).items():
            flags = ["-L.", "-lsteady", "-lplanted", "-Wl,-rpath,$ORIGIN"] if name == "main" \
                else ["-shared", "-fPIC"]
            subprocess.run(["gcc", "-O2", "-include", CASES / "common/case.h", "-xc", "-", "-o",
                            name, *flags], input=source, text=True, check=True)
        yield


def record(output: str, mode: str, *options: str) -> str:
    subprocess.run([RECORD, "-q", "-o", output, *options, "./main", mode], check=True,
                   stdin=subprocess.DEVNULL)
    return output


def report(*arguments: str) -> Any:
    return json.loads(subprocess.check_output([REPORT, "--json", *arguments]))


def compare(base: str, new: str, repeats: int, paired: bool) -> Any:
    repeat = f"--repeat={repeats}"
    if paired:
        return report("--diff", "-i",
                      record("new", new, repeat, "--baseline", shlex.join(["./main", base])))
    return report("--diff", record("base", base, repeat), record("new", new, repeat))


def same(trials: int | None, paired: bool) -> bool:
    trials = trials or 40
    verdicts: Counter[str] = Counter()
    for index, program in enumerate(SAME_PROGRAMS[:trials]):
        with built(program):
            for _ in range(index, trials, len(SAME_PROGRAMS)):
                verdicts[compare("base", "base", 5, paired)["verdict"]] += 1
    alarms = verdicts["slower"] + verdicts["faster"]
    print(f"same: {alarms} of {trials} called slower or faster; {dict(verdicts)}")
    return alarms * 40 <= 3 * trials


def tenth(trials: int | None, paired: bool) -> bool:
    trials = trials or 20
    with built(None):
        results = [compare("100000", "120000", 10, paired) for _ in range(trials)]
    found = [result for result in results if result["verdict"] == "slower"]
    named = sum(finding["function"] == "planted" for r in found for finding in r["findings"][:1])
    print(f"tenth: {len(found)} of {trials} found, {named} with the right function first")
    return len(found) * 20 >= 18 * trials


def names_truth(findings: list[Any], truth: Any) -> bool:
    return bool(findings) and all(truth[key] in (None, findings[0][key])
                                  for key in ("cause", "component", "function", "caller"))


def marks_of(truth: Any) -> list[str]:
    return list(truth.get("options") or ["--request", truth["iteration_function"]])


def blamed_steps(mode: str, truth: Any) -> list[int]:
    marks = marks_of(truth)
    return [change["at_iteration"]
            for change in report("--phases", "-i", record(mode, mode, *marks))["changes"]
            if change["kind"] == "slowdown" and names_truth(change["findings"], truth)]


def holds(truth: Any, paired: bool) -> bool:
    if truth["kind"] == "phase":
        return not blamed_steps("base", truth) and any(
            abs(at - truth["at_iteration"]) <= NEAR_ITERATIONS
            for at in blamed_steps("slow", truth))
    result = compare("base", "slow", 5, paired)
    if truth["kind"] == "none":
        return result["verdict"] in ("same", "unsure")
    return result["verdict"] == "slower" and names_truth(result["findings"], truth)


def causes(trials: int | None, paired: bool) -> bool:
    truths = sorted(CASES.glob("*/truth.json"))[:trials]
    missed = []
    for path in truths:
        with built(path.parent.name):
            if not holds(json.loads(path.read_text()), paired):
                missed.append(path.parent.name)
    print(f"causes: {len(truths) - len(missed)} of {len(truths)} hold", *missed)
    return not missed


def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    """Leaves out perf's own files, which only perf reads."""
    member.uname = member.gname = ""
    return None if "perf.data" in member.name else member


def keep(trials: int | None, _paired: bool) -> bool:
    for path in sorted(CASES.glob("*/truth.json"))[:trials]:
        truth = json.loads(path.read_text())
        with built(path.parent.name):
            if truth["kind"] == "phase":
                names = [record(mode, mode, *marks_of(truth)) for mode in ("base", "slow")]
            else:
                names = [record("slow", "slow", "--repeat=5", "--baseline=./main base"),
                         "slow.base"]
            with tarfile.open(path.parent / "kept.tar.xz", "w:xz") as archive:
                for name in names:
                    archive.add(name, filter=anonymous)
    return True


def main() -> int:
    parts = {part.__name__: part for part in (same, tenth, causes, keep)}
    parser = argparse.ArgumentParser(prog="scripts/bench diff", description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", type=one_of(parts), metavar="PART")
    parser.add_argument("--trials", type=positive, help="comparisons in each part")
    parser.add_argument("--paired", action="store_true", help="interleave the two sides")
    options = parser.parse_args()
    chosen = options.parts or ["same", "tenth", "causes"]
    return not all([parts[name](options.trials, options.paired) for name in chosen])


if __name__ == "__main__":
    sys.exit(main())
