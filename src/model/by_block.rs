//! Data that only some blocks have.

use super::block::BlockId;

/// One place in the index stands for this many blocks.
const BLOCKS_PER_GROUP: usize = 32;

/// Values that are sorted by block. A lookup reads a few neighbouring values, where a binary search
/// over all of them would wait for main memory at almost every step.
#[derive(Debug)]
pub(super) struct ByBlock<T> {
    entries: Vec<(BlockId, T)>,
    /// For each group of blocks, how many entries belong to earlier groups.
    groups: Vec<u32>,
}

impl<T> Default for ByBlock<T> {
    fn default() -> Self {
        Self { entries: Vec::new(), groups: Vec::new() }
    }
}

impl<T> ByBlock<T> {
    /// `block` must be higher than all earlier ones.
    pub fn push(&mut self, block: BlockId, value: T) {
        self.groups.resize(block as usize / BLOCKS_PER_GROUP + 1, self.entries.len() as u32);
        self.entries.push((block, value));
    }

    /// The entry for `block`, or else the nearest one before it.
    pub fn at_or_before(&self, block: BlockId) -> Option<&(BlockId, T)> {
        let start = |group| self.groups.get(group).map_or(self.entries.len(), |&at| at as usize);
        let group = block as usize / BLOCKS_PER_GROUP;
        let near = &self.entries[start(group)..start(group + 1)];
        self.entries[..start(group) + near.iter().filter(|(own, _)| *own <= block).count()].last()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_nearest_entry_across_empty_groups() {
        let (blocks, mut all) = ([3, 4, 31, 32, 200, 223], ByBlock::default());
        blocks.into_iter().for_each(|block| all.push(block, ()));
        for block in 0..300 {
            let nearest = blocks.into_iter().rfind(|&own| own <= block);
            assert_eq!(all.at_or_before(block).map(|entry| entry.0), nearest);
        }
    }
}
