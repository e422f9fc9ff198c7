"""Past the size of any table of the shim, the program runs on and the report says what is missing.

Each size is beyond the matching limit in interpose/.
"""

import os

import pytest

MODES = pytest.mark.parametrize("flags", [[], ["--exact"]], ids=["default", "exact"])


def assembly(text):
    """C source for a run of assembler directives, separated by semicolons."""
    return f'__asm__(".text; {text}");'


def numbered(count, body):
    """Repeats `body`, in which \\@ is 0, 1, 2..."""
    return f".macro each; {body}; .endm; .rept {count}; each; .endr".replace("\\", "\\\\")


def counted_or_declared(profile, counted, made):
    assert 0 < counted <= made
    assert counted == made or (profile.warns("full") and profile["uncounted"])


def chain_of(calls):
    """A program that passes a number through `calls`, each of which adds one, and prints it."""
    chain = assembly(f"chain: push %rax; mov %rdi, %rax; {calls}; pop %rcx; ret")
    return f"""#include <stdio.h>
        {chain}
        long chain(long);
        int main(void) {{ printf("%ld", chain(chain(0))); }}"""


@MODES
def test_more_call_sites_than_stubs(actor, compile, record, report, flags):
    sites = 100_000
    compile("sites", chain_of(numbered(sites, "mov %rax, %rdi; call step_once@PLT")), "-lstep")
    assert record(*flags, "./sites").stdout == str(2 * sites)
    profile = report()
    counted_or_declared(profile, profile.count("step_once"), 2 * sites)


def test_more_imports_than_slots(compile, record, report):
    imports = 150_000
    define = r".globl next_\@; .type next_\@, @function; next_\@: lea 1(%rdi), %rax; ret"
    compile("libwide.so", assembly(numbered(imports, define)))
    compile("wide", chain_of(numbered(imports, r"mov %rax, %rdi; call next_\@@PLT")), "-lwide")
    assert record("./wide").stdout == str(2 * imports)
    profile = report()
    counted = sum(row["count"] for row in profile["calls"] if row["callee"] == "libwide.so")
    counted_or_declared(profile, counted, 2 * imports)


def test_more_objects_than_modules(actor, compile, record, report, tmp_path):
    objects = 8500
    image = compile("libplug.so", "../hazards/common/relay.c", "-s", "-Wl,-z,noseparate-code")
    (tmp_path / "plugins").mkdir()
    for index in range(objects):
        (tmp_path / "plugins" / str(index)).write_bytes(image.read_bytes())
    compile("host", """#include <dlfcn.h>
        #include <stdio.h>
        int main(int argc, char **argv) {
            long n = 0;
            for (int i = 1; i < argc; i++)
                n = ((long (*)(long))dlsym(dlopen(argv[i], RTLD_LAZY), "relay"))(n);
            printf("%ld", n);
        }""", "-Wl,--no-as-needed", "-lstep")
    paths = [f"plugins/{name}" for name in os.listdir(tmp_path / "plugins")]
    assert record("./host", *paths).stdout == str(2 * objects)
    profile = report()
    counted_or_declared(profile, profile.count("step_once"), objects)


@MODES
def test_more_open_calls_than_frames(actor, compile, record, report, flags):
    depth = 1_000_000
    compile("deep", f"""#include <pthread.h>
        #include <stdio.h>
        long step_around(long (*)(long), long);
        long dive(long n) {{ return n ? step_around(dive, n - 1) : 0; }}
        void *start(void *unused) {{ printf("%ld", dive({depth})); return unused; }}
        int main(void) {{
            pthread_attr_t large;
            pthread_t thread;
            pthread_attr_init(&large);
            pthread_attr_setstacksize(&large, 256 << 20);
            return pthread_create(&thread, &large, start, 0) || pthread_join(thread, 0);
        }}""", "-lstep")
    assert record(*flags, "./deep").stdout == str(depth)
    assert report().count("step_around") == depth
