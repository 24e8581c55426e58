//! Finds where an LLM agent's prompt cache broke, why, and what it cost.
//!
//! Data flows one way through the modules, and none of them prints.

pub mod catalog;
pub mod config;
pub mod costs;
pub mod gate;
pub mod lint;
pub mod model;
pub mod output;
pub mod replay;
pub mod rules;
pub mod words;
