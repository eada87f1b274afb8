//! Leaves out the files of a command that would be in the way of the user's, or of each other.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::{Placer, Target};
use crate::base::path::{RelPath, folders_of};
use crate::host::view::{SeenFile, State};
use crate::pack::{Each, Repeated};
use crate::plan::recognise;
use crate::policy::Policy;
use crate::policy::mirror::SKILLS;
use crate::render::output::{self, Desired, Output};
use crate::system::Sources;

impl Placer<'_> {
    pub(super) fn place_commands(&self, policy: &Policy, desired: &mut Desired) {
        if policy.hosts.values().all(|host| host.team.commands.is_empty()) {
            return;
        }
        self.yield_to_namesakes(policy, desired);
        self.yield_to_layout(desired);
        for target in self.rendered {
            self.share_linked_skills(target, desired);
        }
    }

    /// Hosts read each other's folders, so a command that yields on one is left out on all.
    fn yield_to_namesakes(&self, policy: &Policy, desired: &mut Desired) {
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
                    && self.users.read(path).is_some()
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

    /// A command that yields never stops a run, so a host does without it where its file cannot be
    /// written: in a folder that a mirror copies, outside the repository, or over another host's.
    fn yield_to_layout(&self, desired: &mut Desired) {
        let mut claimed: HashMap<PathBuf, &Output> = HashMap::new();
        let mut blocked = Vec::new();
        let items = output::items(desired);
        for target in self.rendered {
            for (name, item) in items.iter().filter(|(_, item)| item.is_of(Each::Command, target.host)) {
                let path = target.absolute(name);
                let real = self.disk.real(&path);
                let is_unwritable = self.sources.contains(&real)
                    || path.parent().is_some_and(|folder| self.disk.list(folder).is_err());
                let first = claimed.entry(real).or_insert(&desired[*name]);
                if target.host.team.commands[&item.id].yields
                    && (is_unwritable || !first.agrees_with(&desired[*name]))
                {
                    blocked.push((target.host, item.id.clone()));
                }
            }
        }
        for (host, id) in blocked {
            desired.retain(|_, output| {
                !output.item().is_some_and(|item| item.is_of(Each::Command, host) && item.id == id)
            });
        }
    }

    /// A link can lead a host to another host's skill for the same command. One that takes neither
    /// of two does with that one, and its further files go there.
    fn share_linked_skills(&self, target: &Target<'_>, desired: &mut Desired) {
        if target.spec().skills.repeated != Repeated::Twice || self.rendered.len() == 1 {
            return;
        }
        let searched: HashSet<_> =
            target.view(self.now).skill_folders().iter().map(|folder| self.disk.real(folder)).collect();
        let real_folder = |path: &RelPath| self.disk.real(&target.folder.join(folder_of(path)));
        let items = output::items(desired);
        let mut moves = Vec::new();
        for (id, own) in output::files_of(desired, Each::Command, target.host) {
            let is_found_too = |other: &RelPath| {
                desired[other].agrees_with(&desired[own])
                    && real_folder(other) != real_folder(own)
                    && real_folder(other).parent().is_some_and(|folder| searched.contains(folder))
            };
            let Some((other, _)) = items.iter().find(|(other, _)| is_found_too(other)) else { continue };
            for (path, item) in &items {
                if item.is_of(Each::Command, target.host)
                    && item.id == id
                    && let Some(below) = path.as_str().strip_prefix(folder_of(own))
                    && let Ok(new_path) = RelPath::new(&format!("{}{below}", folder_of(other)))
                {
                    moves.push(((*path).clone(), new_path));
                }
            }
        }
        for (path, new_path) in moves {
            if let Some(output) = desired.remove(&path) {
                desired.entry(new_path).or_insert(output);
            }
        }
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

fn folder_of(path: &RelPath) -> &str {
    folders_of(path.as_str()).next_back().unwrap_or_default()
}

pub fn is_rendered(file: &SeenFile) -> bool {
    recognise::starts_with_mark(file.text.as_bytes())
}
