//! Holds a probe that is not built in, and its pack, to the promises of a run.
//!
//! Both come with the project, and may be wrong or worse. So no promise rests on what they say:
//! `reader` limits the files that are opened, and `scrub` what is copied of those.

mod reader;
mod scrub;
mod words;

use std::path::Path;

pub use self::reader::StrictReader;
pub use self::scrub::{may_hide_unsafe_key, scrub};
use super::Probe;
use super::launch::Launch;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::path::RelPath;
use crate::system::portable;

/// What such a probe or its pack asks for, and cannot have.
pub fn mistakes(probe: &Probe) -> Diagnostics {
    let mut problems = Diagnostics::default();
    let spec = probe.spec();
    for name in spec.session.inherit.iter().chain(&spec.models.main_variable) {
        if !words::is_plain_variable(name) {
            let message = format!("a probe that is not built in cannot be given your `{name}`");
            let help = "it may inherit only variables with the word `MODEL` or `EFFORT`; set others under `offline.env`";
            problems
                .push(Diagnostic::error(Code::UnsafeProbe, message).at(probe.file.place_of(name)).help(help));
        }
    }
    if let Some(home) = &probe.host().home
        && let Err(problem) = RelPath::new(&home.default)
    {
        let help = "a run needs a folder below the user's home, such as `.config/acme`";
        problems.push(problem.at(probe.pack.place(&["host", "home", "default"])).help(help));
    }
    problems
}

/// Refuses a launch that leads the host from the folder `scratch` to one of the user's `real_folders`.
pub fn require_scratch_paths(
    probe: &Probe,
    launch: &Launch,
    scratch: &Path,
    real_folders: &[&Path],
) -> Result<()> {
    let mut texts = launch.session_args.clone();
    let with_command = probe.opening(launch, Some("command"));
    texts.extend(with_command.args.into_iter().chain(with_command.stdin));
    texts.extend(launch.offline_args.iter().chain(&launch.stdin).chain(&probe.spec().version_args).cloned());
    texts.extend(probe.spec().models.catalogue.iter().flat_map(|catalogue| catalogue.args.clone()));
    texts.extend(launch.variables.iter().map(|(_, value)| value.clone()));
    texts.extend(launch.files.values().map(ToString::to_string));

    let scratch = portable::comparable(&scratch.to_string_lossy());
    let texts: Vec<_> = texts.iter().map(|text| portable::comparable(text).replace(&scratch, ".")).collect();
    // The system's root is part of every path.
    for folder in real_folders.iter().filter(|folder| folder.parent().is_some()) {
        let folder = folder.to_string_lossy();
        if texts.iter().any(|text| names_folder(text, &portable::comparable(&folder))) {
            let message =
                format!("the probe leads its host to {folder}, which is outside the scratch folder");
            let start = probe.file.place(&["version"]);
            let problem =
                Diagnostic::error(Code::UnsafeProbe, message).at(start.find(&folder).unwrap_or(start));
            return Err(problem.help("write `{{ home }}` or `{{ project }}`").into());
        }
    }
    Ok(())
}

/// Whether a text has the folder as a path, or as the start of one.
fn names_folder(text: &str, folder: &str) -> bool {
    let is_part_of_name = |letter: char| letter.is_alphanumeric() || matches!(letter, '.' | '-' | '_');
    text.match_indices(folder).any(|(start, _)| {
        !text[..start].ends_with(is_part_of_name)
            && !text[start + folder.len()..].starts_with(is_part_of_name)
    })
}
