"""The manual agrees with the tree."""

import json
import re

import pytest

from harness import TOP

PAGES = [TOP / "README", TOP / "DEVELOPERS.md", *sorted((TOP / "docs").rglob("*.md"))]
FOLDERS = ("command", "docs", "include", "interpose", "lib", "report", "sampler", "scripts",
           "tests")
# The views that need an argument, or have other keys with one.
USES = {
    "--annotate": [["--annotate=shop_serve"]],
    "--callers": [["--callers=shop_serve"]],
    "--component": [["--component=libstore.so"]],
    "--diff": [["--diff", TOP / "tests/recordings/1"]],
    "--focus": [["--focus"], ["--focus", "--each"]],
    "--scaling": [["--scaling"], ["--scaling", "-i", TOP / "tests/recordings/1"]],
    "--sql": [["--sql=SELECT 1 AS rows"]],
    "--tail": [["--tail"], ["--tail=slowest"]],
    "--what-if": [["--what-if"], ["--what-if", "*:usleep=50"]],
}


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def links(page):
    """Each relative link, as the file and the heading that it leads to."""
    for target in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page)):
        name, _, heading = target.partition("#")
        yield (page.parent / name).resolve() if name else page, heading


def headings(page):
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
            for title in re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)}


def test_every_link_leads_somewhere():
    assert [f"{page.name}: {target}#{heading}" for page in PAGES for target, heading in links(page)
            if not target.exists() or (heading and heading not in headings(target))] == []


def test_the_readme_links_to_every_page():
    assert set(PAGES[1:]) - {target for target, _ in links(PAGES[0])} == set()


def test_every_path_that_the_manual_names_exists():
    named = {path for page in PAGES
             for path in re.findall(rf"`((?:{'|'.join(FOLDERS)})/[\w./-]*)[` ]", prose(page))}
    assert named
    assert [path for path in named if "NAME" not in path and not (TOP / path).exists()] == []


def test_every_page_that_the_source_names_exists():
    files = [TOP / "NEWS", TOP / "Makefile.am", TOP / "debian/docs"]
    files += [path for folder in FOLDERS for path in (TOP / folder).rglob("*")
              if path.is_file() and path.suffix != ".pyc"]
    named = {path.decode() for file in files
             for path in re.findall(rb"(?<![\w/])docs/[\w./-]*\w", file.read_bytes())}
    assert named
    assert [path for path in named if not (TOP / path).exists()] == []


def test_the_format_page_lists_every_kind_of_record():
    header = (TOP / "lib/formats/recording/records.h").read_text()
    kinds = re.findall(r"^\tRECORD_\w+(?: = 1)?,", header, re.MULTILINE)
    page = (TOP / "docs/reference/recording.md").read_text().partition("## Records")[2]
    listed = re.findall(r"^\| (\d+) \|", page, re.MULTILINE)
    assert kinds and [int(number) for number in listed] == list(range(1, len(kinds) + 1))


def test_every_message_in_troubleshooting_is_in_the_source():
    source = "".join(path.read_text() for folder in ("lib", "report", "sampler")
                     for path in (TOP / folder).rglob("*.[ch]"))
    source = re.sub(r'"\s*"', "", source)
    rows = re.findall(r"^\| (`.*?) \|", prose(TOP / "docs/guide/troubleshooting.md"), re.MULTILINE)
    messages = [message for row in rows for message in re.findall("`(.*?)`", row)]
    assert messages
    assert [message for message in messages
            if not re.search(r"%\S+".join(map(re.escape, message.split("..."))), source)] == []


def keys_of(value):
    if isinstance(value, dict):
        return set(value).union(*map(keys_of, value.values()))
    return set().union(*map(keys_of, value)) if isinstance(value, list) else set()


def json_sections():
    """The names in backquotes under each heading of the JSON reference."""
    parts = re.split(r"^## (.*)", prose(TOP / "docs/reference/json.md"), flags=re.MULTILINE)
    return {title.strip("`"): set(re.findall(r"`(\w+)(?:\[\])?`", text))
            for title, text in zip(parts[1::2], parts[2::2])}


def test_the_json_reference_has_every_view():
    views = re.findall(r"X\((\w+)_view\)", (TOP / "report/page/view.h").read_text())
    assert views and {"--" + view.replace("_", "-") for view in views} == (
        set(json_sections()) - {"Shared keys"})


@pytest.mark.parametrize("view", sorted(set(json_sections()) - {"Shared keys"}))
def test_the_json_reference_has_every_key(report_text, view):
    emitted = set()
    for recording in (TOP / "tests/recordings").glob("[0-9]*"):
        for words in USES.get(view, [[view]]):
            done = report_text("--json", "-i", recording, *words, status=None)
            emitted |= keys_of(json.loads(done.stdout or "{}"))
    sections = json_sections()
    listed = sections[view] | sections["Shared keys"]
    assert "schema" in emitted
    assert emitted - listed - {f"{key}_error" for key in listed} == set()
