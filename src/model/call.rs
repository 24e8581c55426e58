//! One model call, without its text.

/// A call's place in time order.
pub type CallId = u32;
