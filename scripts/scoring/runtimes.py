"""Java, C++ and Python."""

from pathlib import Path

from stage import Broken, Screen, case, compare, record, sh

FLAT = """public class Flat {
    static volatile long sink;

    public static void main(String[] arguments) {
        for (int round = 0; round < 40; round++) {
            long x = round;
            for (int i = 0; i < 30_000_000; i++)
                x = x * 6364136223846793005L + (x >>> 7);
            sink = x;
            System.out.println(round);
        }
    }
}
"""
WARM = """public class Warm {
    public static void main(String[] arguments) {
        for (int round = 0; round < 60; round++)
            javax.tools.ToolProvider.getSystemJavaCompiler().run(null, null, null, "Flat.java");
    }
}
"""
LOOKUP = """#include <string>
#include <vector>
using Names = std::vector<std::string>;
__attribute__((noipa)) size_t measure(PARAMETER names) { return names[1].size(); }
int main() {
    Names names(2, std::string(40, 'x'));
    size_t sum = 0;
    for (int i = 0; i < 700000; i++)
        sum += measure(names) + std::string(40 + i % 2, 'y').find('z');
    return sum == 1;
}
"""
SEARCH = """def load():
    return list(range(6000))

def find_duplicates(items):
    seen = []
    for item in items:
        if item not in seen:
            seen.append(item)

for _ in range(5):
    find_duplicates(load())
"""
LOOP = """public class Loop {
    public static void main(String[] arguments) {
        for (int round = 0; round < Integer.parseInt(arguments[0]); round++) {
            javax.tools.ToolProvider.getSystemJavaCompiler().run(null, null, null, "Flat.java");
            System.out.println(round);
        }
    }
}
"""
# As a build server does when its settings change, it loads the compiler afresh.
BUILD_SERVER = """import java.net.URL;
import java.net.URLClassLoader;

public class Server {
    static void compile(int rounds) throws Exception {
        String jar = "file:/usr/share/java/scala-%s.jar";
        URL[] jars = { new URL(jar.formatted("library")), new URL(jar.formatted("reflect")),
                       new URL(jar.formatted("compiler")) };
        Class<?> scalac = new URLClassLoader(jars).loadClass("scala.tools.nsc.Main");
        Object words = new String[] { "-Ystop-after:typer", "-cp", jars[0].getPath(), "Job.scala" };
        for (int round = 0; round < rounds; round++) {
            scalac.getMethod("process", String[].class).invoke(null, words);
            System.out.println(round);
        }
    }

    public static void main(String[] arguments) throws Exception {
        compile(20);
        compile(5);
    }
}
"""
JAVAC_SERVER = """import java.net.URL;
import java.net.URLClassLoader;

public class Server {
    static void compile(int rounds) throws Exception {
        URL[] module = { new URL("jrt:/jdk.compiler/") };
        Class<?> javac = new URLClassLoader(module).loadClass("com.sun.tools.javac.Main");
        Object words = new String[] { "-proc:none", "Flat.java" };
        for (int round = 0; round < rounds; round++)
            System.out.println(javac.getMethod("compile", String[].class).invoke(null, words));
    }

    public static void main(String[] arguments) throws Exception {
        compile(150);
        compile(25);
    }
}
"""
POOL = """from concurrent.futures import ThreadPoolExecutor
import difflib

def likeness(seed):
    words = [str(i * seed % 997) for i in range(6000)]
    return difflib.SequenceMatcher(None, words, sorted(words)).ratio()

with ThreadPoolExecutor(4) as pool:
    print(sum(pool.map(likeness, range(1, 25))))
"""
PARSE = """import gc, json, sys
if sys.argv[1] == "off":
    gc.disable()
text = json.dumps([[[i], [i]] for i in range(1000)])
tables = [json.loads(text) for _ in range(400)]
"""
RANKS = """#include <mpi.h>
int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 20; step++) {
        for (volatile long i = 0; i < (rank ? 40000000 : 4000000); i++)
            ;
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
"""


