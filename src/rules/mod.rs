//! The rules that judge logged calls. One file per rule or close family.

pub mod volatile;
