static mut SINK: usize = 0;

#[inline(always)]
fn inner(n: usize) {
    unsafe { SINK = n * n } // in inner
}

#[inline(always)]
fn middle(n: usize) {
    inner(n * 3) // calls inner
}

#[inline(never)]
fn outer(n: usize) {
    middle(n + 1) // calls middle
}

fn main() {
    outer(std::env::args().count());
    std::process::exit(unsafe { SINK } as i32);
}