def fill_code_cache(megabytes: int, arguments: str) -> Screen:
    output = sh("scaler-record -q --jit --progress write@libjava.so java -XX:-UseCodeCacheFlushing"
                f" -XX:ReservedCodeCacheSize={megabytes}m {arguments}")
    if "CodeCache is full" not in output:
        raise Broken("the code cache did not fill")
    screen = Screen("--phases").says_slower().shows("code cache filled").shows("interpreter")
    return screen.shows("IPC").lacks("Ruled out: JIT")


@case("a Java loop does the same work in each round: no slowdown")
def java_flat() -> None:
    Path("Flat.java").write_text(FLAT)
    sh("javac Flat.java")
    record("--jit --progress write java Flat")
    Screen("--phases").lacks(r"(%|times|x) slower")


@case("javac, run again and again in one JVM, warms up: it gets faster and never slower")
def javac_warm_up() -> None:
    Path("Flat.java").write_text(FLAT)
    Path("Warm.java").write_text(WARM)
    sh("javac Warm.java")
    record("--jit java Warm")
    Screen("--phases").lacks(r"(%|times|x) slower").shows(r"faster|warm(s|ed|ing)?[ -]up")


@case("javac warms up, with each round marked: it gets faster because the JIT compiles it")
def javac_marked_warm_up() -> None:
    Path("Flat.java").write_text(FLAT)
    Path("Loop.java").write_text(LOOP)
    sh("javac Loop.java")
    record("--jit --progress write java Loop 60")
    Screen("--phases").leads_with("faster", "slower").leads_with("JIT", "wait|collect")


@case("javac is loaded again into a full code cache, and from then on is interpreted")
def javac_code_cache() -> None:
    Path("Flat.java").write_text(FLAT)
    Path("Server.java").write_text(JAVAC_SERVER)
    sh("javac Server.java")
    exports = "".join(f" --add-exports java.base/jdk.internal.{name}=ALL-UNNAMED"
                      for name in ("javac", "jmod", "misc"))
    fill_code_cache(4, f"{exports} --limit-modules java.compiler,jdk.zipfs Server").shows(
        r"com\.sun\.tools")


@case("scalac is loaded again into a full code cache, and from then on is interpreted")
def scalac_code_cache() -> None:
    Path("Server.java").write_text(BUILD_SERVER)
    Path("Job.scala").write_text("class Job { def twice(n: Int) = List(n, n).map(_ * 2).sum }")
    sh("javac Server.java")
    fill_code_cache(6, "Server").shows(r"scala\.")


@case("Python parses JSON with the collector on, where it was off: slower, by garbage collection")
def python_gc() -> None:
    Path("parse.py").write_text(PARSE)
    screen = compare("python3 parse.py off", "python3 parse.py on").says_slower()
    screen.leads_with("garbage collection", "own code|page faults|wait")


@case("a pool of Python threads runs difflib: they wait for the GIL, which likeness holds")
def python_gil() -> None:
    Path("pool.py").write_text(POOL)
    record("python3 pool.py")
    Screen().shows("GIL")
    Screen("--scaling").shows(r"GIL, held by likeness\S* \(pool.py:6\)")


@case("one MPI rank has a tenth of the other's work, and spins in the barrier")
def mpi_spinning() -> None:
    Path("ranks.c").write_text(RANKS)
    sh("mpicc -O1 -g -o ranks ranks.c")
    sh("mpirun --mca btl self,vader --mca oob_tcp_if_include lo -n 2 --oversubscribe"
       " scaler-record -q ./ranks")
    Screen("--rank 0 --scaling").shows(r"spins .* in MPI_Barrier")


@case("an argument is now passed by value: slower, with four times the calls of malloc")
def cxx_by_value() -> None:
    Path("lookup.cpp").write_text(LOOKUP)
    sh("g++ -O2 -g '-DPARAMETER=const Names &' -o base lookup.cpp")
    sh("g++ -O2 -g -DPARAMETER=Names -o new lookup.cpp")
    compare("./base", "./new").says_slower().shows("malloc")
    Screen("--diff --functions").shows("malloc")


@case("a Python function searches a list in a loop: the time is in find_duplicates")
def python_search() -> None:
    Path("search.py").write_text(SEARCH)
    record("python3 search.py")
    Screen().shows("find_duplicates")
