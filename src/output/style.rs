//! The few terminal styles that outputs use.

use anstyle::{AnsiColor, Style};

use crate::model::Severity;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const RED: Style = AnsiColor::Red.on_default();

/// Terminal output fits in this many columns.
pub const WIDTH: usize = 100;

pub fn of(severity: Severity) -> Style {
    match severity {
        Severity::Error => RED,
        Severity::Warning => YELLOW,
        Severity::Note => AnsiColor::Cyan.on_default(),
    }
}
