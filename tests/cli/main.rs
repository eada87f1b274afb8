//! Tests that go through the binary. Most are files under `tests/cases/`; `support/cases.rs` has
//! their format.

mod support;

mod audit;
mod guard;
mod import;
mod verify;
