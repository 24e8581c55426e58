//! Flags that `cost` and `plan` share.
