"""The report names the line of the user's own code, and the calls that lead to it."""

import gzip
import json
import os

import pytest

import harness

RANK = """\
#include <string>
#include <unistd.h>
#include <cstdlib>
static std::string text(1 << 20, 'x');
static volatile unsigned sink;
static inline unsigned score(unsigned at)
{
    std::string copy = text; // COPY
    asm volatile("" : : "r"(copy.data()) : "memory");
    return copy[at];
}
static inline void stir(unsigned rounds)
{
    for (unsigned i = 0; i < rounds; i++) sink = sink * 3 + i; // STIR
}
__attribute__((noinline)) void rank_all(unsigned rounds)
{
    for (unsigned i = 0; i < 6000; i++) sink += score(i); // RANK
    stir(rounds);
}
__attribute__((noinline)) void rest(unsigned us)
{
    usleep(us); // REST
    sink++;
}
int main(int, char **argv)
{
    rank_all(atoi(argv[1]));
    rest(atoi(argv[2]));
    return 0;
}
"""


def line_of(mark, source=RANK):
    return next(n for n, text in enumerate(source.splitlines(), 1) if text.endswith(mark))


def build(folder, source=RANK, output="main"):
    (folder / "rank.cc").write_text(source)
    harness.run(["g++", "-O2", "-g", "rank.cc", "-o", output], folder)


@pytest.fixture(scope="module")
def ranked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranked")
    build(folder)
    harness.run([harness.RECORD, "-q", "./main", "1000", "20000"], folder)
    if not harness.read_profile(folder)["events"]:
        pytest.skip("the kernel gives no samples")
    return folder


def text_of(folder, *words, **options):
    return harness.run([harness.REPORT, *words], folder, **options)


def test_first_screen_leads_with_the_users_line(ranked):
    screen = text_of(ranked, env={**os.environ, "LC_ALL": "C.UTF-8"}).stdout.splitlines()
    lead = " ".join(screen[2:5])
    assert f"Hot path: score (rank.cc:{line_of('COPY')}) → std::string" in lead
    assert "→ memcpy" in lead and "called from rank_all ← main" in lead
    assert len(screen) <= 24
    hot = harness.read_profile(ranked)["hot_paths"][0]
    assert hot["source"]["line"] == line_of("COPY") and hot["stack"][0]["function"] == "memcpy"


def test_a_line_has_what_it_calls_and_waits_for(ranked):
    profile = harness.read_profile(ranked, "--lines")
    lines = {row["line"]: row for row in profile["lines"] if row["file"].endswith("rank.cc")}
    copy, rank, rest = (lines[line_of(mark)] for mark in ("COPY", "RANK", "REST"))
    assert "score" in copy["function"] and copy["self_ns"] < copy["own_ns"] / 10
    assert rank["total_ns"] >= copy["total_ns"] > 10 * rank["own_ns"]
    assert rest["off_cpu_ns"] >= 19e6


def test_callers_and_callees_of_an_inlined_function(ranked):
    page = harness.read_profile(ranked, "--callers", "score")
    assert [(row["line"], row["share"]) for row in page["callers"]] == [(line_of("RANK"), 1)]
    assert "basic_string" in page["callees"][0]["function"]
    assert "no time was spent" in text_of(ranked, "--callers", "absent", status=1).stderr


def test_annotation_says_when_the_source_has_changed(ranked, tmp_path):
    build(tmp_path)
    harness.run([harness.RECORD, "-q", "./main", "0", "0"], tmp_path)
    page = harness.read_profile(tmp_path, "--annotate", "score")
    hottest = max(page["annotation"], key=lambda row: row["total_ns"] or 0)
    assert hottest["text"].endswith("// COPY") and not page["warnings"]
    (tmp_path / "rank.cc").write_text("\x1b[2J\n" * 40)
    assert harness.read_profile(tmp_path, "--annotate", "score").warns("has changed")
    assert "\x1b" not in text_of(tmp_path, "--annotate", "score").stdout
    (tmp_path / "rank.cc").unlink()
    assert harness.read_profile(tmp_path, "--annotate", "score").warns("cannot be read")


