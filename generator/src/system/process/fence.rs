//! Keeps a program from writing outside given places, where the system has a way: Landlock, on Linux.

pub use self::platform::{is_available, spawn};

#[cfg(target_os = "linux")]
mod platform {
    use std::path::Path;
    use std::process::{Child, Command};
    use std::{io, thread};

    use landlock::{
        ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr,
        RulesetError, path_beneath_rules,
    };

    /// The Landlock of Linux 6.2. Earlier versions let a process empty any file.
    const VERSION: ABI = ABI::V3;

    /// A host's shell tool needs these, and none of them stores anything.
    const DEVICES: [&str; 4] = ["/dev/null", "/dev/tty", "/dev/ptmx", "/dev/pts"];

    pub fn is_available() -> bool {
        ruleset().is_ok()
    }

    /// Starts a program that can write only at and below `writable`.
    pub fn spawn(command: &mut Command, writable: &[&Path]) -> io::Result<Child> {
        // Landlock binds one thread and what it starts, so the caller's thread stays free.
        let start = || {
            restrict_thread(writable).map_err(io::Error::other)?;
            command.spawn()
        };
        thread::scope(|scope| scope.spawn(start).join()).expect("nothing in the thread panics")
    }

    fn restrict_thread(writable: &[&Path]) -> Result<(), RulesetError> {
        let places = writable.iter().copied().chain(DEVICES.map(Path::new));
        ruleset()?.add_rules(path_beneath_rules(places, AccessFs::from_write(VERSION)))?.restrict_self()?;
        Ok(())
    }

    fn ruleset() -> Result<RulesetCreated, RulesetError> {
        let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
        strict.handle_access(AccessFs::from_write(VERSION))?.create()
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    use std::io;
    use std::path::Path;
    use std::process::{Child, Command};

    pub fn is_available() -> bool {
        false
    }

    pub fn spawn(_command: &mut Command, _writable: &[&Path]) -> io::Result<Child> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
