//! output/findings.
