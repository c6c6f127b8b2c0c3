//! Random streams that are named by what they decide, so that none depends on thread timing.

use rand::SeedableRng;
pub use rand_chacha::ChaCha8Rng as Rng;

/// A place in the tree of streams below a suite's seed.
#[derive(Clone, Copy, Debug)]
pub struct Stream([u8; 32]);

impl Stream {
    pub fn new(seed: u64) -> Self {
        Self([0; 32]).at(seed)
    }

    pub fn named(self, name: &str) -> Self {
        self.child(b'n', name.as_bytes())
    }

    pub fn at(self, index: u64) -> Self {
        self.child(b'i', &index.to_le_bytes())
    }

    pub fn rng(self) -> Rng {
        Rng::from_seed(self.0)
    }

    fn child(self, tag: u8, label: &[u8]) -> Self {
        let mut hasher = blake3::Hasher::new_keyed(&self.0);
        Self(hasher.update(&[tag]).update(label).finalize().into())
    }
}
