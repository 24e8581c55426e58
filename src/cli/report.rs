//! What `check` and `lint` do with their findings.
