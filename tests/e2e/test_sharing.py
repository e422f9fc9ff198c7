"""What reports and exports overwrite, who can read them, and what they give away."""

import csv
import io
import os
import resource
import shlex
import shutil
import stat

import pytest

FORMATS = ["pprof", "folded", "firefox", "trace", "paje", "paraver", "dot", "csv", "markdown"]
QUICK = ["-q", "--no-perf"]
STAT = (" Performance counter stats for '{}':\n\n  2,000      cycles\n  1,000      instructions\n\n"
        "       1.000000000 seconds time elapsed\n")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("words", [
    "--html scaler.data/calls", "--export csv -o scaler.data/names", "--html scaler.data",
    "--html scaler.data/perf.data", "--html scaler.data/part-1", "--html dangling",
    "--html scaler.data.old/format", "--html soft", "--html hard", "--html folder/calls",
    "--html job/part-a/calls", "-i job --html hard-part", "-i scaler.data -i job --html hard-part",
    "-i stat --export markdown -o ./stat", "--diff stat stat.old --html stat",
    "--diff -i stat --html stat.old", "--vs-perf=stat --html stat",
    "--export paraver -o trace.prv"])
def test_no_input_or_recording_is_overwritten(record, report_text, tmp_path, words):
    for flags in ([], [], ["-o", "job", "--part=a"]):
        record(*QUICK, *flags, "true")
    for name in ("stat", "stat.old"):
        (tmp_path / name).write_text(STAT.format("./app"))
    for name, target in [("soft", "scaler.data/calls"), ("trace.row", "scaler.data/calls"),
                         ("folder", "scaler.data.old"), ("dangling", "scaler.data/perf.data")]:
        (tmp_path / name).symlink_to(target)
    os.link(tmp_path / "scaler.data/calls", tmp_path / "hard")
    os.link(tmp_path / "job/part-a/calls", tmp_path / "hard-part")
    before = contents(tmp_path)
    assert report_text(*words.split(), status=2).stderr.count("\n") == 1
    assert contents(tmp_path) == before


def test_a_report_may_be_kept_with_its_recording(record, report_text, tmp_path):
    record(*QUICK, "true")
    for _ in range(2):
        report_text("--export=markdown", "-o", "scaler.data/summary.md")
    assert (tmp_path / "scaler.data/summary.md").read_text().startswith("### true")


def test_a_link_is_written_through_and_a_failure_spares_its_file(record, report_text, tmp_path):
    record(*QUICK, "true")
    (tmp_path / "link").symlink_to("file")
    report_text("--export=markdown", "-o", "link")
    before = contents(tmp_path)
    assert (tmp_path / "link").is_symlink() and before[tmp_path / "file"]
    report_text("-i", "missing", "--html", "link", status=1)
    report_text("--html", "link", status=None,
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)))
    assert {path: contents(tmp_path)[path] for path in before} == before


def test_paravers_files_are_replaced_together_or_not_at_all(record, report_text, tmp_path):
    record(*QUICK, "true")
    for name in ("t.prv", "t.pcf"):
        (tmp_path / name).write_text("earlier")
    (tmp_path / "t.row").symlink_to("/dev/full")
    before = contents(tmp_path)
    report_text("--export=paraver", "-o", "t.prv", status=1)
    assert contents(tmp_path) == before


def test_standard_output_by_name_is_appended_to(record, report_text, tmp_path):
    record(*QUICK, "true")
    (tmp_path / "log").write_text("earlier\n")
    with open(tmp_path / "log", "a") as log:
        report_text("--export=markdown", "-o", "/dev/stdout", stdout=log)
    assert (tmp_path / "log").read_text().startswith("earlier\n### true")


@pytest.mark.parametrize("words", [["--html"], *([f"--export={name}", "-o"] for name in FORMATS)])
def test_outputs_are_as_private_as_the_recording(record, report_text, tmp_path, words):
    record(*QUICK, "true")
    (tmp_path / "out.prv").touch(0o644)
    report_text(*words, "out.prv", umask=0)
    assert {mode(path) for path in tmp_path.glob("out.*")} == {0o600}


@pytest.mark.parametrize("base, umask, expected", [(0o644, 0o022, 0o644), (0o640, 0o022, 0o640),
                                                   (0o600, 0, 0o600), (0o644, 0o077, 0o600)])
