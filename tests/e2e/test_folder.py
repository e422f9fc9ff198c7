"""The output folder is private, and nothing of the user's is ever lost to it."""

import os
import signal

import pytest

from harness import RECORD, announced_pid, run, started


def snapshot(folder):
    return {str(path.relative_to(folder)):
            os.readlink(path) if path.is_symlink() else path.is_dir() or path.read_bytes()
            for path in folder.rglob("*")}


@pytest.mark.parametrize("umask", [0, 0o777])
def test_a_recording_is_private_whatever_the_umask(record, tmp_path, umask):
    assert int(record("sh", "-c", "umask", umask=umask).stdout, 8) == umask
    folder = tmp_path / "scaler.data"
    assert folder.stat().st_mode & 0o777 == 0o700
    assert {path.stat().st_mode & 0o777 for path in folder.iterdir()} == {0o600}


def test_the_previous_recording_is_kept(record, tmp_path):
    record("true")
    record("true")
    previous = snapshot(tmp_path / "scaler.data")
    record("-o", "scaler.data/", "true")
    assert snapshot(tmp_path / "scaler.data.old") == previous
    assert sorted(os.listdir(tmp_path)) == ["scaler.data", "scaler.data.old"]


def test_a_recorder_killed_in_a_warm_up_leaves_no_stray_recording(record, tmp_path):
    record("true")
    record("true")
    with started([RECORD, "--warmup=1", "sh", "-c", "echo pid $$; sleep 60"], tmp_path) as child:
        announced_pid(child)
        os.killpg(child.pid, signal.SIGKILL)
    assert sorted(os.listdir(tmp_path)) == ["scaler.data", "scaler.data.old"]
    record("true")
    assert len(list(tmp_path.rglob("format"))) == 2


def test_an_empty_folder_is_used(record, tmp_path):
    (tmp_path / "out").mkdir()
    record("-o", "out", "true")
    assert os.listdir(tmp_path) == ["out"]
    assert (tmp_path / "out").stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("name", ["out", "out.old"])
@pytest.mark.parametrize("kind", ["file", "folder", "link", "dangling link"])
def test_what_is_no_recording_is_left_alone(record, tmp_path, name, kind):
    record("-o", "other", "true")
    if name == "out.old":
        record("-o", "out", "true")
    path = tmp_path / name
    if kind == "file":
        path.write_text("mine")
    elif kind == "folder":
        path.mkdir()
        (path / "calls").write_text("mine")
    else:
        path.symlink_to("other" if kind == "link" else "absent")
    before = snapshot(tmp_path)
    assert name in record("-o", "out", "touch", "ran", status=125).stderr
    assert snapshot(tmp_path) == before


def test_a_users_file_in_a_recording_is_never_deleted(record, tmp_path):
    record("true")
    (tmp_path / "scaler.data" / "notes.txt").write_text("mine")
    record("true")
    before = snapshot(tmp_path)
    assert "notes.txt" in record("true", status=125).stderr
    assert snapshot(tmp_path) == before and before["scaler.data.old/notes.txt"] == b"mine"


@pytest.mark.parametrize("earlier", [0, 1, 2])
def test_a_command_that_cannot_start_changes_nothing(record, tmp_path, earlier):
    (tmp_path / "broken").write_bytes(b"\x7fELF\0")
    (tmp_path / "broken").chmod(0o755)
    for _ in range(earlier):
        record("true")
    before = snapshot(tmp_path)
    record("./broken", status=126)
    assert snapshot(tmp_path) == before


def test_two_recorders_cannot_share_a_folder(record, tmp_path):
    with started([RECORD, "sh", "-c", "echo ready; sleep 60"], tmp_path) as first:
        assert first.stdout.readline() == "ready\n"
        assert "another scaler-record" in record("true", status=125).stderr
    assert os.listdir(tmp_path) == ["scaler.data"]


def test_suggested_command_quotes_the_folder(tmp_path):
    said = run([RECORD, "-o", "my $run", "true"], tmp_path).stderr
    assert said.endswith("scaler-report -i 'my $run'\n")