def test_exports_carry_inlined_frames_lines_and_waiting(ranked):
    folded = text_of(ranked, "--export", "folded").stdout
    assert any(row.index("rank_all") < row.index("score") for row in folded.splitlines()
               if "score" in row and "rank_all" in row)
    assert any("rest" in row and "[blocked]" in row for row in folded.splitlines())
    assert "[blocked]" not in text_of(ranked, "--export", "folded:cpu").stdout
    text_of(ranked, "--export", "pprof", "-o", "out.pb.gz")
    assert b"rank.cc" in gzip.decompress((ranked / "out.pb.gz").read_bytes())
    trace = json.loads(text_of(ranked, "--export", "trace").stdout)
    frames = trace["stackFrames"]
    assert all(event["sf"] in frames for event in trace["traceEvents"] if "sf" in event)
    assert any("rank_all" in frames[frame["parent"]]["name"] for frame in frames.values()
               if frame["name"] == "score")


def test_findings_have_a_source_and_a_stack(ranked):
    wait = next(row for row in harness.read_profile(ranked, "--waits")["waits"]
                if row["function"] == "usleep")
    assert wait["source"]["line"] == line_of("REST") and len(wait["stack"]) >= 2
    best = harness.read_profile(ranked, "--what-if")["findings"][0]
    assert best["source"]["line"] == line_of("COPY")


def test_a_diff_finds_the_line_that_grew_though_lines_moved(ranked, tmp_path):
    moved = "\n\n\n" + RANK
    build(tmp_path, output="old")
    harness.run([harness.RECORD, "-q", "-o", "old.data", "./old", "1000", "0"], tmp_path)
    build(tmp_path, moved, "new")
    harness.run([harness.RECORD, "-q", "-o", "new.data", "./new", "600000000", "0"], tmp_path)
    page = harness.read_profile(tmp_path, "--diff", "old.data", "new.data")
    grown = next(row for row in page["findings"] if row["cause"] == "own-code")
    assert grown["source"]["function"] == "stir"
    assert grown["source"]["line"] == line_of("STIR", moved)


def test_two_statics_of_one_name_are_two_functions(compile, record, report, tmp_path):
    for name, rounds in ("one", 100), ("two", 30):
        (tmp_path / f"{name}.c").write_text(f"""
            __attribute__((noinline)) static void step(void)
            {{ for (volatile long i = 0; i < {rounds}000000; i++); }}
            void {name}(void) {{ step(); }}""")
    compile("main", "void one(void), two(void); int main(void) { one(); two(); }",
            "-g", "-fno-ipa-icf", "one.c", "two.c")
    record("./main")
    rows = [row for row in report("--functions")["functions"] if row["function"] == "step"]
    assert sorted(os.path.basename(row["file"]) for row in rows) == ["one.c", "two.c"]


def test_the_package_with_the_missing_lines_is_named(record, report, report_text):
    record("sleep", "0.1")
    if report()["hot_paths"][0]["source"]["line"]:
        assert "install" not in report_text().stdout
    else:
        assert "install coreutils-dbgsym" in report_text().stdout


ENGINE = """
__attribute__((noinline)) static void grind(void) { for (volatile int i = 0; i < 2e8; i++); }
int engine(void) { grind(); return 0; }
"""


def test_an_installed_program_is_followed_into_its_libraries(record, report_text, tmp_path):
    folder = tmp_path / "lib/python3"  # what is under it counts as installed
    folder.mkdir(parents=True)
    harness.compile_source(folder, "libengine.so", ENGINE, "-g0")
    harness.compile_source(folder, "libfront.so", "int engine(); int jump() { return engine(); }",
                           "-O2", "-g0", "-lengine")
    record(harness.compile_source(folder, "main", "int jump(); int main() { return jump(); }",
                                  "-g0", "-lfront"))
    assert "Hot path: main (main) → jump → engine → grind" in report_text().stdout
