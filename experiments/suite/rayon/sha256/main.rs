//! The sha256 job on Rayon. It is built for any processor: sha2 finds SHA-NI at run time, and with
//! `target-cpu=native` it ran dozens of times slower.
use rayon::prelude::*;
use sha2::{Digest, Sha256};

#[path = "../harness.rs"]
mod harness;

fn hash(x: &u64) -> u64 {
    let digest = Sha256::digest(x.to_le_bytes());
    digest.chunks(8).map(|word| u64::from_le_bytes(word.try_into().unwrap())).fold(0, u64::wrapping_add)
}

fn main() {
    harness::time("sha256", 24, |i, _| i + 1, |input| input.par_iter().map(hash).reduce(|| 0, u64::wrapping_add));
}
