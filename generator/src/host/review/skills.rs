//! Whether a host lists each mirrored skill once, and keeps the user's skills.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::Comparison;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Severity};
use crate::base::text;
use crate::host::place::Target;
use crate::host::view::{Overlay, SKILL_FILE, Skill, State};
use crate::pack::Repeated;
use crate::policy::mirror::{Folder, SKILLS};
use crate::render::output::Output;

impl Comparison<'_> {
    pub(super) fn review_skills(&self, target: &Target<'_>, found: &mut Diagnostics) {
        let Some(mirror) = self.change.policy.mirrors.iter().find(|mirror| mirror.kind == SKILLS) else {
            return;
        };
        let Some(place) = target.skills_place() else { return };
        let wanted = mirror.folders(self.name);

        // Only a skill that is not this very one can get in its way, so the rest need not be read.
        let mut same = HashSet::new();
        let mut variants = HashSet::new();
        for host in self.change.policy.rendered_hosts() {
            let their_place = Target { host, site: Default::default(), ..*target };
            let Some(their_place) = their_place.skills_place() else { continue };
            for (name, folder) in mirror.folders(&host.name) {
                let copy = format!("{their_place}/{name}");
                let is_copied = self.change.desired.contains_key(format!("{copy}/{SKILL_FILE}").as_str());
                let is_same = wanted.get(name).is_some_and(|own| own.path == folder.path);
                let folders = if is_same { &mut same } else { &mut variants };
                folders.insert(self.change.sources.folder().join(&folder.path));
                if is_copied || self.change.lock.records.contains_key(format!("{copy}/{SKILL_FILE}").as_str())
                {
                    folders.insert(target.folder.join(copy));
                }
            }
        }
        let mut files = Overlay::over(self.after);
        for (path, output) in self.change.desired.iter().filter(|_| !variants.is_empty()) {
            let path = target.absolute(path);
            if let Output::File(file) = output
                && path.parent().is_some_and(|folder| variants.contains(folder))
            {
                files.write(&path, String::from_utf8_lossy(&file.bytes).into_owned());
            }
        }
        let view = self.view(&files);
        let others = view.skills(&|folder: &Path| same.contains(folder));
        if others.is_empty() {
            return;
        }

        let mut by_name = HashMap::new();
        for (folder_name, folder) in &wanted {
            if let Some(text) = skill_text(folder) {
                by_name.insert(view.skill_name(folder_name, &text), (*folder_name, text));
            }
        }
        for other in others.iter().filter(|other| !matches!(other.state, State::Dropped { .. })) {
            let Some((folder_name, text)) = by_name.get(&other.name) else { continue };
            let copy = target.folder.join(place).join(folder_name).join(SKILL_FILE);
            let is_copied =
                target.relative(&copy).is_some_and(|path| self.change.desired.contains_key(&path));
            let is_original = other.file.real
                == self
                    .after
                    .real(&self.change.sources.folder().join(&wanted[folder_name].path).join(SKILL_FILE));
            if !is_copied || is_original || other.file.real == self.after.real(&copy) {
                continue;
            }
            let is_variant = other.path.parent().is_some_and(|folder| variants.contains(folder));
            if let Some(diagnostic) = self.describe_rival(other, copy, text, is_variant) {
                found.push(diagnostic.about([&other.name]));
            }
        }
    }

    /// An installation needs its copies, also where a session in the policy's own folder finds the
    /// originals as well.
    pub(super) fn note_originals_in_reach(&self, found: &mut Diagnostics) {
        let Some(mirror) = self.change.policy.mirrors.iter().find(|mirror| mirror.kind == SKILLS) else {
            return;
        };
        if self.spec.skills.repeated != Repeated::Twice {
            return;
        }
        for original in mirror.folders(self.name).values() {
            let path = self.change.sources.folder().join(&original.path);
            let Some(parent) = path.parent() else { continue };
            let is_in_project = self.spec.skills.project.iter().any(|folder| parent.ends_with(folder));
            if is_in_project && !self.view(self.now).skill_folders().iter().any(|folder| folder == parent) {
                let title = &self.spec.title;
                let message = format!(
                    "in the policy's own project, {title} lists each skill in {} twice, and then loads neither",
                    parent.display()
                );
                let help = "keep the originals in a folder that no host reads";
                found.push(Diagnostic::note(Code::SentTwice, message).help(help));
                return;
            }
        }
    }

    /// What comes of another skill with the name of a copy.
    fn describe_rival(
        &self,
        other: &Skill,
        copy: PathBuf,
        text: &str,
        is_variant: bool,
    ) -> Option<Diagnostic> {
        let title = &self.spec.title;
        let name = &other.name;
        let both = format!("{} and {}", self.change.tree.show(&copy), self.change.tree.show(&other.path));
        let help = if is_variant {
            "keep the originals in a folder that no host reads, and give hosts that read each other's folders the same variant"
        } else if other.path.starts_with(self.change.tree.root())
            && !other.path.starts_with(self.change.tree.dir())
        {
            "the repository around this policy has that skill: if it is the same, write `mirrors: { skills: null }` here"
        } else {
            "rename one of the two, or remove the one that is not the mirror's"
        };
        if self.spec.skills.repeated == Repeated::Twice {
            let message =
                format!("{title} would list the skill `{name}` twice and then load neither: {both}");
            return Some(Diagnostic::error(Code::HiddenSkill, message).help(help));
        }
        if text::lf(text) == text::lf(&other.file.text) {
            return None;
        }
        let is_loss = !is_variant && self.change.step_at(&copy).is_some_and(|step| step.before.is_none());
        let severity = if is_loss { Severity::Error } else { Severity::Warning };
        let message = format!("{title} takes only one of two different skills called `{name}`: {both}");
        Some(Diagnostic::new(Code::HiddenSkill, severity, message).help(help))
    }
}

fn skill_text(folder: &Folder) -> Option<String> {
    let file = folder.files.iter().find(|file| file.path == SKILL_FILE)?;
    Some(String::from_utf8_lossy(&file.bytes).into_owned())
}
