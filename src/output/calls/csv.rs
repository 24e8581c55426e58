//! Calls for a spreadsheet. An unknown figure is an empty cell.

use std::io::{self, Write};

use crate::calls::Row;
use crate::model::{CallId, Usd};
use crate::output::cell;
use crate::rules::Judge;

const HEADER: &str = "file,line,id,time,model,thread,parent_file,parent_line,uncached_tokens,read_tokens,write_tokens,\
    output_tokens,estimated_prompt_tokens,predicted_read_tokens,usd,event,causes,lost_tokens,lost_usd";

pub fn write(out: &mut dyn Write, judge: &Judge, calls: &[CallId]) -> io::Result<()> {
    writeln!(out, "{HEADER}")?;
    super::each(out, calls, |at, line| {
        let row = Row::new(judge, calls[at]);
        let rules: Vec<_> = row.causes.iter().map(|cause| cause.rule).collect();
        let lost_tokens = row.causes.iter().filter_map(|cause| cause.lost_tokens).max();
        let lost_usd = row.causes.iter().filter_map(|cause| cause.lost_usd).max();
        let call =
            (cell(row.file), row.line, row.id.map(cell), row.time, row.model.map(cell), row.thread);
        let parent = (
            row.parent.as_ref().map(|parent| cell(&parent.file)),
            row.parent.as_ref().map(|parent| parent.line),
        );
        let tokens = [
            row.uncached_tokens,
            row.read_tokens,
            row.write_tokens,
            row.output_tokens,
            row.estimated_prompt_tokens,
        ];
        let plain = |usd: Option<Usd>| usd.map(|usd| usd.dollars().to_string());
        let outcome = (
            row.predicted_read_tokens,
            plain(row.usd),
            row.event,
            rules.join(" "),
            lost_tokens,
            plain(lost_usd),
        );
        let mut writer =
            csv::WriterBuilder::new().buffer_capacity(512).has_headers(false).from_writer(line);
        writer.serialize((call, parent, tokens, outcome))?;
        writer.flush()
    })
}
