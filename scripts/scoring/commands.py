"""Programs that run once and end: git, ffmpeg, xz, sort and dd."""

from stage import Screen, case, compare, record, sh, write_text


@case("git now compresses at level 9: slower, in zlib's deflate")
def git_compression() -> None:
    write_text("input", 40000)
    sh("git init -q . && git add input && git -c user.name=a -c user.email=a@b commit -qm input")
    pack = "sh -c 'git -c pack.compression={} repack -adFq'"
    compare(pack.format(1), pack.format(9)).says_slower().shows("deflate")


@case("ffmpeg now scales with an exact sinc filter: slower, in libswscale")
def ffmpeg_scaler() -> None:
    scale = "ffmpeg -v error -f lavfi -i color=s=640x360:d=1 -vf scale=1280:720:flags={} -f null -"
    compare(scale.format("neighbor"), scale.format("sinc+accurate_rnd+bitexact")) \
        .says_slower().shows("libswscale|sws_scale")


@case("both sides are one xz command: neither slower nor faster")
def xz_unchanged() -> None:
    write_text("input", 15000)
    compare("xz -kf input", "xz -kf input").lacks(r"^[^.]*\d(%| times|x) (slower|faster)") \
        .lacks(r"\b(Slower|Faster)\b|is [\d.]+% (slower|faster)")


@case("a pipeline moves at the speed of its middle stage: the others wait for xz")
def xz_pipeline() -> None:
    write_text("input", 60000)
    sh("echo 'cat input | xz | wc -c' >pipeline")
    record("sh pipeline")
    Screen("--waits").shows(r"lzma|\bxz\b")


@case("sort now runs in a locale: slower, by calls of strcoll")
def sort_locale() -> None:
    write_text("input", 150000)
    sort = "env LC_ALL={} sort --parallel=1 -o output input"
    compare(sort.format("C"), sort.format("C.UTF-8")).says_slower().shows("strcoll")


@case("dd reads /dev/urandom: the time is the kernel's ChaCha, which perf sees too",
      needs_root=True)
def dd_urandom() -> None:
    record("dd if=/dev/urandom of=/dev/null bs=1M count=200")
    Screen().shows("chacha")
    Screen("--vs-perf").lacks(r"perf misses[^:]*:.{0,60} in the kernel")
