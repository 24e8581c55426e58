//! `check`, `calls`, `diff` and `explain`.

mod billing;
mod breaks;
mod commands;
mod harmless;
mod log;
mod properties;
mod providers;
mod rules;
