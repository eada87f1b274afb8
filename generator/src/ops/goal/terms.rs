//! Reads what `goal start` and `goal set` are given: the facts, the contract and the surface.

use std::path::Path;

use glob::Pattern;

use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::path;
use crate::base::source::Source;
use crate::ops::route;
use crate::policy::{Policy, handoff};
use crate::routing::{Contract, Destination, Facts, Table, Terms};
use crate::system::{is_repository, with_slashes};

/// What the main agent says of a goal.
#[derive(Clone, Copy)]
pub struct Given<'a> {
    /// Each is `FACT=VALUE`, or the name of a fact that is true.
    pub facts: &'a [String],
    /// `-` is standard input.
    pub contract: Option<&'a Path>,
    pub surface: &'a [String],
}

impl Given<'_> {
    /// Lays what is given over a goal's earlier `facts` and `terms`. Returns the facts that have new values.
    /// The contract is checked against the handoff of `policy`, which is asked for only if there is a contract.
    pub fn apply(
        &self,
        (facts, terms): (&Facts, &mut Terms),
        table: &Table,
        cwd: &Path,
        policy: impl FnOnce() -> Option<Policy>,
    ) -> Result<Facts> {
        let mut new_facts = Facts::parse(table, self.facts)?;
        if !self.surface.is_empty() {
            terms.surface = self.surface.iter().map(|glob| surface_glob(glob, cwd)).collect::<Result<_>>()?;
        }
        if let Some(file) = self.contract {
            let text = route::read_handoff(file)?.text.to_string();
            if text.trim().is_empty() {
                return Err(Diagnostic::error(Code::BadValue, "the contract is empty").into());
            }
            terms.contract = Some(Contract { text, flaws: Vec::new() });
            terms
                .ignored
                .extend(dunce::canonicalize(file).ok().map(|path| path.to_string_lossy().into_owned()));
        }

        if let Some(contract) = &mut terms.contract
            && let Some(policy) = policy().filter(|policy| !policy.handoff.is_empty())
        {
            contract.flaws.clear();
            let filled = match handoff::read(
                &Source::decode("the contract", contract.text.clone().into_bytes())?,
                &policy,
            ) {
                Ok(filled) => filled,
                // A contract is prose, and is passed on whatever its form.
                Err(problems) => {
                    contract.flaws.extend(problems.0.into_iter().map(|problem| problem.message));
                    return Ok(new_facts);
                }
            };
            // A new contract gives the facts that it states, unless they are given beside it.
            if self.contract.is_some() {
                let mut stated = Facts::default();
                filled.check(&policy, &mut stated);
                stated.update(new_facts);
                new_facts = stated.known_to(table);
            }
            let mut all_facts = facts.clone();
            all_facts.update(new_facts.clone());
            let work = table.stages.get(table.work_stage()).map(|stage| table.decide(stage, &all_facts));
            let is_handed_over = !matches!(work, Some(Ok(row)) if row.role == Destination::Main);
            for flaw in filled.check(&policy, &mut all_facts) {
                let field = policy.handoff.get(&flaw.field);
                // The guard tells each child the facts and the routes, so a contract need not state them.
                let is_known = field.is_some_and(|field| field.fact.is_some() || field.stage.is_some());
                // Nor does it lack any field while the main agent does the work itself.
                let may_be_absent = is_known || field.is_some() && !is_handed_over;
                if !may_be_absent || filled.fields.contains_key(&flaw.field) {
                    let title = field.map_or(&flaw.field, |field| &field.title);
                    contract.flaws.push(format!("{title}: {}", flaw.problem));
                }
            }
        }
        Ok(new_facts)
    }
}

/// A glob as it is from the root of the repository. One that is typed in a subfolder starts there, unless
/// its first part exists only at the root.
fn surface_glob(glob: &str, cwd: &Path) -> Result<String> {
    if let Err(error) = Pattern::new(glob) {
        return Err(Diagnostic::error(Code::BadValue, format!("`{glob}` is no glob: {}", error.msg)).into());
    }
    let root = cwd.ancestors().find(|folder| is_repository(folder)).unwrap_or(cwd);
    if glob.contains(',') && !cwd.join(glob).exists() && !root.join(glob).exists() {
        let problem = Diagnostic::error(Code::BadValue, format!("`{glob}` looks like several paths"));
        return Err(problem.help("give each its own `--surface`; for a comma in a name, write `?`").into());
    }
    let glob = glob.trim_end_matches('/');
    if let Ok(below) = Path::new(glob).strip_prefix(root) {
        return Ok(with_slashes(below));
    }
    let first = glob.split('/').next().unwrap_or_default();
    let is_from_root = root.join(first).exists() && !cwd.join(first).exists();
    let start =
        if is_from_root { String::new() } else { with_slashes(cwd.strip_prefix(root).unwrap_or(root)) };
    let from_root = path::beside(&if start.is_empty() { start } else { format!("{start}/") }, glob);
    Ok(if from_root.is_empty() || from_root == "." { "**".to_owned() } else { from_root })
}
