"""One browser and a few recordings, which all tests of the page share."""

import pytest

from browser import Browser
from harness import RECORD, REPORT, compile_source, run


@pytest.fixture(scope="session")
def chromium():
    browser = Browser()
    yield browser
    browser.driver.quit()


@pytest.fixture
def show(chromium, tmp_path):
    """show(folder, "--calls"): writes a page of the folder's recording, and opens it.

    The test fails on a console message, or a request for anything else.
    """
    def open_page(folder, *words, status=0, **options):
        run([REPORT, "--html", tmp_path / "page.html", *words], folder, status=status)
        return chromium.open(tmp_path / "page.html", **options)

    yield open_page
    assert chromium.complaints() == []


@pytest.fixture(scope="session")
def acts(tmp_path_factory):
    """A folder with programs/two-acts.c, and a recording of it."""
    folder = tmp_path_factory.mktemp("acts")
    compile_source(folder, "libacts.so", "two-acts.c", "-DLIBRARY")
    compile_source(folder, "main", "two-acts.c", "-lacts")
    run([RECORD, "./main", "5", "left", "right"], folder)
    return folder


@pytest.fixture(scope="session")
def slow_acts(acts):
    """The path of a recording in which the second act is longer, and each call a request."""
    run([RECORD, "-o", "slow", "--request", "second_act", "./main", "40", "left", "right"], acts)
    return acts / "slow"


@pytest.fixture
def page(show, acts):
    return show(acts)
