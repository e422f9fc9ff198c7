"""--html, in a browser. Every test fails on a console message or a request for anything else."""

import os
import re

import pytest
from selenium.webdriver.common.keys import Keys

from browser import CALLS, FRAMES, data_of, functions, nanoseconds
from harness import RECORD, REPORT, compile_source, read_profile, run


def width_of(page, selector, text):
    return page.find(selector, text).size["width"]


def test_tables_say_what_the_text_says(page, acts):
    text = run([REPORT, "--calls", "--wide"], acts).stdout.splitlines()
    header = next(line for line in text if line.startswith("Caller"))
    lines = [re.split(r"\s\s+", line.strip()) for line in text[text.index(header):]]
    rows = page.rows(CALLS)
    assert len(rows) > 5
    assert list(rows[0]) == lines[0] and len(lines) > len(rows)
    for row, line in zip(rows, lines[1:]):
        written = dict(zip(row, line, strict=True))
        # A mean can lie halfway between two rounded figures, and either is right.
        shown_ns, written_ns = (nanoseconds(each.pop("Mean")) for each in (row, written))
        assert shown_ns == pytest.approx(written_ns, rel=0.011, abs=1)
        assert row == written
    assert page.text("h1") == page.driver.title == "./main 5 left right"


def test_every_view_is_shown_or_accounted_for(page):
    shown = page.each("section", "e.id")
    assert shown[0] == "summary"
    assert {"flames", "flow", "calls", "threads", "info"} <= set(shown)
    assert page.each("nav a", "e.hash.slice(1)") == shown
    assert {"--focus", "--jit"} <= set(page.texts("details code"))


def test_the_chosen_view_leads_and_is_arranged(show, acts):
    page = show(acts, "--calls", "--filter", "*_act")
    assert page.each("section", "e.id")[0] == "calls"
    assert sorted(functions(page)) == ["first_act", "second_act"]


def test_a_header_sorts_both_ways(page):
    def counts():
        return [int(row["Calls"].replace(",", "")) for row in page.rows(CALLS)]

    page.click(f"{CALLS} th button", "Calls")
    assert counts() == sorted(counts(), reverse=True) != sorted(counts())
    page.press(Keys.ENTER)
    assert counts() == sorted(counts())
    assert page.text(f"{CALLS} th[aria-sort=ascending]") == "Calls"


def test_search_filters_tables_and_marks_frames(page):
    page.press("/", "SECOND_a")
    assert functions(page) == ["second_act"]
    assert set(page.texts(f"{FRAMES}.found")) - {""} == {"second_act"}
    assert 30 < float(re.search(r"([\d.]+)%", page.text("#flame-graph .status"))[1]) < 70
    page.press(Keys.ESCAPE)
    assert "first_act" in functions(page)


def test_a_frame_zooms_by_pointer_and_by_keyboard(page):
    whole = width_of(page, FRAMES, "all")
    assert width_of(page, FRAMES, "second_act") < 0.8 * whole
    page.click(FRAMES, "second_act")
    assert width_of(page, FRAMES, "second_act") == pytest.approx(whole, abs=3)
    assert "first_act" not in page.texts(FRAMES)
    page.press(Keys.ARROW_DOWN, *[Keys.ARROW_UP] * 5, on="#flame-graph .figure")
    assert "100.0% of all" in page.text("#tooltip")
    page.press(Keys.ENTER)
    assert "first_act" in page.texts(FRAMES)


def test_sleep_is_off_the_cpu(page):
    assert "usleep" not in page.texts(FRAMES)
    page.click("#flame-graph label", "Off CPU")
    assert "usleep" in page.texts(FRAMES)
    page.click("#flame-graph label", "Wall")
    assert {"usleep", "second_act"} <= set(page.texts(FRAMES))


