//! Raises a host's limit on instructions, where Rolecast's block would push out the user's text.

use std::collections::HashMap;

use super::settings::keys_in;
use super::{Placer, Target};
use crate::base::key_path::KeyPath;
use crate::host::view::{Reader, Search, State};
use crate::render::output::{Desired, Key, Output, Want};

/// A limit is raised by whole steps, so that it stays as it is through most edits.
const STEP: usize = 16 * 1024;

/// Room for the markers around a block, and the blank line before it.
const MARKER_BYTES: usize = 64;

/// Files up to this many times the limit are let through whole. Of longer ones, the host goes on reading
/// just what it did.
const WHOLE_UP_TO: usize = 4;

impl Placer<'_> {
    pub(super) fn make_room(&self, desired: &mut Desired) {
        for target in self.rendered {
            let Some(limit) = &target.spec().instructions.limit else { continue };
            let path = KeyPath::dotted(&limit.setting);
            // A limit that the user or the policy has chosen stays.
            let is_users = self.users_settings(target).iter().any(|(_, file)| file.get(&path).is_some());
            let Some(file) = self.settings_file(target) else { continue };
            let is_policys =
                desired.get(&file).is_some_and(|output| output.keys().iter().any(|key| key.path == path));
            if !is_users
                && !is_policys
                && let Some(bytes) = self.needed_limit(target, desired)
            {
                keys_in(desired, &file, false).push(Key { path, want: Want::Value(bytes.into()) });
            }
        }
    }

    /// `None` if the limit in force will do.
    fn needed_limit(&self, target: &Target<'_>, desired: &Desired) -> Option<usize> {
        let mut files = self.with_wanted_settings(desired);
        let mut block_sizes = HashMap::new();
        for (path, output) in desired {
            let Output::Block(block) = output else { continue };
            let path = target.absolute(path);
            block_sizes.insert(files.real(&path), size(&block.text) + MARKER_BYTES);
            if files.read(&path).is_none() {
                files.write(&path, String::new());
            }
        }

        let view = target.view(&files);
        let mut ours = 0;
        let mut total = 0;
        for instruction in view.instructions_without_limit(Search::Among(&[])) {
            if instruction.state == State::Loaded {
                let block = block_sizes.get(&instruction.file.real).copied().unwrap_or_default();
                ours += block;
                total += block + size(&instruction.file.text);
            }
        }
        let limit = view.instruction_limit()?;
        if total <= limit || total == ours {
            return None;
        }
        // The files of folders further down share the limit, and keep the room that they had.
        let needed = if total <= WHOLE_UP_TO * limit { total.max(limit + ours) } else { limit + ours };
        Some(needed.next_multiple_of(STEP))
    }
}

/// The size of a text with CRLF line endings, so that every checkout comes to the same limit.
fn size(text: &str) -> usize {
    text.lines().map(|line| line.len() + "\r\n".len()).sum()
}
