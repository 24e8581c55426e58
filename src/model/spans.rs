//! Where the JSON of each message and tool can be read again.

use super::block::BlockId;
use super::by_block::ByBlock;

/// Where the JSON of one message or tool is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    /// The index of an input file, or [`Span::COPY`].
    pub file: u32,
    pub offset: u64,
    pub len: u32,
    /// The low half of the hash of the bytes, which shows whether the file has changed since.
    pub check: u32,
}

impl Span {
    /// The `file` of an element that was copied, because its source cannot be read twice.
    pub const COPY: u32 = u32::MAX;
}

/// The spans of all messages and tools, in the order of their blocks.
#[derive(Debug, Default)]
pub(super) struct Spans {
    entries: ByBlock<SpanEntry>,
    /// Neighbouring spans are in the same part of the same file, so that part is stored only when
    /// it changes.
    regions: Vec<Region>,
}

#[derive(Debug)]
struct SpanEntry {
    offset_low: u32,
    len: u32,
    check: u32,
}

#[derive(Debug)]
struct Region {
    first_block: BlockId,
    file: u32,
    offset_high: u32,
}

impl Spans {
    /// `first_block` must be higher than in all earlier spans.
    pub fn push(&mut self, first_block: BlockId, &Span { file, offset, len, check }: &Span) {
        let (offset_high, offset_low) = ((offset >> 32) as u32, offset as u32);
        if self.regions.last().is_none_or(|it| (it.file, it.offset_high) != (file, offset_high)) {
            self.regions.push(Region { first_block, file, offset_high });
        }
        self.entries.push(first_block, SpanEntry { offset_low, len, check });
    }

    /// The span that holds a block, and the block's index within it.
    pub fn find(&self, block: BlockId) -> Option<(Span, usize)> {
        let (first_block, entry) = self.entries.at_or_before(block)?;
        let region =
            self.regions[..self.regions.partition_point(|it| it.first_block <= block)].last()?;
        let offset = u64::from(region.offset_high) << 32 | u64::from(entry.offset_low);
        let span = Span { file: region.file, offset, len: entry.len, check: entry.check };
        Some((span, (block - first_block) as usize))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gives_back_each_span_whatever_its_file_and_offset() {
        let places = [(0, 5), (0, 9), (1, 9), (1, 5 << 32), (0, 7), (Span::COPY, u64::MAX)];
        let all = places.map(|(file, offset)| Span { file, offset, len: 3, check: offset as u32 });
        let mut spans = Spans::default();
        (1..).zip(all).for_each(|(number, span)| spans.push(2 * number, &span));
        assert_eq!(spans.find(1), None);
        for (number, span) in (1..).zip(all) {
            assert_eq!(spans.find(2 * number + 1), Some((span, 1)));
        }
    }
}
