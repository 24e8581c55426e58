//! One row for each call. One file per format.

mod csv;
mod text;

use std::io::{self, Write};

use rayon::prelude::*;

use crate::calls::Row;
use crate::model::CallId;
use crate::rules::Judge;

/// Rows are made in parallel, this many at a time, so that memory stays flat.
const ROWS_AT_ONCE: usize = 8192;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Jsonl,
    Csv,
}

pub fn write(out: &mut dyn Write, judge: &Judge, format: Format) -> io::Result<()> {
    let in_time_order: Vec<_> = (0..judge.analysis.steps.len() as CallId).collect();
    match format {
        Format::Text => text::write(out, judge, in_time_order),
        Format::Csv => csv::write(out, judge, &in_time_order),
        Format::Jsonl => each(out, &in_time_order, |at, line| {
            super::json::line(line, &Row::new(judge, in_time_order[at]))
        }),
    }
}

/// Writes what `render` makes of each position in `calls`.
fn each(
    out: &mut dyn Write,
    calls: &[CallId],
    render: impl Fn(usize, &mut Vec<u8>) -> io::Result<()> + Sync,
) -> io::Result<()> {
    for first in (0..calls.len()).step_by(ROWS_AT_ONCE) {
        let positions = (first..calls.len().min(first + ROWS_AT_ONCE)).into_par_iter();
        let parts =
            positions.try_fold(Vec::new, |mut part, at| render(at, &mut part).map(|()| part));
        parts.collect::<io::Result<Vec<_>>>()?.iter().try_for_each(|part| out.write_all(part))?;
    }
    Ok(())
}
