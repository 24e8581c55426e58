//! The model of the providers' prompt caches. It predicts what each call reads, given the calls
//! before it.
//!
//! A forecast never uses the call's own usage. The simulation does learn from that usage
//! afterwards, so that later forecasts are based on exact sizes and not on estimates.
//!
//! Each kind of cache has a module: [`breakpoints`], [`implicit`] and [`automatic`]. When the log
//! lacks the request, [`from_usage`] predicts from token counts alone.

mod automatic;
mod breakpoints;
mod entries;
mod forecast;
mod from_usage;
mod implicit;
mod prefixes;
mod scale;
mod senders;
mod simulated_call;
mod simulation;
mod view;

pub use forecast::{Forecast, Obstacle, SharedPrefix, expiry, has_expired};
pub use from_usage::left_by;
pub use prefixes::shared_prefixes;
pub use scale::TokenScale;
pub use simulation::Simulation;
pub use view::{Point, View};
