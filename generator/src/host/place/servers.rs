//! Puts MCP servers into the file in which the user keeps theirs, where a new one would hide that.

use super::{Placer, Target};
use crate::base::path::RelPath;
use crate::render::output::Desired;

impl Placer<'_> {
    pub(super) fn place_servers(&self, target: &Target<'_>, desired: &mut Desired) {
        let Some(usual) = target.servers_file() else { return };
        let Some(facts) = target.spec().servers.as_ref().filter(|facts| facts.project.len() > 1) else {
            return;
        };
        let is_shared = self.rendered.iter().any(|other| {
            other.host.name != target.host.name
                && !other.host.servers.entries.is_empty()
                && other.servers_file().as_ref() == Some(&usual)
        });
        if is_shared || target.in_home {
            return;
        }
        // A file that has nothing of the user's left still keeps its place.
        let mut names = facts.project.iter();
        if let Some(in_use) = names.find(|name| self.now.read(&target.folder.join(name)).is_some())
            && let Some(in_use) = target.relative(&target.folder.join(in_use))
            && let Some(output) = desired.remove(&usual)
        {
            desired.insert(in_use, output);
        }
    }
}

impl Target<'_> {
    fn servers_file(&self) -> Option<RelPath> {
        self.path_of(self.host.pack.manifest.outputs.iter().find(|output| output.servers)?)
    }
}
