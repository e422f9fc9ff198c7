"""Source views, the inverted tree, the way from a row to them, and the trees of a diff."""

import shutil

import pytest

from browser import CALLS, FRAMES, functions, nanoseconds
from harness import RECORD, REPORT, compile_source, read_profile, run

LISTING = "#subject [data-key=listing]"
FAR = "\n" * 10

STORE = f"""/* far above */{FAR}
static inline __attribute__((always_inline)) void plan(int n)
{{
\tfor (volatile int i = 0; i < n; i++); /* </script><img src=x> */
}}{FAR}
void store_query(int n)
{{
    plan(n);
}}{FAR}/* far below */
"""
MODEL = """void store_query(int);
void load_page(int queries, int n) { while (queries--) store_query(n); }
"""
MAIN = """#include <stdlib.h>
void load_page(int, int), store_query(int);
__attribute__((noinline)) void audit(void)
{
    store_query(30000000);
}
int main(int argc, char **argv)
{
    for (int page = 0; page < atoi(argv[1]); page++)
        load_page(atoi(argv[2]), 300);
    if (argc > 3)
        audit();
}
"""


def build(folder):
    compile_source(folder, "libstore.so", STORE)
    compile_source(folder, "libmodel.so", MODEL, "-lstore")
    compile_source(folder, "main", MAIN, "-lmodel", "-lstore")
    run([RECORD, "./main", "5000", "80", "audit"], folder)
    return folder


@pytest.fixture(scope="session")
def orders(sampling, tmp_path_factory):
    return build(tmp_path_factory.mktemp("orders"))


def hottest(page):
    return max((row for row in page.rows(LISTING) if row["Total"]),
               key=lambda row: nanoseconds(row["Total"]))


def test_the_hot_line_is_shown_in_its_source_as_text(show, orders):
    page = show(orders)
    line = read_profile(orders, "--lines")["lines"][0]
    hot = read_profile(orders)["hot_paths"][0]["source"]
    assert page.texts("#subject h3")[0] == f"{hot['function']} in {hot['component']}"
    page.click("#lines [data-key=lines] a")
    row = hottest(page)
    assert page.texts("#subject h3")[0] == "plan in libstore.so"
    assert row["Source"] == STORE.splitlines()[line["line"] - 1].expandtabs(4)
    assert int(row["Line"]) == line["line"]
    assert nanoseconds(row["Self"]) == pytest.approx(line["self_ns"], rel=0.01)
    assert (len(page.texts("script")), page.texts("img")) == (3, [])


def test_a_row_leads_to_callers_callees_and_lines(show, orders):
    page = show(orders)
    page.click(f"{CALLS} a", "store_query")
    assert page.address == "#source?function=store_query&component=libstore.so"
    assert page.is_on_top("#source h2") and hottest(page)["Source"] == "    plan(n);"
    callers = {row["Function"]: row for row in page.rows("#subject [data-key=callers]")}
    for row in read_profile(orders, "--callers", "store_query")["callers"]:
        shown = callers[row["function"] or "[unknown]"]
        assert shown["The call"] == (row["where"] or "-")
        assert nanoseconds(shown["Total"]) == pytest.approx(row["total_ns"], rel=0.01)
    assert "plan" in functions(page, "#subject [data-key=callees]")
    assert {row["Calls"] for row in page.rows("#subject [data-key=counted]")} == {"400,000", "1"}

    page.click("#subject [data-key=callers] a", "audit")
    assert hottest(page)["Source"] == "    store_query(30000000);"
    page.back()
    page.click("#summary [data-key=components] a", "libstore.so")
    assert functions(page, "#subject [data-key=own-functions]")[0] == "plan"
    assert page.rows("#subject [data-key=own-lines]")[0]["Line"].startswith("libstore.so.c:")


def test_every_row_that_names_code_leads_somewhere(show, orders):
    page = show(orders)
    for table in ["components", "calls", "functions", "lines", "flow", "threads", "stacks"]:
        leads = page.each(f"table[data-key={table}] tbody tr", "!!e.querySelector('a')")
        assert leads and (all(leads) or table == "stacks" and any(leads)), table


def test_the_inverted_tree_opens_into_callers(show, orders):
    def shown():
        return [name.lstrip("▸▾") for name in functions(page, "#inverted table")]

    page = show(orders)
    assert shown()[0] == "plan" and "audit" not in shown()[:4]
    page.click("#inverted td button")
    assert shown()[:4] == ["plan", "store_query", "load_page", "audit"]
    times = [nanoseconds(row["Time"]) for row in page.rows("#inverted table")]
    assert times[0] == pytest.approx(times[2] + times[3], rel=0.03)

    page.click("#flame-graph label", "Inverted")
    assert page.texts(FRAMES)[:2] == ["all", "plan"] and "tree=Inverted" in page.address
    page.click(FRAMES, "audit")
    page.click("#flame-graph .status a")
    assert page.texts("#subject h3")[0] == "audit in main"


def test_a_page_holds_only_nearby_lines_of_unchanged_files(sampling, show, tmp_path):
    def page_text(*words):
        return run([REPORT, "--html", "-", *words], tmp_path).stdout

    build(tmp_path)
    assert "volatile int i" in page_text() and "far above" not in page_text()
    assert "far below" not in page_text("--annotate", "store_query")
    (tmp_path / "libstore.so.c").write_text(STORE.replace("volatile", "a secret"))
    assert all("a secret" not in page_text(*words) for words in [[], ["--annotate", "plan"]])
    page = show(tmp_path, address="#?function=plan")
    assert "has changed" in page.text("#subject .note") and "Source" not in hottest(page)


@pytest.mark.parametrize("base, new", [
    (["./main", "5000", "2"], []),
    (["./main", "1", "1"], []),
    (["--no-stacks", "./main", "5000", "2"], []),
    (["--no-stacks", "./main", "200", "2"], ["--no-stacks"])], ids=[
    "stacks", "unsampled", "stacks on one side", "no stacks"])
def test_a_call_that_grew_is_one_frame(show, orders, tmp_path, base, new):
    """Whether or not the call was timed, or sampled, on both sides."""
    shutil.copy(orders / "main", tmp_path)
    for library in orders.glob("*.so"):
        shutil.copy(library, tmp_path)
    run([RECORD, "-o", "base", *base], tmp_path)
    run([RECORD, *new, "./main", "5000", "80"], tmp_path)
    page = show(tmp_path, "--diff", "base", "scaler.data", status=None)
    number = ["store_query" in text for text in page.texts("header li")].index(True) + 1
    page.click(f"header li:nth-child({number}) a", "flame graph")
    assert len(page.texts("#change-graph .found")) == 1
    page.act().move_to_element(page.find("#change-graph .found")).perform()
    name, _, growth = page.texts("#tooltip div")
    assert name == "store_query" and growth.startswith("+")
    assert "from 0 " not in growth or base[1] == "1"
