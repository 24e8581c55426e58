//! The calls of one chunk, while they wait for the collector.
//!
//! A [`ParsedCall`] owns half a dozen allocations. Allocators are quick when a thread frees memory
//! right after it took it, and slow when another thread frees thousands of pieces later. So each call
//! is moved into a few lists as soon as its record has been read.

use std::collections::VecDeque;
use std::mem::take;
use std::ops::Range;

use super::api::{NewReply, ParsedCall, PromptItem};
use crate::model::{Answer, Follows, RequestConfig, Time, hash};

/// A call's configuration is compared with this many of the chunk's latest ones.
const RECENT_ROUTES: usize = 16;

#[derive(Default)]
pub struct PackedCalls {
    /// In the order of the chunk.
    pub waiting: VecDeque<PackedCall>,
    pub routes: Vec<RequestConfig>,
    pub items: Vec<PromptItem>,
    /// The ids and the encoded labels.
    pub text: String,
}

/// A [`ParsedCall`] whose route, labels, prompt and id are positions in the lists of [`PackedCalls`].
pub struct PackedCall {
    pub time: Option<Time>,
    pub config: usize,
    pub labels: Range<usize>,
    pub labels_hash: u64,
    pub prompt: Option<Range<usize>>,
    pub follows: Option<Box<Follows>>,
    pub reply: NewReply,
    pub id: Range<usize>,
    pub answer: Answer,
}

impl PackedCalls {
    /// What is left of `call` is only good for its memory.
    #[inline]
    pub fn pack(&mut self, call: &mut ParsedCall) -> PackedCall {
        let mut recent = (0..self.routes.len()).rev().take(RECENT_ROUTES);
        let config = recent.find(|&index| self.routes[index] == call.config).unwrap_or_else(|| {
            self.routes.push(take(&mut call.config));
            self.routes.len() - 1
        });
        let first_item = self.items.len();
        self.items.extend_from_slice(call.prompt.as_deref().unwrap_or_default());
        PackedCall {
            time: call.time,
            config,
            labels: self.add_text(call.labels.encoded()),
            labels_hash: hash(call.labels.encoded()),
            prompt: call.prompt.is_some().then_some(first_item..self.items.len()),
            follows: call.follows.take().map(Box::new),
            reply: take(&mut call.reply),
            id: self.add_text(call.id.as_deref().unwrap_or_default()),
            answer: take(&mut call.answer),
        }
    }

    fn add_text(&mut self, text: &str) -> Range<usize> {
        self.text.push_str(text);
        self.text.len() - text.len()..self.text.len()
    }
}
