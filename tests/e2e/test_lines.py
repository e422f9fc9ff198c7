"""Source lines and inlined frames, from every way of keeping them."""

import os
import re
import shutil
from collections import defaultdict
from pathlib import Path

import pytest

from harness import BUILD, PROGRAMS, run

SOURCES = PROGRAMS / "inlined"
ADDRESSES = 200000  # every byte of the C programs, and one in a few of the Go program
APART = ("objcopy --only-keep-debug main main.debug && "
         "objcopy --strip-all --add-gnu-debuglink=main.debug main")

C = ["inner", "middle", "outer"]
CXX = ["Till.*inner", "shop.*outer.*(operator|cl)", "_ZN4shop5outerEi"]
GO = ["main.inner", "main.middle", "main.outer"]
BUILDS = {
    "DWARF 4": ("main.c", "gcc -O2 -gdwarf-4 main.c -o main", C),
    "DWARF 5": ("main.c", "gcc -O2 -gdwarf-5 main.c -o main", C),
    "DWARF 2": ("main.c", "gcc -O2 -gdwarf-2 main.c -o main", C),
    "DWARF 64": ("main.c", "clang -O2 -g -gdwarf64 main.c -o main", C),
    "not PIE": ("main.c", "gcc -O2 -g -no-pie main.c -o main", C),
    "clang": ("main.c", "clang -O2 -g -fuse-ld=lld main.c -o main", C),
    "LTO": ("main.c", "gcc -O2 -g -flto main.c -o main", C),
    "split 4": ("main.c", "gcc -O2 -gdwarf-4 -gsplit-dwarf main.c -o main", C),
    "split 5": ("main.c", "gcc -O2 -gdwarf-5 -gsplit-dwarf main.c -o main", C),
    "clang split": ("main.c", "clang -O2 -g -gsplit-dwarf -c main.c && clang main.o -o main", C),
    "zlib": ("main.c", "gcc -O2 -g -gz main.c -o main", C),
    "zlib-gnu": ("main.c", "gcc -O2 -g -gz=zlib-gnu main.c -o main", C),
    "zstd": ("main.c", "gcc -O2 -g main.c -o main -Wl,--compress-debug-sections=zstd", C),
    "debug link": ("main.c", f"gcc -O2 -g main.c -o main && {APART}", C),
    "dwz": ("main.c", "gcc -O2 -g main.c -o main && cp main twin && dwz -m shared -r main twin && "
            f"objcopy --compress-debug-sections main && {APART}", C),
    "g++": ("main.cpp", "g++ -O2 -g main.cpp -o main", CXX),
    "clang++": ("main.cpp", "clang++ -O2 -g main.cpp -o main", CXX),
    "Rust": ("main.rs", "rustc -O -g -C prefer-dynamic main.rs",
             ["main.*inner", "main.*middle", "main.*outer"]),
    "Fortran": ("main.f90", "gfortran -O2 -g main.f90 -o main",
                ["shop.*inner", "shop.*middle", "__shop_MOD_outer"]),
    "Go": ("main.go", "go build main.go", GO),
    "Go stripped": ("main.go", "go build -ldflags='-s -w' main.go", GO),
    "Go stripped PIE": ("main.go", "go build -buildmode=pie -ldflags='-s -w -linkmode=external "
                        "-extldflags=-fuse-ld=lld' main.go", GO),
}


def build(folder, source, command):
    if not shutil.which(command.split()[0]):
        pytest.skip(f"{command.split()[0]} is not installed")
    shutil.copy(SOURCES / source, folder)
    # A cached object would name the folder that it was first compiled in.
    run(["sh", "-c", command], folder, env={**os.environ, "CCACHE_DISABLE": "1"})


def frames_in(program, count=ADDRESSES):
    """For each address, its frames as (function, file, line)."""
    frames = defaultdict(list)
    for row in run([BUILD / "tests/print-frames", program, count], "/").stdout.splitlines():
        address, function, file, line = row.split("\t")
        frames[address].append((function, file, int(line)))
    return frames


def marked_lines(source):
    lines = source.read_text().splitlines()
    return [(str(source), next(i for i, line in enumerate(lines, 1) if mark in line))
            for mark in ("in inner", "calls inner", "calls middle")]


