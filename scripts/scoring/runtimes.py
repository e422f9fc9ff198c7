"""Java, C++ and Python."""

from pathlib import Path

from stage import Screen, case, compare, record, sh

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
