//! Results as text. One file per format, and no arithmetic beyond layout.

pub mod calls;
pub mod comparison;
pub mod costs;
mod csv;
pub mod excerpt;
pub mod findings;
mod json;
pub mod rules;
mod terminal;
