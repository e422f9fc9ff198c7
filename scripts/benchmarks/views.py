"""How the time of each view and export grows when its input is ten times as large.

Times are CPU time, the least of the rounds. The status is 1 if one grows more than twelvefold.
`contended` instead gives the time and memory of --html for four threads that contend for a mutex.
"""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

from measure import RECORD, REPORT, Failed, measure, one_of, positive, scratch_folder

GROWTH, BOUND = 10, 12
LIMIT_S = 600
PARTS = {"seconds": 3, "threads": 300, "processes": 100, "sites": 2000, "runs": 10}
VIEWS = ["--summary", "--vs-perf", "--calls", "--flow", "--functions", "--lines", "--callers=main",
         "--stacks", "--component=libunit.so", "--threads", "--overview", "--waits", "--scaling",
         "--what-if", "--phases", "--freezes", "--tail", "--diff data data", "--html=out.html"]
EXPORTS = ["folded", "pprof", "firefox", "trace", "paje", "paraver", "dot", "csv"]

CONTENDED = """
#include <pthread.h>
#include <stdlib.h>
#include <time.h>
#include "unit.h"
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *contend(void *end)
{
    while (time(NULL) < (long)end) {
        pthread_mutex_lock(&lock);
        for (int i = 0; i < 200; i++) unit_work(i);
        pthread_mutex_unlock(&lock);
        for (int i = 0; i < 100; i++) unit_work(i);
    }
    return NULL;
}
int main(int argc, char **argv)
{
    pthread_t threads[4];
    long end = time(NULL) + atol(argv[argc - 1]);
    for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, contend, (void *)end);
    for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
}
"""


def compile_text(name: str, text: str) -> None:
    Path(f"{name}.c").write_text(text)
    subprocess.run(["gcc", "-O1", "-g", "-pthread", f"-I{Path(__file__).resolve().parent}",
                    "-o", name, f"{name}.c", "-L.", "-lunit", "-Wl,-rpath,$ORIGIN"], check=True)


def with_sites(count: int) -> str:
    """A program that calls through so many sites, each in a function of its own, for a second."""
    parts = [f"static void f{n}(void) {{ unit_work({n}); usleep(0); }}" for n in range(count // 2)]
    table = ", ".join(f"f{n}" for n in range(count // 2))
    return "\n".join(['#include <unistd.h>\n#include "unit.h"', *parts,
                      f"static void (*const all[])(void) = {{ {table} }};",
                      "int main(void) { for (unsigned i = 0; i < 20000; i++)",
                      f"all[i % {count // 2}](); }}"])


def record(part: str, size: int) -> None:
    words = ["./load", part, str(size), "memory"]
    if part in ("seconds", "contended"):
        compile_text("contended", CONTENDED)
        words = ["./contended", str(size)]
    elif part == "sites":
        compile_text("sites", with_sites(size))
        words = ["./sites"]
    elif part == "runs":
        words = ["--repeat", str(size), "./load", "threads", "50", "memory"]
    shutil.rmtree("data", ignore_errors=True)
    measure([RECORD, "-q", "-o", "data", *words], LIMIT_S + size)


def times(rounds: int) -> dict[str, float]:
    found = {}
    for words in VIEWS + [f"--export={name} -o out.prv" for name in EXPORTS]:
        command = [REPORT, *([] if "--diff" in words else ["-i", "data"]), *words.split()]
        found[words.split()[0]] = min(measure(command, LIMIT_S).cpu_s for _ in range(rounds))
    return found


def grows_slowly(part: str, size: int, rounds: int) -> bool:
    record(part, size)
    small = times(rounds)
    record(part, size * GROWTH)
    large = times(rounds)
    print(f"\n{part:24}{size:>10}{size * GROWTH:>10}    growth")
    for name in small:
        growth = large[name] / small[name]
        print(f"  {name:22}{small[name]:10.3f}{large[name]:10.3f}{growth:9.1f}x"
              f"{'  too fast' if growth > BOUND else ''}", flush=True)
    return all(large[name] <= BOUND * small[name] for name in small)


def show_contended(seconds: int) -> None:
    record("contended", seconds)
    cost = measure([REPORT, "-i", "data", "--html=out.html"], LIMIT_S, True)
    size = sum(path.stat().st_size for path in Path("data").iterdir())
    print(f"{seconds} s recorded in {size / 1e6:.0f} MB; --html takes {cost.cpu_s:.1f} s of CPU "
          f"and {(cost.peak_bytes or 0) / 1e6:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench views", description=__doc__)
    parser.add_argument("parts", nargs="*", type=one_of([*PARTS, "contended"]), metavar="PART",
                        help=f"default: {' '.join(PARTS)} contended")
    parser.add_argument("-s", "--size", type=positive, help="the smaller size; or the seconds")
    parser.add_argument("-r", "--rounds", type=positive, default=3, help="default: 3")
    options = parser.parse_args()

    holds = True
    with scratch_folder():
        for part in options.parts or [*PARTS, "contended"]:
            try:
                if part == "contended":
                    show_contended(options.size or 60)
                else:
                    holds &= grows_slowly(part, options.size or PARTS[part], options.rounds)
            except Failed as why:
                print(f"\n{part}: {why}")
                holds = False
    sys.exit(not holds)


if __name__ == "__main__":
    main()
