//! output/costs.