@pytest.mark.parametrize("name", BUILDS)
def test_inlined_frames_have_their_names_files_and_lines(tmp_path, name):
    source, command, functions = BUILDS[name]
    build(tmp_path, source, command)
    wanted = marked_lines(tmp_path / source)
    found = [frames for frames in frames_in(tmp_path / "main").values()
             if [frame[1:] for frame in frames] == wanted]
    assert found
    for (function, _, _), pattern in zip(found[0], functions):
        assert re.search(pattern, function)


def assert_agrees_with_addr2line(program, count):
    """With LLVM's: in Debian 12, that of binutils mistakes files, and that of elfutils calls."""
    ours = frames_in(program, count)
    text = run(["llvm-addr2line", "-a", "-i", "-e", program], "/", input="\n".join(ours)).stdout
    answers = re.split(r"^0x\w+\n", text, flags=re.M)[1:]
    assert len(answers) == len(ours) > 500 and max(map(len, ours.values())) > 2
    for (address, frames), answer in zip(ours.items(), answers):
        theirs = [(Path(file).name, int(line))
                  for file, line in re.findall(r"^(.*?):(\d+)", answer, re.M)]
        assert [(Path(file).name or "??", line) for _, file, line in frames] == theirs, address


def test_lines_of_templates_agree_with_addr2line(tmp_path):
    build(tmp_path, *BUILDS["g++"][:2])
    assert_agrees_with_addr2line(tmp_path / "main", 1000)


def test_lines_of_libc_agree_with_addr2line():
    libc = run(["gcc", "-print-file-name=libc.so.6"], "/").stdout.strip()
    if not frames_in(libc, 10):
        pytest.skip("libc6-dbg is not installed")
    assert_agrees_with_addr2line(libc, 1000)


def test_a_function_without_a_linkage_name_is_qualified(tmp_path):
    build(tmp_path, *BUILDS["g++"][:2])
    names = {frame[0] for frames in frames_in(tmp_path / "main").values() for frame in frames}
    assert "shop::(anonymous namespace)::Till::inner" in names
    assert "shop::outer::{lambda}::operator()" in names


def test_another_builds_shared_file_is_not_used(tmp_path):
    build(tmp_path, *BUILDS["dwz"][:2])
    run(["sh", "-c", "gcc -O2 -g -Dinner=decoy main.c -o a && cp a b && dwz -m shared a b"],
        tmp_path)
    assert not frames_in(tmp_path / "main")


def test_code_that_the_linker_dropped_lends_no_lines(compile):
    unused = "static inline void dropped(void) {\n" + "sink++;\n" * 2000 + "}\n"
    program = compile("main", "volatile int sink;\nint main(void) { return sink; }\n" + unused +
                      "void unused(void) { dropped(); }\n",
                      "-ffunction-sections", "-Wl,--gc-sections")
    frames = {frame for frames in frames_in(program).values() for frame in frames}
    assert {(function, line) for function, _, line in frames} == {("main", 2)}


def test_units_that_the_address_table_omits_and_nested_functions_have_lines(tmp_path):
    (tmp_path / "main.c").write_text(
        "int other(int (*)(int));\nint main(int n, char **words) {\n"
        "int nested(int k) { return k + n; }\nreturn other(nested); }\n")
    (tmp_path / "other.c").write_text("int other(int (*call)(int)) { return call(1) + 1; }\n")
    run(["sh", "-c", "clang -g -c other.c && gcc -g main.c other.o -o main"], tmp_path)
    found = {(function.partition(".")[0], Path(file).name, line)
             for frames in frames_in(tmp_path / "main").values() for function, file, line in frames}
    assert {("main", "main.c", 4), ("nested", "main.c", 3), ("other", "other.c", 1)} <= found


def test_the_cache_keeps_only_installed_files_and_drops_the_oldest(tmp_path):
    libc = run(["gcc", "-print-file-name=libc.so.6"], "/").stdout.strip()
    if not frames_in(libc, 10):
        pytest.skip("libc6-dbg is not installed")
    build(tmp_path, *BUILDS["dwz"][:2])
    cache = tmp_path / "scaler"
    cache.mkdir()
    for age, name in enumerate(["newer", "older"]):
        with open(cache / name, "wb") as file:
            file.truncate(127 << 20)
        os.utime(cache / name, (0, 100 - age))
    fresh, _, cached = (run([BUILD / "tests/print-frames", program, 100], "/",
                            env=os.environ | {"XDG_CACHE_HOME": str(tmp_path)}).stdout
                        for program in (libc, tmp_path / "main", libc))
    assert fresh == cached
    assert sorted(os.listdir(cache)) == ["libc.so.6.debug", "newer"]