def test_the_most_private_input_decides(report_text, tmp_path, base, umask, expected):
    (tmp_path / "new").write_text(STAT.format("./app"))
    (tmp_path / "new").chmod(0o644)
    shutil.copy(tmp_path / "new", tmp_path / "base")
    (tmp_path / "base").chmod(base)
    report_text("--diff", "base", "new", "--export=markdown", "-o", "out", umask=umask)
    assert mode(tmp_path / "out") == expected


@pytest.fixture
def shared_command(record, report_text):
    """The arguments, after `true`, as an export shows them."""
    def show(words):
        record(*QUICK, "true", *words)
        table = report_text("--export=csv:run").stdout
        return shlex.split(next(csv.DictReader(io.StringIO(table)))["command"])[1:]
    return show


@pytest.mark.parametrize("line", [
    "--password=@@ in", "--password @@ in", "-password @@", "API_TOKEN=@@ ./app", "PGPASSWORD=@@",
    "--env=AWS_SECRET_ACCESS_KEY=@@", "-Ddb.adminPassword=@@", "--api-key @@", "-storepass @@",
    "https://@@@host/path", "--db=postgres://@@@host:5432/db", "'https://host/?a=1&token=@@&b=2'",
    "-H 'Authorization: @@'", "'Server=db;Pwd=@@'", "'{\"password\": @@'", "-passin @@",
    "mysql -u me -p@@ db", "sshpass -p @@ ssh", "redis-cli -a @@ ping", "set client_secret @@",
    "sh -c 'API_TOKEN=@@ ./app --password @@ | wc -l'", "ssh host 'app --token @@ in'",
    "bash -ec 'cd /; mysql -p@@ db'"])
def test_credentials_are_masked_and_the_rest_stays(shared_command, line):
    shown = shared_command(shlex.split(line.replace("@@", "me:hunter2")))
    assert shown == shlex.split(line.replace("@@", "REDACTED"))


@pytest.mark.parametrize("line", [
    "'--password=a hunter2'", "curl -su me:hunter2", "curl --user=me:hunter2", "curl -ume:hunter2",
    "https://me:a/b@hunter2@host/", "'me:hunter2@tcp(db)/name'", "ghp_hunter2hunter2hunter2",
    "sh -c 'app --password \"a hunter2\"'", "sh -c \"sh -c 'TOKEN=a\\ hunter2 app'\"",
    "python3 -c 'connect(password = \"hunter2\")'", "--auth --password hunter2"])
def test_no_piece_of_a_credential_is_left(shared_command, line):
    assert "hunter2" not in " ".join(shared_command(shlex.split(line)))


@pytest.mark.parametrize("line", [
    "LD_LIBRARY_PATH=O2 --threads=4 -p 80", "--password-file secret.txt in", "--max-tokens 100",
    "https://host:8080/a@b me@host:path", "mysql -p db", "--no-password db", "sort -u in",
    "sh -c 'echo \"a  b\" | wc'"])
def test_other_arguments_stay(shared_command, line):
    assert shared_command(shlex.split(line)) == shlex.split(line)


@pytest.mark.parametrize("output", ["--html=-", "--export=markdown", "--export=csv:facts"])
def test_no_view_gives_a_credential_or_the_environment_away(record, report_text, tmp_path, output):
    record("-q", "--repeat=1", "--baseline", "env 'API_TOKEN=hunter2' true --password hunter2",
           "true", "https://me:hunter2@host", env={**os.environ, "PRIVATE": "hunter2"})
    (tmp_path / "stat").write_text(STAT.format("./app --password a hunter2"))
    views = ["--info", "-i stat --info"]
    if "csv" not in output:
        views += ["--diff", "--overview", "--phases", "-i scaler.data.base"]
    for view in views:
        text = report_text(*view.split(), output).stdout
        assert "hunter2" not in text and "REDACTED" in text, view
    assert "hunter2" in report_text().stdout


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
@pytest.mark.parametrize("output", ["--threads --export=markdown", "--export=paje", "--html=-"])
def test_names_cannot_steer_their_reader(record, report_text, tmp_path, output, locale):
    steering = "\x9b\u202e\u200f\u061c"
    shutil.copy(shutil.which("true"), tmp_path / f"é{steering}")
    record(*QUICK, f"./é{steering}")
    text = report_text(*output.split(), env={**os.environ, "LC_ALL": locale}).stdout
    assert "é" in text and "x9b" in text and not set(steering) & set(text)
    assert not set(steering) & set(report_text(env={**os.environ, "LC_ALL": locale}).stdout)
