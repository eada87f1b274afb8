//! Leaves out the copies of skills whose originals a host finds by itself.

use std::collections::HashSet;

use super::{Placer, Target};
use crate::base::path::folders_of;
use crate::pack::Repeated;
use crate::policy::Policy;
use crate::policy::mirror::SKILLS;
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

        let mut needless = HashSet::new();
        for (name, original) in mirror.folders(&target.host.name) {
            let original = self.sources.folder().join(&original.path);
            let is_searched =
                original.parent().is_some_and(|parent| searched.contains(&self.now.real(parent)));
            // The host may also find the original through a link of the user's.
            let is_linked = || {
                searched.iter().any(|folder| self.now.real(&folder.join(name)) == self.now.real(&original))
            };
            if is_searched || is_linked() {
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
        let places = self.spec().mirrors.get(SKILLS)?;
        if self.in_home { places.user.as_deref() } else { places.path.as_deref() }
    }
}
