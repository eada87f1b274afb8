//! The arguments that `launch` gives a host, made for a scratch copy.

use std::path::Path;

use super::copy;
use super::setup::{self, HostFile, Setup};
use crate::base::diagnostic::Result;
use crate::render::launch::{self, Circumstances, Command, RoleFile};
use crate::system;

/// It is empty for a plain policy. Its files are named by their whole paths in `project_copy`.
pub fn command(setup: &Setup<'_>, project_copy: &Path, session_args: &[String]) -> Result<Command> {
    let subject = setup.subject;
    let (Some(launched), Some(how)) = (subject.launched, &subject.host.spec().launch) else {
        return Ok(Command::default());
    };
    let mut changes = launched.changes.clone();
    changes.roles = changes.roles.iter().filter_map(|role| safe_copy(setup, role)).collect();

    let base = how.folder.as_ref().map_or(project_copy.to_owned(), |name| setup::join(project_copy, name));
    let folder = system::launch::folder_in(&base);
    let circumstances = Circumstances { folder: &folder, args: session_args, trusted: Some(true) };
    let mut command = launch::command(subject.policy, subject.host, how, &changes, circumstances)?;
    let files = command.files.into_iter();
    command.files = files.map(|(name, text)| (folder.join(name).display().to_string(), text)).collect();
    Ok(command)
}

/// A role loses what the copy of its own file does, such as hooks and servers, which a run must not start.
fn safe_copy(setup: &Setup<'_>, role: &RoleFile) -> Option<RoleFile> {
    let on_disk = setup.role_file(&setup.subject.host.team.roles[&role.id])?;
    let file = HostFile {
        name: on_disk.name.clone(),
        path: on_disk.path.clone(),
        shown: on_disk.shown.clone(),
        text: role.text.clone(),
        document: setup::parse(on_disk.format, &role.text),
        ..*on_disk
    };
    Some(RoleFile { text: copy::text_of_copy(setup, &file)?, ..role.clone() })
}
