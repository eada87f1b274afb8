//! Whether the copies in `rolecast.vendor/` are the ones that the lock pins. This needs no network.

use indexmap::IndexSet;

use super::project::Project;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::path::{self, LOCK, VENDOR};
use crate::base::source::{Origin, Source};
use crate::base::text;
use crate::plan::lock::{Alterations, Copies, Lock, Pin, Pins};
use crate::policy::FILE_NAME;
use crate::policy::remote::Remote;
use crate::system::{self, History, Tree};

/// Gives an error for each way in which the copies are not as they were fetched. If there is none, and a
/// merge has left two pins for one layer, `pins` keeps the one that its copy has.
pub fn review(project: &Project, pins: &mut Pins) -> Result<Diagnostics> {
    let Project { tree, policy, .. } = project;
    let remotes = policy.layers.remotes();
    let mut found = Diagnostics::default();
    if remotes.is_empty() && pins.is_empty() {
        return Ok(found);
    }
    for remote in remotes.iter().filter(|remote| pins.of_folder(&remote.folder()).is_none()) {
        let help = format!("restore {LOCK} from git, or run `rolecast update`");
        found.push(Diagnostic::error(Code::NotFetched, format!("{LOCK} does not pin {remote}")).help(help));
    }
    if found.has_errors() {
        return Ok(found);
    }

    let copies = tree.copies(pins)?;
    let is_named = |folder: &str| remotes.iter().any(|remote| remote.folder() == folder);
    // Whoever drops a layer from the policy may delete its copy too.
    let has_copy = |folder: &str| copies.keys().any(|file| path::vendor_folder(file) == Some(folder));
    pins.layers.retain(|pin| is_named(&pin.folder) || has_copy(&pin.folder));

    let (alterations, settled) = pins.compare(&copies, cfg!(unix));
    found.extend(errors(alterations));
    if found.has_errors() {
        return Ok(found);
    }
    *pins = settled;
    found.extend(other_commits_in_bases(project, pins)?);
    for pin in pins.layers.iter().filter(|pin| !is_named(&pin.folder)) {
        let message = format!("the policy no longer extends {pin}, whose copy is still here");
        let help = format!("delete {}, or run `rolecast update`", pin.folder);
        found.push(Diagnostic::warning(Code::UnusedEntry, message).help(help).about([&pin.folder]));
    }
    found.0.extend(hidden_from_git(tree, &policy.layers.name(), &copies)?);
    Ok(found)
}

/// A package that extends the policy of another folder has its own copies of that policy's layers. If only one
/// of the two were updated, each would pass by itself while they run different rules.
fn other_commits_in_bases(project: &Project, pins: &Pins) -> Result<Diagnostics> {
    let mut found = Diagnostics::default();
    let bases: IndexSet<_> = project.policy.layers.origins().filter_map(Origin::file).collect();
    for base in bases {
        let lock_path = path::beside(base, LOCK);
        if lock_path == LOCK || path::is_vendored(base) {
            continue;
        }
        let Some(file) = project.tree.peek(&lock_path)? else { continue };
        let lock = Lock::parse(&Source::decode(&lock_path, file.bytes)?)?;
        if lock.policy.as_deref().unwrap_or(FILE_NAME) != path::file_name(base) {
            continue;
        }
        for own in &pins.layers {
            let is_same_layer = |theirs: &&Pin| {
                let remote = Remote::new(&theirs.url, &Origin::File(base.to_owned()), None);
                theirs.reference == own.reference && remote.is_ok_and(|remote| remote.url() == own.url)
            };
            let theirs: Vec<_> = lock.pins.layers.iter().filter(is_same_layer).collect();
            if !theirs.is_empty() && theirs.iter().all(|pin| pin.commit != own.commit) {
                let message =
                    format!("this policy has another commit of {own} than {base}, which it extends");
                let help = "run `rolecast update` and `rolecast generate` in the folders of both";
                found.push(Diagnostic::error(Code::NotFetched, message).help(help));
            }
        }
    }
    Ok(found)
}

/// Keeps a command that writes from spreading an edit of the copies.
pub fn require_intact(project: &Project) -> Result<()> {
    if project.policy.layers.remotes().is_empty() {
        return Ok(());
    }
    review(project, &mut History::of_lock(&project.tree)?.known.pins)?.stop_on_error()
}

/// Adds what the lock can tell of why a policy does not load.
pub fn add_causes(tree: &Tree, mut problems: Diagnostics) -> Diagnostics {
    let Ok(History { known, .. }) = History::of_lock(tree) else { return problems };
    if known.pins.is_empty() {
        return problems;
    }
    if problems.0.iter().any(|problem| problem.code == Code::NotFetched) {
        let pinned: Vec<_> = known.pins.layers.iter().map(ToString::to_string).collect();
        problems.push(Diagnostic::note(Code::NotFetched, format!("{LOCK} pins {}", pinned.join(" and "))));
    }
    if let Ok(copies) = tree.copies(&known.pins) {
        problems.extend(errors(known.pins.compare(&copies, cfg!(unix)).0));
    }
    problems
}

/// A warning if git would leave some of the copies out of a commit.
pub fn hidden_from_git(tree: &Tree, policy_file: &str, copies: &Copies) -> Result<Option<Diagnostic>> {
    if !system::is_repository(tree.root()) {
        return Ok(None);
    }
    let ignored = tree.ignored(copies.keys().map(String::as_str).chain([policy_file]))?;
    let paths: Vec<_> = ignored.iter().map(|file| file.path.as_str()).collect();
    // Whoever keeps the policy itself out of git does not mean to share its layers either.
    if paths.is_empty() || paths.contains(&policy_file) {
        return Ok(None);
    }
    let message = format!("git ignores {}, so `check` would fail in a clone", text::names(&paths));
    let help = format!("run `git add --force {VENDOR}`");
    Ok(Some(Diagnostic::warning(Code::IgnoredCopy, message).help(help).about(paths)))
}

fn errors(alterations: Alterations) -> Diagnostics {
    let Alterations { edited, added, missing, mixed } = alterations;
    let restore = format!(
        "`rolecast update` fetches it anew; if the last update is committed, `git restore {VENDOR}` will do"
    );
    let kinds = [
        (
            edited,
            "was edited in",
            format!("make the change in the policy, or in the layer's own repository\n{restore}"),
        ),
        (added, "has gained", "move your own files elsewhere".to_owned()),
        (
            missing,
            "has lost",
            format!("{restore}\nin a fresh clone, a .gitignore may have kept it out of the commit"),
        ),
        (
            mixed,
            "mixes two commits in",
            format!("run `rolecast update`, or take one side whole with `git checkout BRANCH -- {VENDOR}`"),
        ),
    ];
    let mut errors = Diagnostics::default();
    for (paths, what, help) in kinds.into_iter().filter(|(paths, ..)| !paths.is_empty()) {
        let message = format!("the copy of a layer from git {what} {}", text::names(&paths));
        errors.push(Diagnostic::error(Code::EditedCopy, message).help(help).about(paths));
    }
    errors
}
