//! Random choices that a seed repeats on every machine and with every version of every crate.

pub struct Dice(u64);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    /// SplitMix64.
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        ((mixed ^ (mixed >> 31)) % limit as u64) as usize
    }

    pub fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// Up to `most` different numbers below `limit`, in any order, and seldom none.
    pub fn some_of(&mut self, limit: usize, most: usize) -> Vec<usize> {
        let mut all: Vec<usize> = (0..limit).collect();
        let count = if self.one_in(12) {
            0
        } else {
            1 + self.below(most)
        };
        (0..count)
            .map(|_| all.swap_remove(self.below(all.len())))
            .collect()
    }
}
