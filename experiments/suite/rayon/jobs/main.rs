//! The suite's jobs on Rayon.
use rayon::prelude::*;
use std::collections::{BinaryHeap, HashMap, HashSet};
use std::hash::{BuildHasherDefault, Hasher};

#[path = "../harness.rs"]
mod harness;
use harness::{mix, time};

/// The keys are mixed already, so they need none of SipHash.
#[derive(Default)]
struct AsIs(u64);
impl Hasher for AsIs {
    fn finish(&self) -> u64 { self.0 }
    fn write(&mut self, _: &[u8]) { unreachable!() }
    fn write_u64(&mut self, key: u64) { self.0 = key }
}
type Fast = BuildHasherDefault<AsIs>;

fn answer_of(items: &[u64]) -> u64 {
    let some = items.iter().step_by(1 + items.len() / 1000);
    some.fold(items.len() as u64, |answer, x| answer.wrapping_mul(31).wrapping_add(*x))
}

fn squares(input: &[u64]) -> u64 {
    input.par_iter().map(|x| if x % 2 == 0 { x * x } else { 0 }).sum()
}

fn count_keys(input: &[u64]) -> u64 {
    let count = |chunk: &[u64]| {
        let mut counts = HashMap::<u64, u64, Fast>::default();
        chunk.iter().for_each(|key| *counts.entry(*key).or_default() += 1);
        counts
    };
    let chunks = input.par_chunks(input.len() / rayon::current_num_threads() + 1);
    let all = chunks.map(count).reduce_with(|mut a, b| {
        b.into_iter().for_each(|(key, n)| *a.entry(key).or_default() += n);
        a
    });
    all.map_or(0, |all| ((all.len() as u64) << 32) + all[&input[0]])
}

fn top(input: &[u64]) -> u64 {
    let keep = |mut heap: BinaryHeap<u64>, x: &u64| {
        if x < heap.peek().unwrap() { *heap.peek_mut().unwrap() = *x }
        heap
    };
    let mut best: Vec<u64> = input.par_iter().fold(|| vec![u64::MAX; 100].into(), keep).flatten_iter().collect();
    best.sort_unstable();
    answer_of(&best[..100])
}

fn main() {
    let (small, large) = (|_, x| x & 0xffff, |_, x: u64| x >> 1);
    time("squares", 26, small, squares);
    time("select", 26, small, |input| {
        answer_of(&input.par_iter().filter(|x| *x % 2 == 0).map(|x| x * 3).collect::<Vec<_>>())
    });
    let sixteen: Vec<u64> = (0..15 + std::env::args().take(1).count() as u64).collect(); // Not a constant.
    time("cart", 22, small, |input| input.par_iter().flat_map_iter(|x| sixteen.iter().map(move |y| x ^ y)).sum());
    time("first", 26, large, |input| {
        let wanted = input[input.len() / 8];
        // In waves, or else one thread searches the far half for nothing.
        let search = |wave: &[u64]| wave.par_chunks(4096).find_map_first(|c| c.iter().copied().find(|x| *x == wanted));
        input.chunks(1 << 20).find_map(search).unwrap()
    });
    time("sort", 24, large, |input| {
        let mut sorted = input.to_vec();
        sorted.par_sort_unstable();
        answer_of(&sorted)
    });
    time("top", 24, large, top);
    time("groceries", 24, |i, x| (i, x & 3, (x >> 40) as f64 / 100.0), |input| {
        let mut kept: Vec<(f64, u64)> = input.par_iter().filter(|t| t.1 == 0).map(|t| (t.2, t.0)).collect();
        kept.par_sort_by(|a, b| b.0.total_cmp(&a.0));
        answer_of(&kept.par_iter().map(|t| t.1).collect::<Vec<_>>())
    });
    time("group_few", 24, |_, x| mix(x >> 54), count_keys);
    time("group_many", 24, |_, x| mix(x >> 42), count_keys);
    time("distinct", 24, |_, x| mix(x >> 42), |input| {
        let mut seen = HashSet::<u64, Fast>::default(); // Rayon has no ordered distinct.
        answer_of(&input.iter().copied().filter(|x| seen.insert(*x)).collect::<Vec<_>>())
    });
    time("small", 10, small, |input| (0..10_000).map(|_| squares(input)).sum());
}
