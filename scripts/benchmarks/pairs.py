"""How firm and how right the verdicts of scaler-record --baseline are. It suits a noisy machine.

alarms  compares programs with themselves, with and without --together; at most 3 in 100 may be
        called slower or faster
peer    gives hyperfine the same pairs: each program beside itself, and beside 12% more work
"""

import argparse
import contextlib
import itertools
import json
import math
import random
import shlex
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from measure import RECORD, REPORT, one_of, positive

NAPS = """#include <stdlib.h>
#include <unistd.h>
int main(int argc, char **argv) { for (int i = 0; i < 25; i++) usleep(20 * atoi(argv[1])); }"""
# One thread, several, and one that mostly waits. Each takes 30 to 50 ms at a size of 100.
PROGRAMS: dict[str, Callable[[int], str]] = {
    "gawk": lambda size: f"gawk 'BEGIN {{ for (i = 0; i < {size * 1000}; i++) s[i % 999] = i i }}'",
    "xz -T2": lambda size: f"xz -1 -T2 --block-size=32768 --keep --force --stdout {size}.txt",
    "naps": lambda size: f"./naps {size}",
}
USUAL, MORE = 100, 112
MIN_EFFECT = 5


def prepare() -> None:
    subprocess.run(["gcc", "-O2", "-xc", "-", "-o", "naps"], input=NAPS, text=True, check=True)
    for size in USUAL, MORE:
        numbers = random.Random(1)
        Path(f"{size}.txt").write_text(
            "".join(f"{numbers.getrandbits(40)}\n" for _ in range(size * 300)))


def timed(command: list[str]) -> float:
    began = time.monotonic()
    subprocess.run(command, check=True, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    return time.monotonic() - began


def compare(name: str, size: int, together: bool, seconds: int) -> tuple[Any, float]:
    took = timed([RECORD, "-q", f"--min-effect={MIN_EFFECT}", f"--max-time={seconds}s",
                  *["--together"] * together, "--baseline", PROGRAMS[name](USUAL), "--",
                  *shlex.split(PROGRAMS[name](size))])
    return json.loads(subprocess.check_output([REPORT, "--diff", "--json"])), took


def words(result: Any, took: float) -> str:
    low, high = (100 * (result[key] if result[key] is not None else math.nan)
                 for key in ("change_low", "change_high"))
    return (f"{result['verdict']}, {100 * result['change']:+.1f}% ({low:+.1f} to {high:+.1f}), "
            f"{result['sides'][0]['runs']} pairs, {took:.0f} s")


def alarms(trials: int, seconds: int) -> bool:
    verdicts: dict[tuple[str, bool], Counter[str]] = {}
    for name in itertools.islice(itertools.cycle(PROGRAMS), trials):
        for together in True, False:
            result, took = compare(name, USUAL, together, seconds)
            verdicts.setdefault((name, together), Counter())[result["verdict"]] += 1
            print(name, "together:" if together else "in turn:", words(result, took), flush=True)
    for (name, together), tally in verdicts.items():
        print(f"| {name} | {'together' if together else 'in turn'} | {dict(tally)} |")
    wrong = sum(tally["slower"] + tally["faster"] for tally in verdicts.values())
    print(f"alarms: {wrong} of {2 * trials} called slower or faster")
    return wrong * 100 <= 3 * 2 * trials


def hyperfine(name: str, size: int) -> str:
    """Its summary's ratio of the means, and the standard deviation that it gives with it."""
    took = timed(["hyperfine", "--shell=none", "--style=none", "--warmup=1",
                  "--export-json=peer.json", PROGRAMS[name](USUAL), PROGRAMS[name](size)])
    base, new = json.loads(Path("peer.json").read_text())["results"]
    ratio = new["mean"] / base["mean"]
    spread = ratio * math.hypot(*(side["stddev"] / side["mean"] for side in (base, new)))
    return f"{100 * (ratio - 1):+.0f}% ± {100 * spread:.0f}, {took:.0f} s"


def peer(_trials: int, seconds: int) -> bool:
    right = True
    print("| Program | Truth | `--together` | In turn | hyperfine |")
    for name, (size, truth) in itertools.product(PROGRAMS, [(USUAL, "same"), (MORE, "slower")]):
        ours = [compare(name, size, together, seconds) for together in (True, False)]
        right &= all(result["verdict"] in (truth, "unsure") for result, _ in ours)
        print("", name, truth, *(words(*one) for one in ours), hyperfine(name, size), "",
              sep=" | ", flush=True)
    return right


def main() -> int:
    parts = {part.__name__: part for part in (alarms, peer)}
    parser = argparse.ArgumentParser(prog="scripts/bench pairs", description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", type=one_of(parts), metavar="PART")
    parser.add_argument("--trials", type=positive, default=50, help="comparisons of each kind")
    parser.add_argument("--seconds", type=positive, default=7, help="the --max-time of each")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        prepare()
        return not all([parts[name](options.trials, options.seconds)
                        for name in options.parts or parts])


if __name__ == "__main__":
    sys.exit(main())
