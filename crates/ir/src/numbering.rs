//! Finds an equal item in a list whose items are made from earlier ones.
//!
//! The first items that are made from one are noted beside it, where the cache still has it. Only the others are hashed,
//! so a long list costs no more for each item than a short one.

use std::hash::{BuildHasher, Hash};

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

/// The places of the distinct items of a list, whose place 0 is never looked for.
#[derive(Debug, Default)]
pub struct Numbering {
    /// By item: the first whose newest part it is, or 0.
    near: Vec<[u32; 2]>,
    far: HashTable<u32>,
}

impl Numbering {
    /// Forgets all, to start a list of roughly `expected` items.
    pub fn reset(&mut self, expected: usize) {
        self.near.clear();
        self.near.resize(expected, [0; 2]);
        self.far.clear();
        // Clearing takes time for each entry that there is room for.
        self.far.shrink_to(expected.max(1024), |_| 0);
    }

    /// The place in `items` of one that equals `item`, or 0, which the caller then replaces. `newest` is the highest place
    /// that `item` refers to.
    #[inline(always)]
    pub fn entry<T: Copy + Eq + Hash>(&mut self, items: &[T], item: T, newest: u32) -> &mut u32 {
        let newest = newest as usize;
        if newest >= self.near.len() {
            self.extend_to(newest);
        }
        match self.near[newest].iter().position(|&known| known == 0 || items[known as usize] == item) {
            Some(index) => &mut self.near[newest][index],
            None => self.overflow(items, item),
        }
    }

    #[inline(never)]
    fn overflow<T: Copy + Eq + Hash>(&mut self, items: &[T], item: T) -> &mut u32 {
        self.hashed(items, item)
    }

    #[cold]
    fn extend_to(&mut self, place: usize) {
        self.near.resize(place + 256, [0; 2]);
    }

    /// Like [`Self::entry`], for an item that has no parts.
    #[inline(always)]
    pub fn hashed<T: Copy + Eq + Hash>(&mut self, items: &[T], item: T) -> &mut u32 {
        let hash = |item| FxBuildHasher.hash_one(item);
        let entry =
            self.far.entry(hash(item), |&known| items[known as usize] == item, |&known| hash(items[known as usize]));
        entry.or_insert(0).into_mut()
    }
}
