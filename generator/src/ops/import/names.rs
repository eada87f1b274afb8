//! Hands out names for roles and tiers. Each is fit for a key and for a file, and no host would
//! take two of them for the same.

use std::collections::{HashMap, HashSet};

use crate::base::path::RelPath;
use crate::base::text;

/// This is below the limit on a role's name, to leave room for a number.
const MAX_NAME_BYTES: usize = 100;

pub struct FreeNames {
    /// The folded form of each name that is reserved or has been handed out.
    taken: HashSet<String>,
    /// The last number that was put after each name, so that many of one name take linear time.
    last_numbers: HashMap<String, usize>,
}

impl FreeNames {
    pub fn without(reserved: &[&str]) -> FreeNames {
        let taken = reserved.iter().map(|name| text::fold(name)).collect();
        FreeNames { taken, last_numbers: HashMap::new() }
    }

    /// The first of `wishes` that is free, or else the first with a number after it. A wish that
    /// no name can be made from, such as an empty one, is passed over.
    pub fn claim(&mut self, wishes: &[&str]) -> String {
        let names: Vec<String> = wishes.iter().filter_map(|wish| slug(wish)).collect();
        for name in &names {
            if self.taken.insert(text::fold(name)) {
                return name.clone();
            }
        }

        let base = names.first().map_or("unnamed", String::as_str);
        let number = self.last_numbers.entry(base.to_owned()).or_insert(1);
        loop {
            *number += 1;
            let name = format!("{base}-{number}");
            if self.taken.insert(text::fold(&name)) {
                return name;
            }
        }
    }
}

/// The words of a text joined by `-`. `None` if that cannot name a file on every system.
fn slug(text: &str) -> Option<String> {
    let words: Vec<&str> = text.split(is_separator).filter(|word| !word.is_empty()).collect();
    let joined = words.join("-");
    let shortened = &joined[..joined.floor_char_boundary(MAX_NAME_BYTES)];
    let slug = shortened.trim_matches(|c: char| !c.is_alphanumeric());
    if RelPath::new(slug).is_ok() { Some(slug.to_owned()) } else { None }
}

fn is_separator(c: char) -> bool {
    !c.is_alphanumeric() && !matches!(c, '_' | '-' | '.')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_claim_gets_a_name_of_its_own() {
        let long = "é".repeat(80);
        let claims: [(&[&str], &str); 10] = [
            (&["Code Reviewer"], "Code-Reviewer"),
            (&["code_reviewer", "team/reviewer"], "team-reviewer"),
            (&["code_reviewer"], "code_reviewer-2"),
            (&["code_reviewer"], "code_reviewer-3"),
            (&["Main"], "Main-2"),
            (&["", "gpt-5.6"], "gpt-5.6"),
            (&["con", "_draft."], "draft"),
            (&["🙂"], "unnamed-2"),
            (&["日本語"], "日本語"),
            (&[&long], &long[..MAX_NAME_BYTES]),
        ];
        let mut names = FreeNames::without(&["main"]);
        for (wishes, expected) in claims {
            assert_eq!(names.claim(wishes), expected, "{wishes:?}");
        }
    }
}