@pytest.mark.parametrize("flags", [[], ["--no-stacks"], ["--no-perf"]])
def test_frames_add_up_to_the_components(acts, tmp_path, flags):
    run([RECORD, *flags, acts / "main", "5", "left", "right"], tmp_path)
    data = data_of(run([REPORT, "--html", "-"], tmp_path).stdout)
    whole = sum(row["self_ns"] for row in read_profile(tmp_path)["components"])
    for tree in ["flames", "inverted"]:
        amounts = [frame[side] for frame in data[tree]["frames"] for side in ["on", "off"]]
        assert sum(amount[0] for amount in amounts) == pytest.approx(whole, rel=1e-3)
        assert sum(sum(amount[2::2]) for amount in amounts) == pytest.approx(whole, rel=0.03)


def test_the_flow_opens_into_calls(page):
    page.click("#flow-graph .mark:not(.arrow)", "libacts.so")
    assert {"first_act", "clock_gettime"} <= set(functions(page, "#flow-graph table"))
    assert "usleep" not in functions(page, "#flow-graph table")
    page.click("#flow-graph .arrow .head")
    ends = re.fullmatch(r"Calls from (\S+) to (\S+)", page.text("#flow-graph h3")).groups()
    assert {(row["Caller"], row["Callee"]) for row in page.rows("#flow-graph table")} == {ends}


def test_sampled_time_has_error_bars(sampling, page):
    page.act().move_to_element(page.find("#versus-chart .mark", "libacts.so")).perform()
    assert re.search(r"Sampled [\d.]+ ms ±[\d.]+ ms", page.text("#tooltip"))
    assert page.texts("#versus-chart .whisker")


@pytest.mark.parametrize("picture, form", [("#temporal", "temporal"),
                                           ("#spatiotemporal", "spatiotemporal")])
def test_the_slider_moves_among_the_partitions(page, acts, picture, form):
    def drawn():
        return len(page.texts(f"{picture} .mark:not(.node)"))

    aggregation = read_profile(acts, "--overview")[form]
    blocks = [sum(block["dominance"] > 0 or form == "temporal" for block in partition["blocks"])
              for partition in aggregation["partitions"]]
    assert drawn() == blocks[aggregation["best"]]
    assert "(best)" in page.text(f"{picture} .status")
    page.press(Keys.END, on=f"{picture} [type=range]")
    assert drawn() == 1
    assert "gain 100.0%" in page.text(f"{picture} .status")
    page.press(Keys.HOME, Keys.ARROW_RIGHT)
    assert drawn() == blocks[1] > 1


def test_dragging_zooms_and_filters(page):
    whole = page.texts("#temporal .axis:not(.grid) text")
    page.drag("#spatiotemporal .figure", 0.94, 0.995)
    assert page.texts("#temporal .axis:not(.grid) text")[0] != whole[0] == "0"
    assert "second_act" in functions(page) and "first_act" not in functions(page)
    assert "Estimated for" in page.text("#calls .scope")
    assert "For the whole run" in page.texts("#info .scope")[-1]
    assert "first_act" not in page.texts(FRAMES)
    page.click("#whole-run")
    assert "first_act" in functions(page)
    assert page.texts("#temporal .axis:not(.grid) text") == whole


def test_a_range_agrees_with_the_command_that_it_offers(page, acts):
    page.press(*[Keys.ARROW_UP] * 5, on="#to")
    words = page.text("#toolbar code").split()[-2:]
    exact = read_profile(acts, *words).call("second_act")
    shown = next(row for row in page.rows(CALLS) if row["Function"] == "second_act")
    assert int(shown["Calls"].lstrip("~")) == pytest.approx(exact["count"], abs=1.1)
    assert exact["count"] < 20


def test_thin_rows_are_merged_and_an_odd_one_is_not(show, tmp_path):
    lines = [f"Container, 0, MPI, 0, 6, 6, rank{rank}" for rank in range(300)]
    for rank in range(300):
        for second in range(6):
            busy = 1 if rank == 123 else 0.6 + (rank * second % 7) / 100
            lines += [f"State, rank{rank}, S, {second}, {second + busy}, {busy}, 0, work",
                      f"State, rank{rank}, S, {second + busy}, {second + 1}, {1 - busy}, 0, wait"]
    (tmp_path / "trace.csv").write_text("\n".join(lines) + "\n")
    page = show(tmp_path, "-i", "trace.csv")
    assert page.each("section", "e.id") == ["overview"]
    assert page.text("#spatiotemporal .odd") == "! rank123"
    page.press(Keys.HOME, on="#spatiotemporal [type=range]")
    assert min(page.each("#spatiotemporal .mark", "e.getBBox().height")) >= 2
    assert set(page.each("#spatiotemporal .merged", "e.getAttribute('d').split('M').length - 1")) \
        == {1, 2}
    page.click("#spatiotemporal .odd")
    assert page.texts("#spatiotemporal .merged") == []


