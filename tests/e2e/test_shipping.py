"""--check, and that completion, the man pages and the package keep up with the commands."""

import os
import re

import pytest

from harness import BUILD, RECORD, TOP, run

COMMANDS = ["scaler-record", "scaler-report", "scaler-top"]

# Prints the words that bash would offer at the end of a line.
BASH = r"""
. /usr/share/bash-completion/bash_completion
. "$1/completion/scaler.bash"
compopt() { :; }
COMP_LINE=$2 COMP_POINT=${#2}
read -ra COMP_WORDS <<<"${2//=/ = }"
[[ $2 != *' ' ]] || COMP_WORDS+=('')
COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
_scaler "${COMP_WORDS[0]}"
printf '%s\n' "${COMPREPLY[@]}"
"""

# zsh completes only on a terminal. There, each match is saved as it is added.
ZSH = r"""
cat >setup.zsh <<'END'
fpath=($top/completion $fpath)
autoload compinit && compinit -u -D
compadd() {
    local -a found
    (( ${@[(I)-[OAD]]} )) || builtin compadd -O found "$@"
    print -rl -- $found >>matches
    builtin compadd "$@"
}
finish() { print FINI''SHED }
comppostfuncs=(finish)
END
zmodload zsh/zpty
top=$1 zpty shell zsh -fi
zpty -w shell '. ./setup.zsh'
zpty -w -n shell "$2"$'\t'
zpty -r shell seen '*FINISHED*'
cat matches
"""


@pytest.fixture(params=["bash", "zsh"])
def complete(request, tmp_path):
    def matches(line):
        script = BASH if request.param == "bash" else ZSH
        environment = {"PATH": f"{BUILD}:/usr/bin:/bin", "TERM": "dumb", "top": str(TOP)}
        words = run([request.param, "-c", script, "-", TOP, line], tmp_path, env=environment)
        return {word.rstrip("=") for word in words.stdout.split()}
    return matches


def flags_of(command):
    text = run([BUILD / command, "--help"], BUILD).stdout
    flags = re.findall(r"^  (?:(-.), | {4})(--[a-z0-9-]+)", text, re.MULTILINE)
    assert len(flags) > 10
    return flags


@pytest.mark.parametrize("command", COMMANDS)
def test_completion_offers_every_flag(complete, command):
    assert complete(f"{command} --") == {long for _, long in flags_of(command)}


@pytest.mark.parametrize("line, expected", [
    ("scaler-record --sched=a", {"auto", "always"}),
    ("scaler-record -o before --exa", {"--exact"}),
    ("scaler-record -o some", {"some.data"}),
    ("scaler-record -F 99 -- scaler-rep", {"scaler-report"}),
    ("scaler-report --export ppr", {"pprof"}),
    ("scaler-report --diff some", {"some.data"}),
])
def test_completion_knows_values_and_the_command(complete, tmp_path, line, expected):
    (tmp_path / "some.data").mkdir()
    assert complete(line) == expected


@pytest.mark.parametrize("command", COMMANDS)
def test_the_man_page_has_every_flag(command):
    page = (TOP / "docs/man" / f"{command}.1").read_text().replace("\\-", "-")
    entries = " ".join(re.findall(r"^\.T[PQ]\n(.*)", page, re.MULTILINE))
    named = set(re.findall(r"(?<![\w-])--?\w[\w-]*", entries))
    assert {flag for pair in flags_of(command) for flag in pair if flag} - named == set()


def test_the_package_has_the_version_and_needs_what_the_build_does(record):
    version = record("--version").stdout.split()[1]
    assert (TOP / "debian/changelog").read_text().startswith(f"scaler ({version}) ")
    needed = re.findall(r'^SCALER_\w+\(.*\[(\S+)\]\)$|missing="\$missing ([a-z]\S*)"',
                        (TOP / "configure.ac").read_text(), re.MULTILINE)
    listed = re.findall(r"^ (\S+),$", (TOP / "debian/control").read_text(), re.MULTILINE)
    assert needed and {"".join(name) for name in needed} <= set(listed)


def answers(text):
    return {line[:16].strip(): line[16:22].strip() for line in text.splitlines() if line[0] != " "}


def test_check_agrees_with_a_recording_and_writes_nothing(record, report, tmp_path):
    allowed = answers(record("--check").stdout)
    assert not os.listdir(tmp_path) and allowed["Calls"] == "yes"
    assert {"Locked memory", "Container"} <= set(allowed)
    record("--syscalls", "true")
    events = {event["name"] for event in report()["events"]}
    for what, event in [("Perf events", "task-clock"), ("Scheduler", "sched:sched_waking"),
                        ("System calls", "raw_syscalls:sys_enter"), ("Counters (PMU)", "cycles")]:
        assert (allowed[what] == "yes") == any(event in name for name in events), what


def test_check_gives_the_step_where_perf_is_refused(compile, tmp_path):
    text = run([compile("refuse", "refuse-perf.c"), 1, RECORD, "--check"], tmp_path).stdout
    assert answers(text)["Perf events"] == answers(text)["Scheduler"] == "no"
    assert "--cap-add PERFMON" in text or "sysctl kernel.perf_event_paranoid=2" in text


def test_check_gives_the_step_where_memory_is_short(sampling, public_folder, ordinary_user):
    text = run(["sh", "-c", "ulimit -l 0; ./scaler-record --check"], public_folder,
               **ordinary_user).stdout
    assert (answers(text)["Locked memory"] == "yes") != ("perf_event_mlock_kb=4100" in text)


def test_check_takes_no_command(record):
    assert "--check takes no command" in record("--check", "true", status=125).stderr
