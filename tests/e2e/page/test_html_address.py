"""What the reader chose is in the address: Back, Forward, a reload and a shared link show it."""

import re

import pytest
from selenium.webdriver.common.keys import Keys

from browser import FRAMES, functions


def screen(page):
    """All that a reader could tell two screens apart by."""
    return page.value("""[document.querySelector("main").innerText, Math.round(scrollY),
        document.documentElement.dataset.theme, document.getElementById("search").value,
        [...document.querySelectorAll("main :checked")].map(e => e.value)]""")


def test_each_step_is_undone_by_back_and_kept_by_a_link(page, tmp_path):
    steps = [lambda: page.click("#spatiotemporal .node", "left"),
             lambda: page.drag("#temporal .figure", 0.5, 0.99),
             lambda: page.click("#flame-graph label", "Wall"),
             lambda: page.click(FRAMES, "second_act"),
             lambda: page.press("/", "second"),
             lambda: page.click("#theme")]
    screens = [screen(page)]
    for step in steps:
        step()
        assert screen(page) not in screens
        screens.append(screen(page))
    address = page.address
    assert set(re.findall(r"(\w+)=", address)) == {
        "rows", "range", "clock", "zoom", "search", "theme"}

    # A step scrolls to its control first, so only the last place is that of its screen.
    for earlier in screens[-2::-1]:
        page.back()
        assert screen(page)[::2] == earlier[::2]
    for _ in steps:
        page.forward()
    assert screen(page)[::2] == screens[-1][::2]
    page.find("#calls")
    before = screen(page)
    page.driver.refresh()
    assert screen(page) == before
    page.open(tmp_path / "page.html", address=address)
    assert screen(page)[::2] == screens[-1][::2] and functions(page) == ["second_act"]


def test_links_carry_what_was_chosen(page):
    page.click("#theme")
    assert page.find("nav a", "Calls").get_attribute("hash") == "#calls?theme=dark"


@pytest.mark.parametrize("address", ["#nowhere?range=9-3&zoom=x&rows=-1&clock=y&theme=z&tree=w",
                                     "#%?range=0-9999&rows=1e9&zoom=99999&%=%"])
def test_a_broken_address_shows_the_whole_run(page, address):
    whole = screen(page)
    page.go(address)
    assert screen(page) == whole


@pytest.fixture
def diff(show, acts, slow_acts):
    return show(acts, "--diff", "scaler.data", slow_acts)


def follow_evidence(page, label):
    number = ["second_act" in text for text in page.texts("header li")].index(True) + 1
    page.click(f"header li:nth-child({number}) a", label)


def test_back_from_the_evidence_is_the_screen_as_it_was(diff):
    before = screen(diff)
    follow_evidence(diff, "calls")
    assert functions(diff) == ["second_act"]
    assert diff.is_on_top("#calls h2")
    diff.back()
    assert screen(diff) == before and "rows match" not in before[0]


def test_evidence_is_shown_though_a_range_would_hide_it(diff):
    diff.go("#?range=0-2")
    assert "second_act" not in functions(diff)
    follow_evidence(diff, "calls")
    assert functions(diff) == ["second_act"] and not diff.texts("#whole-run")
    diff.back()
    assert "second_act" not in functions(diff) and diff.texts("#whole-run")


def test_evidence_is_shown_though_a_zoom_would_hide_it(diff):
    diff.click("#change-graph .mark", "usleep")
    follow_evidence(diff, "flame graph")
    assert any("second_act" in text for text in diff.texts("#change-graph .found"))


def test_a_phone_has_names_navigation_and_a_range(show, acts):
    page = show(acts, phone=True)
    assert page.value("[innerWidth, document.documentElement.scrollWidth]") == [400, 400]
    assert "libacts.so" in page.texts("#temporal .legend li")
    assert {"main", "left", "right"} <= {
        name.split()[0] for name in page.texts("#spatiotemporal .node") if name}
    assert {"main", "libacts.so", "libc.so.6"} <= set(page.texts("#flow-graph text"))

    page.swipe("#temporal .figure", 0.9, 0.6)
    assert "range=" in page.address and "first_act" not in functions(page)
    assert all(page.is_on_top(control) for control in ["#menu", "#search", "#whole-run", "#theme"])
    page.press("Calls", Keys.TAB, on="#menu")
    assert page.address.startswith("#calls?range=") and page.is_on_top("#calls h2")
    page.click("#whole-run")
    assert "first_act" in functions(page)


def test_what_does_not_follow_the_range_says_so(sampling, show, acts, slow_acts):
    page = show(acts, "-i", slow_acts)
    pictures = ["#histogram", "#wait-graph", "#versus-chart"]
    assert [page.text(f"{picture} .whole") for picture in pictures] == [""] * 3
    page.go("#?range=2-9")
    assert all("whole run" in page.text(f"{picture} .whole") for picture in pictures)
    assert all("whole run" in text or "Estimated for" in text
               for text in page.texts(".table:not(:empty) .scope"))