def test_the_wait_graph_names_the_threads(sampling, page):
    boxes = " ".join(page.texts("#wait-graph .mark:not(.arrow)"))
    assert "main" in boxes and "sleep" in boxes and ("left" in boxes or "right" in boxes)
    page.click("header .digest a", "Waits")
    assert page.driver.current_url.endswith("#waits")


def test_a_finding_leads_to_its_evidence(show, acts, slow_acts):
    words = ["--diff", "scaler.data", slow_acts]
    page = show(acts, *words)
    assert page.text("h1") == read_profile(acts, *words)["text"][0]
    page.click("#change-graph label", "On CPU")
    assert any(re.fullmatch(r"\+[\d.]+ m?s  second_act", label)
               for label in page.texts("#change-graph .mark"))
    number = ["second_act" in text for text in page.texts("header li")].index(True) + 1
    page.click(f"header li:nth-child({number}) a", "calls")
    assert functions(page) == ["second_act"]
    assert page.address.startswith("#calls?search=second_act+libacts.so")


def test_requests_get_a_histogram_and_a_series(show, acts, slow_acts):
    page = show(acts, "-i", slow_acts)
    histogram = read_profile(acts, "-i", slow_acts, "--tail")["histogram"]
    buckets = [row["count"] for row in histogram if row["count"]]
    assert len(page.texts("#histogram .mark")) == len(buckets)
    page.press(Keys.ARROW_RIGHT, on="#histogram .figure")
    assert f"{buckets[0]} request" in page.text("#tooltip")
    assert len(page.texts("#phase-series .mark")) == sum(buckets) == 20


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_theme_follows_the_system_until_changed(show, acts, scheme):
    def is_white():
        return page.each("body", "getComputedStyle(e).backgroundColor") == ["rgb(255, 255, 255)"]

    page = show(acts, scheme=scheme)
    assert is_white() == (scheme == "light")
    page.press(Keys.ENTER, on="#theme")
    assert is_white() == (scheme == "dark")


def test_names_stay_text(show, tmp_path):
    symbol, library = "</script><img src=x>", "lib<!--<script>.so"
    name = f'-DSECOND="\\"{symbol}\\""'
    compile_source(tmp_path, library, "two-acts.c", "-DLIBRARY", name)
    compile_source(tmp_path, "=cmd()", "two-acts.c", name, f"-l:{library}")
    run([RECORD, "./=cmd()", "5", "</script>", os.fsdecode(b"new\nline\xff")], tmp_path)
    page = show(tmp_path)
    call = next(row for row in page.rows(CALLS) if row["Function"] == symbol)
    assert (call["Caller"], call["Callee"]) == ("=cmd()", library)
    assert {"</script>", r"new\x0aline\xff"} <= set(page.texts("#threads td"))
    page.act().move_to_element(page.find(FRAMES, symbol)).perform()
    assert page.texts("#tooltip div")[:2] == [symbol, library]
    assert (len(page.texts("script")), page.texts("img")) == (3, [])


def test_a_run_too_short_for_a_sample(show, record, tmp_path):
    record("true")
    assert show(tmp_path).text("h1") == "true"


def test_a_failure_leaves_the_earlier_page(report_text, tmp_path):
    (tmp_path / "page.html").write_text("earlier")
    assert "nowhere" in report_text("-i", "nowhere", "--html", "page.html", status=1).stderr
    assert "choose one" in report_text("--json", "--html", "page.html", status=2).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]
