//! Chooses what takes the place of each retired model, so that tiers which differ stay apart.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};

use super::CatalogueKind;
use crate::host::probe::catalogue::Catalogue;
use crate::pack::HostSpec;

/// One host's models: by its own catalogue as far as that goes, and else by its pack.
pub struct Models<'a> {
    spec: &'a HostSpec,
    listed: Option<Catalogue>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict<'a> {
    /// The successor that the catalogue names.
    Suggested(&'a str),
    /// Another tier has that one, so this is the newest of the old model's family.
    Newest { newest: &'a str, taken: &'a str },
    /// Another tier has that one, and there is no other.
    Taken(&'a str),
}

impl<'a> Models<'a> {
    pub fn new(spec: &'a HostSpec, listed: Option<Catalogue>) -> Models<'a> {
        Models { spec, listed }
    }

    pub fn catalogue_of(&self, id: &str) -> CatalogueKind {
        match &self.listed {
            Some(listed) if listed.models.contains_key(id) => CatalogueKind::Host,
            _ => CatalogueKind::Pack,
        }
    }

    /// `None` if neither says.
    pub fn efforts_of(&self, id: &str) -> Option<&[String]> {
        let listed = self.listed.as_ref().and_then(|listed| listed.models.get(id)?.efforts.as_deref());
        listed.or(self.spec.efforts_of(Some(id)))
    }

    /// The model at the end of a retired one's line of successors.
    pub fn successor(&self, id: &str) -> Option<&str> {
        let mut successor = self.next(id)?;
        let mut seen = HashSet::new();
        while let Some(next) = self.next(successor) {
            if !seen.insert(next) {
                return None;
            }
            successor = next;
        }
        Some(successor)
    }

    fn next(&self, id: &str) -> Option<&str> {
        let of_pack = self.spec.successors.get(id).map(String::as_str);
        let Some(listed) = &self.listed else { return of_pack };
        match listed.models.get(id) {
            Some(model) => model.successor.as_deref(),
            // The host has dropped the model altogether.
            None if of_pack.is_some_and(|successor| listed.models.contains_key(successor)) => of_pack,
            None => None,
        }
    }

    /// A verdict for each retired model among the tiers' `ids`, which start with the weakest.
    pub fn for_tiers<'i>(&self, ids: &[&'i str]) -> IndexMap<&'i str, Verdict<'_>> {
        let mut taken = HashSet::new();
        let mut retired = Vec::new();
        for id in ids.iter().copied().rev().collect::<IndexSet<_>>() {
            match self.successor(id) {
                Some(successor) => retired.push((id, successor)),
                None => {
                    taken.insert(self.spec.sent_model(id));
                }
            }
        }
        // A successor goes first to its own family, then to a model that has no other, then to the stronger tier.
        retired.sort_by_key(|&(id, successor)| {
            (family(id) != family(successor), self.newest_like(id, &HashSet::from([successor])).is_some())
        });

        let mut verdicts = IndexMap::new();
        let mut displaced = Vec::new();
        for (id, successor) in retired {
            if taken.insert(self.spec.sent_model(successor)) {
                verdicts.insert(id, Verdict::Suggested(successor));
            } else {
                displaced.push((id, successor));
            }
        }
        for (id, successor) in displaced {
            let verdict = match self.newest_like(id, &taken) {
                Some(newest) => {
                    taken.insert(self.spec.sent_model(newest));
                    Verdict::Newest { newest, taken: successor }
                }
                None => Verdict::Taken(successor),
            };
            verdicts.insert(id, verdict);
        }
        verdicts
    }

    /// The newest model of a retired one's family that is neither retired nor taken.
    fn newest_like(&self, id: &str, taken: &HashSet<&str>) -> Option<&str> {
        let mut candidates: Vec<&str> = match &self.listed {
            Some(listed) => listed.models.keys().map(String::as_str).collect(),
            None => self.spec.model_ids().map(String::as_str).collect(),
        };
        candidates.retain(|&other| family(other) == family(id) && version(other) > version(id));
        candidates
            .retain(|&other| self.next(other).is_none() && !taken.contains(self.spec.sent_model(other)));
        candidates.into_iter().max_by_key(|&other| version(other))
    }
}

/// The words of an id: `acme` and `large` for `acme-2.1-large`.
fn family(id: &str) -> Vec<&str> {
    id.split('-')
        .map(|part| part.trim_matches(|c: char| c.is_ascii_digit() || c == '.'))
        .filter(|word| !word.is_empty())
        .collect()
}

/// The numbers of an id: 2 and 1 for `acme-2.1-large`.
fn version(id: &str) -> Vec<u64> {
    id.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
}
