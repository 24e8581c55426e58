//! Calls for scripts, one object to a line.

use std::io::{self, Write};

use crate::calls::Row;
use crate::model::CallId;
use crate::output::json;
use crate::rules::Judge;

pub fn write(out: &mut dyn Write, judge: &Judge) -> io::Result<()> {
    super::in_parts(out, judge, |out, mut calls| {
        calls.try_for_each(|call| json::line(out, &Row::new(judge, call as CallId)))
    })
}
