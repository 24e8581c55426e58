//! The vocabulary that every stage shares.

mod block;
mod call;
mod finding;
mod ids;
mod labels;
mod place;
mod prompt;
mod route;
mod snippet;
mod spec;
mod step;
mod tariff;
mod time;
mod tokens;
mod usd;
mod weight;

pub use block::*;
pub use call::*;
pub use finding::*;
pub use ids::*;
pub use labels::*;
pub use place::*;
pub use prompt::*;
pub use route::*;
pub use snippet::*;
pub use spec::*;
pub use step::*;
pub use tariff::*;
pub use time::*;
pub use tokens::*;
pub use usd::*;
pub use weight::*;
