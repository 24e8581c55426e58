//! Finds where an LLM agent's prompt cache broke, why, and what it cost.
//!
//! Data flows one way through the modules, and none of them prints.

pub mod catalog;
pub mod config;
pub mod costs;
pub mod decode;
pub mod formats;
pub mod gate;
pub mod input;
pub mod json;
pub mod lint;
pub mod model;
pub mod output;
pub mod providers;
pub mod replay;
pub mod rules;
pub mod traffic;
pub mod words;
