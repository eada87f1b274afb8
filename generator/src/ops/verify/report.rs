//! Declared beside observed, as a table and as JSON.

use serde_json::{Map, Value, json};

use super::Outcome;
use super::judge::{Check, Holder, Row, Verdict};
use crate::base::text;
use crate::cli::text::Paint;
use crate::cli::text::table::table;
use crate::host::probe::finding::{Field, Finding};

const NOT_PROVED: &str = "not proved";

impl Holder {
    /// Its word in JSON, which is a contract.
    fn key(self) -> &'static str {
        match self {
            Holder::Host => "host",
            Holder::Guard => "guard",
            Holder::Nobody => "stated",
        }
    }

    fn phrase(self) -> &'static str {
        match self {
            Holder::Host => "held by the host",
            Holder::Guard => "held by the guard",
            Holder::Nobody => "only stated",
        }
    }
}

impl Outcome {
    pub fn is_ok(&self) -> bool {
        self.failure.is_none() && !self.has_errors()
    }

    fn rows(&self) -> &[Row] {
        self.proof.as_ref().map_or(&[], |proof| &proof.rows)
    }

    /// What fails an agent in the user's own sessions, whatever the scratch copy shows.
    fn setup_fault(&self, row: &Row) -> Option<&'static str> {
        let own = self.findings.iter().find(|finding| finding.fails(&row.agent));
        let is_unguarded =
            row.has(Verdict::Held(Holder::Nobody)) && self.findings.iter().any(Finding::idles_guard);
        own.map(|finding| finding.label.unwrap_or("see below"))
            .or(is_unguarded.then_some("guard not running"))
    }

    /// `None` if nothing is wrong with the agent, but a part is not proved.
    fn row_is_ok(&self, row: &Row) -> Option<bool> {
        let fails = row.has(Verdict::Wrong) || self.setup_fault(row).is_some();
        if fails { Some(false) } else { (!row.has(Verdict::NotProved)).then_some(true) }
    }

    pub fn human(&self, paint: Paint) -> String {
        let heading =
            paint.bold(format!("{} {}", self.title, self.version.as_deref().unwrap_or_default()).trim_end());
        let rows: Vec<_> = self.rows().iter().map(|row| self.cells(row, paint)).collect();
        let header = ["agent", "declared", "observed", "text", "access", "delegates", "result"];
        let table =
            if rows.is_empty() { String::new() } else { table(&header, &rows, paint) + &self.rules(paint) };
        format!("{heading}: {}\n{table}", self.verdict(paint))
    }

    fn verdict(&self, paint: Paint) -> String {
        let errors = self.findings.iter().filter(|finding| finding.is_error()).count();
        let count = |verdict| {
            self.rows().iter().flat_map(|row| &row.checks).filter(|check| check.verdict == verdict).count()
        };
        let mut parts = vec![match (&self.failure, errors, &self.proof) {
            (Some(_), ..) => paint.bad(NOT_PROVED),
            (_, 1.., _) => paint.bad(&format!("failed, with {}", text::count(errors, "fault"))),
            (.., None) => "no fault in the setup; the roles are not proved without a run".to_owned(),
            _ => paint.good(&format!(
                "{} verified",
                text::count(
                    self.rows()[1..].iter().filter(|row| self.row_is_ok(row) == Some(true)).count(),
                    "role"
                )
            )),
        }];
        let open = [
            ("value", Verdict::NotProved, NOT_PROVED),
            ("promise", Verdict::Held(Holder::Nobody), "only stated"),
        ];
        for (noun, verdict, state) in open.into_iter().filter(|&(_, verdict, _)| count(verdict) > 0) {
            parts.push(paint.notable(&format!("{} {state}", text::count(count(verdict), noun))));
        }
        parts.join("; ")
    }

    fn cells(&self, row: &Row, paint: Paint) -> Vec<String> {
        let choice: Vec<_> = Field::CHOICE.iter().filter_map(|&field| row.check(field)).collect();
        let open = if row.check(Field::Routing).is_some() { "yours" } else { "inherited" };
        let mut declared: Vec<_> =
            choice.iter().map(|check| check.declared.as_deref().unwrap_or(open)).collect();
        let mut observed: Vec<_> = choice.iter().map(|check| observation(check, paint)).collect();
        declared.dedup();
        observed.dedup();
        let text = row.check(Field::Routing).or(row.check(Field::Instructions));
        let result = match (
            row.check(Field::Start).filter(|start| start.verdict == Verdict::Wrong),
            self.row_is_ok(row),
        ) {
            (Some(start), _) => observation(start, paint),
            (_, Some(true)) => paint.good("ok"),
            (_, Some(false)) => match self.setup_fault(row).filter(|_| !row.has(Verdict::Wrong)) {
                Some(label) => paint.bad(&format!("failed ({label})")),
                None => paint.bad("failed"),
            },
            (_, None) => paint.notable(NOT_PROVED),
        };
        let promise = |field| row.check(field).map(|check| promise(check, paint)).unwrap_or_default();
        let text = text.map(|check| observation(check, paint)).unwrap_or_default();
        vec![
            row.agent.clone(),
            declared.join(" / "),
            observed.join(" / "),
            text,
            promise(Field::Access),
            promise(Field::Delegation),
            result,
        ]
    }

    /// The promises that have no column, each once for every way that it went.
    fn rules(&self, paint: Paint) -> String {
        let line = |check: &Check| {
            let rule = match check.field {
                Field::Outcome => "a role ends with one of its outcomes",
                Field::RoleRequired => "every child has a role",
                Field::Overrides => "a caller cannot override a role",
                _ => return None,
            };
            let state = match check.verdict {
                Verdict::Held(holder) => holder.phrase().to_owned(),
                Verdict::NotProved => paint.notable(NOT_PROVED),
                _ => paint.bad("not held"),
            };
            Some(format!("{rule}: {state}\n"))
        };
        let checks = self.rows().iter().flat_map(|row| &row.checks);
        checks.filter_map(line).collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }

    pub fn json(&self) -> Value {
        let roles: Map<_, _> =
            self.rows().iter().skip(1).map(|row| (row.agent.clone(), self.row_json(row))).collect();
        json!({
            "version": self.version,
            "ok": self.is_ok(),
            "ran": self.proof.is_some(),
            "main": self.rows().first().map(|row| self.row_json(row)),
            "roles": roles,
            "diagnostics": self.diagnostics(),
        })
    }

    fn row_json(&self, row: &Row) -> Value {
        let observed = |field| row.check(field).and_then(|check| check.observed.as_ref());
        let check = |check: &Check| {
            let (verdict, holder) = match check.verdict {
                Verdict::Right => ("ok", None),
                Verdict::Held(holder) => ("ok", Some(holder.key())),
                Verdict::Wrong => ("mismatch", None),
                Verdict::NotProved => (NOT_PROVED, None),
            };
            let cause = check.cause.as_ref();
            let mut value = json!({
                "declared": check.declared,
                "observed": check.observed,
                "verdict": verdict,
                "held_by": holder,
                "cause": cause.map(|cause| &cause.message),
                "fix": cause.map(|cause| &cause.help),
            });
            if let Some(keys) = value.as_object_mut() {
                keys.retain(|key, value| {
                    !value.is_null() || ["declared", "observed"].contains(&key.as_str())
                });
            }
            (check.field.key().to_owned(), value)
        };
        json!({
            "model": observed(Field::Model),
            "effort": observed(Field::Effort),
            "ok": self.row_is_ok(row),
            "tools": row.tools,
            "checks": row.checks.iter().map(check).collect::<Map<_, _>>(),
        })
    }
}

fn observation(check: &Check, paint: Paint) -> String {
    let observed = check.observed.as_deref().unwrap_or("unset");
    match check.verdict {
        Verdict::NotProved => paint.notable(NOT_PROVED),
        Verdict::Wrong => paint.bad(observed),
        _ => observed.to_owned(),
    }
}

fn promise(check: &Check, paint: Paint) -> String {
    let declared = check.declared.as_deref().unwrap_or_default();
    match check.verdict {
        Verdict::Held(Holder::Nobody) => paint.notable(&format!("{declared} (only stated)")),
        Verdict::Held(holder) => format!("{declared} ({})", holder.key()),
        Verdict::Wrong => format!("{}, declared {declared}", observation(check, paint)),
        _ => observation(check, paint),
    }
}
