//! The same work, priced again under other ways of caching and of managing context.
//!
//! A replay needs sizes alone, so a log and a planned loop go through the same code.

mod advice;
mod bench;
mod caching;
mod engine;
mod outcome;
mod scenarios;
mod scene;
mod settings;
mod turn;
mod workload;
mod writes;

pub use advice::Advice;
pub use bench::{Bench, main_model};
pub use outcome::{Outcome, Point};
pub use scenarios::{LeftOut, Replays, Scenario};
pub use settings::*;
