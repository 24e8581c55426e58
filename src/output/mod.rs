//! Results as text. One file per format, and no arithmetic.

pub mod costs;
pub mod findings;
