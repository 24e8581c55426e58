//! Log formats: each turns a record into the calls that it holds.

mod plain;

use crate::decode::Decoder;
use crate::json::{Json, Malformed};
use crate::model::Draft;
use crate::providers::BadCount;

/// Why a record that is one of ours cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum Damage {
    #[error(transparent)]
    Json(#[from] Malformed),
    #[error(transparent)]
    Count(#[from] BadCount),
}

/// The calls in a record; none if it is about something else.
pub fn read(record: &Json, decoder: &Decoder) -> Result<Vec<Draft>, Damage> {
    Ok(plain::read(record, decoder)?.into_iter().collect())
}
