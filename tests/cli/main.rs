//! Tests that go through the binary. Most are files under `tests/cases/`; `support/cases.rs` has
//! their format.

// Some of what the tests share serves only those for Unix.
#[cfg_attr(not(unix), allow(dead_code))]
mod support;

mod arguments;
mod audit;
mod detach;
mod diff;
mod docs;
mod formatters;
#[cfg(unix)]
mod goal;
mod guard;
mod handoffs;
#[cfg(unix)]
mod histories;
mod import;
mod install;
mod interruption;
#[cfg(unix)]
mod launch;
mod layout;
mod limits;
#[cfg(unix)]
mod loads;
mod merging;
mod packaging;
mod presets;
mod reports;
mod routing;
mod teams;
mod texts;
mod update;
mod verify;
mod watch;

tests! {
    modules: [
        arguments,
        audit,
        detach,
        diff,
        docs,
        formatters,
        #[cfg(unix)]
        goal,
        guard,
        handoffs,
        #[cfg(unix)]
        histories,
        import,
        install,
        interruption,
        #[cfg(unix)]
        launch,
        layout,
        limits,
        #[cfg(unix)]
        loads,
        merging,
        packaging,
        presets,
        reports,
        routing,
        teams,
        texts,
        update,
        verify,
        watch,
    ],
}

fn main() -> std::process::ExitCode {
    let mut trials = Vec::new();
    list(&mut trials);
    support::cases::list(&mut trials);
    docs::list_pages(&mut trials);
    libtest_mimic::run(&libtest_mimic::Arguments::from_args(), trials).exit_code()
}
