//! A table of ready-made cells, and its look in a terminal.

use std::io::{self, Write};

use anstyle::Style;
use comfy_table::{CellAlignment, ColumnConstraint, ContentArrangement, Table, presets};

use crate::words::inert;

pub const WIDTH: usize = 100;

pub struct Sheet {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
    /// This many columns on the left hold words. The rest hold figures.
    pub text_columns: usize,
}

impl Sheet {
    pub fn new(header: &[&str], text_columns: usize, rows: Vec<Vec<String>>) -> Self {
        Self { header: header.iter().map(|&title| title.to_owned()).collect(), rows, text_columns }
    }

    /// Drops the columns in which every cell is empty.
    pub fn without_empty_columns(mut self) -> Self {
        for column in (self.text_columns..self.header.len()).rev() {
            if self.rows.iter().all(|row| row[column].is_empty()) {
                self.header.remove(column);
                self.rows.iter_mut().for_each(|row| drop(row.remove(column)));
            }
        }
        self
    }

    /// Words wrap to fit 100 columns; figures never do.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let safe = |cells: &Vec<String>| cells.iter().map(|cell| inert(cell)).collect::<Vec<_>>();
        let mut table = Table::new();
        table.load_style(presets::NOTHING).force_no_tty();
        table.set_content_arrangement(ContentArrangement::Dynamic).set_width(WIDTH as u16);
        table.set_header(safe(&self.header)).add_rows(self.rows.iter().map(safe));
        for (place, column) in table.column_iter_mut().enumerate() {
            column.set_padding((if place == 0 { 0 } else { 2 }, 0));
            if place >= self.text_columns {
                column.set_constraint(ColumnConstraint::ContentWidth);
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        for (number, line) in table.lines().enumerate() {
            let style = if number == 0 { Style::new().dimmed() } else { Style::new() };
            writeln!(out, "{style}{}{style:#}", line.trim_end())?;
        }
        Ok(())
    }
}
