//! The skills that a host lists.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;

use super::{HostView, Level, SeenFile, State};
use crate::format::{Format, document};
use crate::pack::{Repeated, SkillFrontmatter};
pub use crate::policy::mirror::SKILL_FILE;

/// No host is known to look deeper, and a link back up would never end.
const MAX_DEPTH: usize = 6;

pub struct Skill {
    /// The path of its `SKILL.md`.
    pub path: PathBuf,
    pub name: String,
    pub file: Arc<SeenFile>,
    pub state: State,
    /// The model is told of it, if the host takes it.
    pub is_for_model: bool,
    /// The folder of skills that it is in, as an index in [`HostView::skill_folders`].
    folder: usize,
}

impl Skill {
    /// The value of a key in its frontmatter, less a comment.
    pub fn field(&self, key: &str) -> Option<&str> {
        let value = field(&self.file.text, key)?;
        Some(value.split(" #").next().unwrap_or(value).trim().trim_matches(['"', '\'']))
    }
}

impl HostView<'_> {
    /// The weakest is first. A skill's folder for which `pass_over` is true is not looked into.
    pub fn skills(&self, pass_over: &dyn Fn(&Path) -> bool) -> Vec<Skill> {
        let mut skills = Vec::new();
        for (index, folder) in self.skill_folders().iter().enumerate() {
            let first = skills.len();
            self.add_skills_in(folder, 1, pass_over, &mut skills);
            for skill in &mut skills[first..] {
                skill.folder = index;
            }
        }
        let mut skills = with_each_file_once(skills);

        let mut by_name: IndexMap<String, Vec<usize>> = IndexMap::new();
        for (index, skill) in skills.iter().enumerate().filter(|(_, skill)| skill.state == State::Loaded) {
            by_name.entry(skill.name.clone()).or_default().push(index);
        }
        for rivals in by_name.values().filter(|rivals| rivals.len() > 1) {
            self.settle(rivals, &mut skills);
        }
        skills
    }

    /// The folders that hold a folder for each skill, weakest first.
    pub fn skill_folders(&self) -> Vec<PathBuf> {
        let facts = &self.spec.skills;
        let is_on = |name: &&String| {
            !facts
                .off_by
                .iter()
                .any(|(variable, names)| names.contains(name) && self.site.is_switched_on(variable))
        };
        let mut in_homes = Vec::new();
        for layer in self.site.layers.iter().filter(|layer| layer.is_home()) {
            in_homes.extend(
                facts.user.iter().filter(is_on).filter_map(|name| self.site.resolve(&layer.folder, name)),
            );
        }
        let mut in_project = Vec::new();
        for name in facts.project.iter().filter(is_on) {
            for layer in &self.site.layers {
                if layer.level == Level::Start || layer.level == Level::Above && !facts.only_at_start {
                    in_project.push(layer.folder.join(name));
                }
            }
        }
        if facts.user_wins { [in_project, in_homes].concat() } else { [in_homes, in_project].concat() }
    }

    fn add_skills_in(
        &self,
        folder: &Path,
        depth: usize,
        pass_over: &dyn Fn(&Path) -> bool,
        skills: &mut Vec<Skill>,
    ) {
        for name in self.reader.folders(folder) {
            let folder = folder.join(&name);
            if pass_over(&folder) || name.starts_with('.') && !self.spec.skills.by_folder {
                continue;
            }
            let path = folder.join(SKILL_FILE);
            if let Some(file) = self.reader.read(&path) {
                let state = self.skill_state(&file);
                let is_for_model = self.is_for_model(&file.text);
                skills.push(Skill {
                    path,
                    name: self.skill_name(&name, &file.text),
                    file,
                    state,
                    is_for_model,
                    folder: 0,
                });
            }
            if self.spec.skills.nested && depth < MAX_DEPTH {
                self.add_skills_in(&folder, depth + 1, pass_over, skills);
            }
        }
    }

    /// The name by which the host knows a skill with this folder and this `SKILL.md`.
    pub fn skill_name(&self, folder: &str, text: &str) -> String {
        match field(text, "name") {
            Some(name) if !self.spec.skills.by_folder && !name.is_empty() => name.to_owned(),
            _ => folder.to_owned(),
        }
    }

    fn skill_state(&self, file: &SeenFile) -> State {
        let facts = &self.spec.skills;
        let reason = if facts.no_links && file.is_link {
            "it is a symbolic link".to_owned()
        } else if facts.frontmatter == SkillFrontmatter::FirstByte && file.text.starts_with('\u{feff}') {
            "it starts with a byte order mark".to_owned()
        } else if facts.frontmatter == SkillFrontmatter::Yaml && file.document(Format::Frontmatter).is_err() {
            "it has no frontmatter that is valid YAML".to_owned()
        } else if let Some(key) = facts.needs.iter().find(|key| field(&file.text, key).is_none()) {
            format!("it has no `{key}`")
        } else {
            return State::Loaded;
        };
        State::Dropped { reason }
    }

    fn is_for_model(&self, text: &str) -> bool {
        let facts = &self.spec.skills;
        let is_user_only = facts.user_only.as_ref().is_some_and(|key| field(text, key) == Some("true"));
        !is_user_only && facts.listed_with.as_ref().is_none_or(|key| field(text, key).is_some())
    }

    /// Decides among the skills of one name. `rivals` are their indexes, the strongest last.
    fn settle(&self, rivals: &[usize], skills: &mut [Skill]) {
        let strongest = rivals[rivals.len() - 1];
        let winner = skills[strongest].path.clone();
        // Within one folder, the order is that of the file system.
        let mut equals = rivals.to_vec();
        equals.retain(|&index| skills[index].folder == skills[strongest].folder);
        for &index in rivals {
            match self.spec.skills.repeated {
                Repeated::Contested => skills[index].state = State::Contested,
                Repeated::Strongest | Repeated::Warns if equals.len() > 1 && equals.contains(&index) => {
                    skills[index].state = State::Contested;
                }
                Repeated::Strongest | Repeated::Warns if index != strongest => {
                    skills[index].state = State::Hidden { by: winner.clone() };
                }
                Repeated::Strongest | Repeated::Warns | Repeated::Twice => {}
            }
        }
    }
}

/// Two names of one file are one skill. It has its first name in the strongest folder.
fn with_each_file_once(skills: Vec<Skill>) -> Vec<Skill> {
    let mut kept: HashMap<PathBuf, usize> = HashMap::new();
    for (index, skill) in skills.iter().enumerate().filter(|(_, skill)| skill.state == State::Loaded) {
        let other = kept.entry(skill.file.real.clone()).or_insert(index);
        if skills[*other].folder != skill.folder {
            *other = index;
        }
    }
    let mut once = Vec::new();
    for (index, skill) in skills.into_iter().enumerate() {
        if skill.state != State::Loaded || kept[&skill.file.real] == index {
            once.push(skill);
        }
    }
    once
}

fn frontmatter(text: &str) -> Option<&str> {
    let (frontmatter, _) = document::split_frontmatter(text.trim_start_matches('\u{feff}'))?;
    Some(frontmatter)
}

/// Hosts load frontmatter that is not valid YAML, so the key's one line is read by itself.
pub(super) fn field<'t>(text: &'t str, key: &str) -> Option<&'t str> {
    let value = frontmatter(text)?.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(':'))?;
    Some(value.trim().trim_matches(['"', '\'']))
}
