//! Leaves out a command that yields, where the user has one of its name.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::{Placer, Target};
use crate::host::view::{SeenFile, State};
use crate::pack::Each;
use crate::plan::recognise;
use crate::policy::Policy;
use crate::policy::mirror::SKILLS;
use crate::render::output::{self, Desired};
use crate::system::Sources;

impl Placer<'_> {
    /// Hosts read each other's folders, so a command that yields on one is left out on all.
    pub(super) fn drop_yielding_commands(&self, policy: &Policy, desired: &mut Desired) {
        let mut taken = HashSet::new();
        for target in self.rendered {
            let commands = &target.host.team.commands;
            let yields = |id: &str| commands.get(id).is_some_and(|command| command.yields);
            if !commands.keys().any(|id| yields(id)) {
                continue;
            }
            // Asking whether every checkout has a file is slow, so that is asked last.
            let is_users = |path: &Path, file: &SeenFile| {
                !is_rendered(file)
                    && !self.was_detached(policy, target, path)
                    && self.now.read(path).is_some()
            };
            let mirrored = target.mirrored_skills(policy, self.sources);
            for found in target.view(self.disk).commands(&|folder| mirrored.contains(folder)) {
                let is_dropped = matches!(found.state, State::Dropped { .. });
                if yields(&found.name) && !is_dropped && is_users(&found.path, &found.file) {
                    taken.insert(found.name);
                }
            }
            for (path, item) in output::items(desired) {
                let path = target.absolute(path);
                if item.is_of(Each::Command, target.host)
                    && yields(&item.id)
                    && self.disk.read(&path).is_some_and(|file| is_users(&path, &file))
                {
                    taken.insert(item.id.clone());
                }
            }
        }
        if !taken.is_empty() {
            desired.retain(|_, output| {
                !output.item().is_some_and(|item| item.kind == Each::Command && taken.contains(&item.id))
            });
        }
    }

    /// A `detach` that was cut short has left some of Rolecast's files without their mark.
    fn was_detached(&self, policy: &Policy, target: &Target<'_>, path: &Path) -> bool {
        policy.detached && target.relative(path).is_some_and(|path| self.lock.records.contains_key(&path))
    }
}

impl Target<'_> {
    /// The folders of the mirrored skills and of their copies. The policy has seen to their names.
    pub fn mirrored_skills(&self, policy: &Policy, sources: &Sources) -> HashSet<PathBuf> {
        let mut folders = HashSet::new();
        let Some(mirror) = policy.mirrors.iter().find(|mirror| mirror.kind == SKILLS) else { return folders };
        for host in policy.rendered_hosts() {
            let place = Target::place_of_skills(host, self.in_home);
            for (name, original) in mirror.folders(&host.name) {
                folders.insert(sources.folder().join(&original.path));
                folders.extend(place.map(|place| self.folder.join(place).join(name)));
            }
        }
        folders
    }
}

pub fn is_rendered(file: &SeenFile) -> bool {
    recognise::starts_with_mark(file.text.as_bytes())
}
