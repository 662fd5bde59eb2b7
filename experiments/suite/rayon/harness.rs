//! Runs the jobs named as arguments, and prints "job, milliseconds, answer" for each.
use std::time::Instant;

pub fn mix(i: u64) -> u64 {
    let z = (i + 1).wrapping_mul(0x9e3779b97f4a7c15);
    let z = (z ^ z >> 30).wrapping_mul(0xbf58476d1ce4e5b9);
    let z = (z ^ z >> 27).wrapping_mul(0x94d049bb133111eb);
    z ^ z >> 31
}

pub fn time<T>(job: &str, bits: u32, make: impl Fn(u64, u64) -> T, work: impl Fn(&[T]) -> u64) {
    if !std::env::args().any(|word| word == job) { return }
    let input: Vec<T> = (0..1 << bits).map(|i| make(i, mix(i))).collect();
    let mut runs: Vec<(f64, u64)> = (0..5).map(|_| {
        let start = Instant::now();
        let answer = work(&input);
        (start.elapsed().as_secs_f64() * 1e3, answer)
    }).collect();
    runs.sort_by(|a, b| a.0.total_cmp(&b.0));
    println!("{job},{},{}", runs[2].0, runs[2].1);
}
