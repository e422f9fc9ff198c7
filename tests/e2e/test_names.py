"""Code has its own name, wherever its file is, and never that of another file."""

import platform
import shutil

import pytest

from harness import compile_source, read_profile, run, started

pytestmark = pytest.mark.usefixtures("sampling")

GRIND = """
#define _GNU_SOURCE
#include <time.h>
static __attribute__((noinline)) void grind(void) {
    for (clock_t end = clock() + CLOCKS_PER_SEC / 8; clock() < end;)
        for (volatile int turn = 0; turn < 500000; turn++);
}
void work(void) { grind(); __asm__ volatile(""); }
"""
MAIN = "int main(void) { work(); }"


def hottest(profile):
    row = max(profile["functions"], key=lambda row: row["share"])
    return row["component"], row["function"]


MOVE = """
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
void work(void);
static int move(struct dl_phdr_info *object, size_t size, void *unused) {
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *part = &object->dlpi_phdr[i];
        size_t start = (object->dlpi_addr + part->p_vaddr) & -4096ul;
        size_t length = object->dlpi_addr + part->p_vaddr + part->p_memsz - start;
        if (part->p_type != PT_LOAD || !(part->p_flags & PF_X) ||
            (*object->dlpi_name && !strstr(object->dlpi_name, "libwork")))
            continue;
        void *copy = mmap(0, length, PROT_READ | PROT_WRITE | PROT_EXEC,
                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        mremap(memcpy(copy, (void *)start, length), length, length,
               MREMAP_MAYMOVE | MREMAP_FIXED, start);
        mprotect((void *)start, length, PROT_READ | PROT_EXEC);
    }
    return 0;
}
int main(int argc, char **argv) {
    dl_iterate_phdr(move, 0);
    puts("moved");
    fflush(stdout);
    do work(); while (argc > 1);
}
"""


def test_a_program_that_moves_its_code_keeps_its_names(compile, record, report):
    compile("main", GRIND + MOVE)
    record("./main")
    assert hottest(report("--functions")) == ("main", "grind")


def test_a_library_that_is_moved_keeps_its_names(compile, record, report):
    compile("libwork.so", GRIND)
    compile("main", "#define _GNU_SOURCE\n" + MOVE, "-lwork")
    record("./main")
    assert hottest(report("--functions")) == ("libwork.so", "grind")


@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_moved_code_of_a_deleted_program_is_named_when_attaching(compile, record, report, tmp_path,
                                                                 linker):
    program = compile("main", GRIND + MOVE, f"-fuse-ld={linker}")
    with started([program, "endlessly"], tmp_path) as child:
        child.stdout.readline()
        program.unlink()
        record("-p", child.pid, "--duration", "200ms")
    assert hottest(report("--functions")) == ("main", "grind")


FORKING_JIT = r"""
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
int main(void) {
    char path[64], *code = mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
                                MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, "\x48\xff\xcf\x75\xfb\xc3", 6); /* counts its argument down */
    sprintf(path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    fprintf(map, "%lx 6 generated\n", (long)code);
    fclose(map);
    if (fork() == 0)
        return ((int (*)(long))code)(800000000);
    wait(NULL);
    return unlink(path);
}
"""
OWN_MOUNTS = ["unshare", "--map-root-user", "--mount"]


def require_namespaces(cwd, **options):
    if not shutil.which("unshare") or run([*OWN_MOUNTS, "--pid", "--fork", "true"], cwd,
                                          status=None, **options).returncode:
        pytest.skip("the kernel refuses the namespaces")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the generated code is for x86-64")
@pytest.mark.parametrize("contained", [False, True])
def test_a_forked_child_has_its_parents_jit_code(compile, record, report, tmp_path, contained):
    compile("main", FORKING_JIT)
    if contained:
        require_namespaces(tmp_path)
        record("--jit", *OWN_MOUNTS, "--pid", "--fork", "sh", "-c",
               "mount -t tmpfs none /tmp && ./main")
    else:
        record("--jit", "./main")
    assert hottest(report("--functions")) == ("[jit]", "generated")


def record_as_user(folder, user, *command):
    run(["chmod", "-R", "a+rwX", "."], folder)
    run(["./scaler-record", *command], folder, **user)
    return read_profile(folder, "--functions")


UNPACK = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>
int main(int argc, char **argv) {
    char path[64] = "./libunpacked.so";
    int file = argc > 1 ? memfd_create("unpacked", 0) : creat(path, 0700);
    sendfile(file, open("libwork.so", O_RDONLY), 0, 1 << 24);
    if (argc > 1)
        sprintf(path, "/proc/self/fd/%d", file);
    void *library = dlopen(path, RTLD_NOW);
    unlink("libunpacked.so");
    close(file);
    ((void (*)(void))dlsym(library, "work"))();
}
"""
BUILD_IDS = pytest.mark.parametrize("build_id", ["sha1", "none"])


@BUILD_IDS
@pytest.mark.parametrize("where", [[], ["memfd"]], ids=["deleted", "memfd"])
def test_an_unpacked_library_has_names(public_folder, ordinary_user, where, build_id):
    compile_source(public_folder, "libwork.so", GRIND, f"-Wl,--build-id={build_id}")
    compile_source(public_folder, "unpack", UNPACK)
    profile = record_as_user(public_folder, ordinary_user, "./unpack", *where)
    name = "memfd:unpacked" if where else "libunpacked.so"
    assert hottest(profile) == (name, "grind")
    assert read_profile(public_folder).call("clock", name)


@BUILD_IDS
@pytest.mark.parametrize("linking", ["-pie", "-static"])
@pytest.mark.parametrize("entry", [
    "mount --bind image/opt opt && exec opt/app",
    "mount --rbind /usr image/usr && exec chroot image $PWD/opt/app"], ids=["mount", "chroot"])
def test_a_container_has_its_own_file_at_a_path(public_folder, ordinary_user, entry, linking,
                                                build_id):
    require_namespaces(public_folder, **ordinary_user)
    run(["sh", "-c", "mkdir -p opt image/usr image$PWD/opt && ln -s .$PWD/opt image && "
         "ln -s usr/lib usr/lib64 image"], public_folder)
    flags = [linking, f"-Wl,--build-id={build_id}"]
    compile_source(public_folder, "opt/app", GRIND + MAIN, "-Dgrind=decoy", *flags)
    compile_source(public_folder, "image/opt/app", GRIND + MAIN, *flags)
    run(["sh", "-c", "cd image/opt && objcopy --only-keep-debug app app.debug && "
         "objcopy --strip-all --add-gnu-debuglink=app.debug app"], public_folder)
    profile = record_as_user(public_folder, ordinary_user, *OWN_MOUNTS, "sh", "-c",
                             "PATH=$PATH:/usr/sbin; " + entry)
    assert hottest(profile) == ("app", "grind")
    assert "decoy" not in str(profile["functions"])


def test_call_sites_in_a_container_are_named_without_samples(compile, record, report_text,
                                                             tmp_path):
    require_namespaces(tmp_path)
    run(["mkdir", "opt", "image"], tmp_path)
    compile("opt/app", GRIND + MAIN, "-Dgrind=decoy")
    compile("image/app", GRIND + MAIN)
    record("--no-perf", *OWN_MOUNTS, "sh", "-c", "mount --bind image opt && exec opt/app")
    callers = report_text("-c", "libc.so.6").stdout
    assert "grind" in callers and "decoy" not in callers
