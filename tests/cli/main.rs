//! Tests that go through the binary. Most are files under `tests/cases/`; `support/cases.rs` has
//! their format.

mod support;

mod arguments;
mod audit;
mod docs;
mod formatters;
mod guard;
mod histories;
mod import;
mod install;
mod interruption;
mod limits;
mod merging;
mod packaging;
mod presets;
mod routing;
mod texts;
mod verify;
mod watch;

macro_rules! cases {
    ($($area:ident),*) => {
        mod cases {
            $(#[test] fn $area() { crate::support::cases::run(stringify!($area)) })*
        }
    };
}

cases!(init, drift, ownership, policy, routing, handoff, explain, packs, mirrors, install, stored);
