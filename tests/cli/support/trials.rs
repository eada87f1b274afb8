//! Lists the tests for libtest-mimic, which can report at run time that one was skipped.

use std::path::{Path, PathBuf};

use libtest_mimic::{Completion, Trial};
use rolecast::internals::guard;

use super::hosts;

/// Lists a module's child modules and then its tests. A test that is left out is dead code, which
/// clippy refuses.
#[macro_export]
macro_rules! tests {
    (
        modules: [$($(#[$module_cfg:meta])* $module:ident),* $(,)?],
        $($(#[$cfg:meta])* $test:ident $(needs $need:ident)?,)*
    ) => {
        pub fn list(trials: &mut Vec<libtest_mimic::Trial>) {
            $($(#[$module_cfg])* $module::list(trials);)*
            $($(#[$cfg])* trials.push($crate::support::trials::trial(
                concat!(module_path!(), "::", stringify!($test)).trim_start_matches("cli::"),
                &[$($crate::support::trials::Need::$need)?],
                $test,
            ));)*
        }
    };
    ($($tests:tt)*) => {
        $crate::tests!(modules: [], $($tests)*);
    };
}

/// What not every machine has.
#[derive(Clone, Copy)]
pub enum Need {
    Hosts,
    Installers,
    Landlock,
}

impl Need {
    /// Why it is not met, if it is not.
    fn lack(self) -> Option<&'static str> {
        match self {
            Need::Hosts if !cfg!(unix) || !hosts::pinned().is_dir() || which::which("node").is_err() => {
                Some("the real hosts need Unix, Node and the packages in tests/hosts; run `cargo xtask test`")
            }
            Need::Installers if !installers().is_dir() || which::which("npm").is_err() => {
                Some("it needs npm, and pip, uv and pre-commit in target/tools; run `cargo xtask test`")
            }
            Need::Landlock if guard::launcher().is_none() => {
                Some("it needs Linux 6.2 or later with Landlock")
            }
            Need::Hosts | Need::Installers | Need::Landlock => None,
        }
    }
}

/// The folder of the pinned programs that [`Need::Installers`] stands for.
pub fn installers() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("target/tools/installers/bin")
}

/// A test that lacks what it needs is reported as ignored, with the reason. In CI it fails.
pub fn trial(name: &str, needs: &'static [Need], test: impl FnOnce() + Send + 'static) -> Trial {
    Trial::ignorable_test(name, move || {
        let Some(reason) = needs.iter().find_map(|need| need.lack()) else {
            test();
            return Ok(Completion::Completed);
        };
        if std::env::var("CI").is_ok_and(|value| value == "true") {
            return Err(reason.into());
        }
        Ok(Completion::ignored_with(reason))
    })
}
