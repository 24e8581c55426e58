//! Finds where an LLM agent's prompt cache broke, why, and what it cost.
//!
//! Data flows one way through the modules, and none of them prints.

pub mod analysis;
pub mod cache;
pub mod calls;
pub mod catalog;
pub mod check;
pub mod comparison;
pub mod config;
pub mod costs;
pub mod decode;
pub mod diff;
pub mod formats;
pub mod gate;
pub mod input;
pub mod json;
pub mod lineage;
pub mod lint;
pub mod model;
pub mod output;
pub mod profile;
pub mod providers;
pub mod replay;
pub mod rulebook;
pub mod rules;
pub mod traffic;
pub mod words;
