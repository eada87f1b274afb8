//! Leaves out the copies of skills whose originals a host finds by itself.

use std::collections::HashSet;

use super::{Placer, Target};
use crate::base::path::folders_of;
use crate::host::view::SKILL_FILE;
use crate::pack::Repeated;
use crate::policy::mirror::SKILLS;
use crate::policy::{Host, Policy};
use crate::render::output::Desired;

impl Placer<'_> {
    pub(super) fn drop_needless_skills(&self, policy: &Policy, target: &Target<'_>, desired: &mut Desired) {
        // On other hosts a copy beside its original does no harm.
        if !matches!(target.spec().skills.repeated, Repeated::Twice | Repeated::Warns) {
            return;
        }
        let Some(mirror) = policy.mirrors.iter().find(|mirror| mirror.kind == SKILLS) else { return };
        let Some(place) = target.skills_place() else { return };
        let mut searched = HashSet::new();
        for folder in target.view(self.now).skill_folders() {
            searched.insert(self.now.real(&folder));
        }
        searched.remove(&self.now.real(&target.folder.join(place)));

        // A link of the user's may also lead the host to another host's copies.
        let mut other_places = Vec::new();
        for host in policy.rendered_hosts() {
            if let Some(other) = Target::place_of_skills(host, target.in_home)
                && !target.in_home
                && searched.contains(&self.now.real(&target.folder.join(other)))
            {
                other_places.push((other, mirror.folders(&host.name)));
            }
        }

        let mut needless = HashSet::new();
        for (name, original) in mirror.folders(&target.host.name) {
            let has_other_copy = other_places.iter().any(|(other, folders)| {
                folders.get(name).is_some_and(|folder| folder.path == original.path)
                    && desired.contains_key(format!("{other}/{name}/{SKILL_FILE}").as_str())
            });
            let original = self.sources.folder().join(&original.path);
            let is_searched =
                original.parent().is_some_and(|parent| searched.contains(&self.now.real(parent)));
            // The host may also find the original through a link of the user's.
            let is_linked = || {
                searched.iter().any(|folder| self.now.real(&folder.join(name)) == self.now.real(&original))
            };
            if is_searched || has_other_copy || is_linked() {
                needless.insert(format!("{place}/{name}"));
            }
        }
        if !needless.is_empty() {
            desired.retain(|path, _| !folders_of(path.as_str()).any(|folder| needless.contains(folder)));
        }
    }
}

impl Target<'_> {
    /// The folder that gets the host's copies of skills.
    pub fn skills_place(&self) -> Option<&str> {
        Target::place_of_skills(self.host, self.in_home)
    }

    pub(super) fn place_of_skills(host: &Host, in_home: bool) -> Option<&str> {
        let places = host.spec().mirrors.get(SKILLS)?;
        if in_home { places.user.as_deref() } else { places.path.as_deref() }
    }
}
