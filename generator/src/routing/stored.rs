//! A [`Table`] as it is stored for the guard, which has no time to read the policy.
//!
//! Everything is named and nothing is a bit set, so that a tool which rewrites JSON does no harm.

use std::borrow::Cow;

use indexmap::IndexMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use xxhash_rust::xxh3::xxh3_64;

use super::facts::{FLAG_VALUES, MAX_FACTS, MAX_VALUES};
use super::{Case, Destination, Fact, Part, RESERVED, Recovery, Row, Stage, Table, Term};

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct StoredTable<'a> {
    facts: Vec<StoredFact>,
    stages: Vec<StoredStage>,
    success: Cow<'a, [String]>,
    recovery: Vec<StoredRecovery>,
    roles: Cow<'a, IndexMap<String, Part>>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct StoredFact {
    name: String,
    /// It is left out for a fact that is true or false.
    #[serde(skip_serializing_if = "Option::is_none")]
    values: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    default: Option<String>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    ask: String,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct StoredStage {
    name: String,
    rows: Vec<StoredRow>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct StoredRow {
    /// It is left out where it is the role's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    route: Option<String>,
    role: Destination,
    when: Vec<StoredCase>,
    #[serde(skip_serializing_if = "Option::is_none")]
    why: Option<String>,
}

/// Each fact with the values that match.
type StoredCase = IndexMap<String, Vec<String>>;

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct StoredRecovery {
    /// Rows that have the same id count their uses together.
    id: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    from: Option<Vec<Destination>>,
    outcomes: Vec<String>,
    to: Destination,
    #[serde(skip_serializing_if = "Option::is_none")]
    max: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    why: Option<String>,
}

impl Table {
    /// Sixteen hexadecimal digits that stand for all that decides a goal's steps. They are the same on
    /// every machine, and do not change with a `why`, an `ask` or an `alert`.
    pub fn hash(&self) -> &str {
        self.hash.get_or_init(|| {
            let mut stored = StoredTable::of(self);
            stored.remove_prose();
            let json = serde_json::to_vec(&stored).expect("all keys are text");
            format!("{:016x}", xxh3_64(&json))
        })
    }
}

impl Serialize for Table {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        StoredTable::of(self).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Table {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Table, D::Error> {
        let table = StoredTable::deserialize(deserializer)?.into_table();
        table.map_err(|cause| de::Error::custom(format!("the routing is damaged: {cause}")))
    }
}

impl StoredTable<'_> {
    fn of(table: &Table) -> StoredTable<'_> {
        let mut stages = Vec::new();
        for stage in &table.stages {
            let rows = stage.rows.iter().map(|row| StoredRow::of(row, table)).collect();
            stages.push(StoredStage { name: stage.name.clone(), rows });
        }
        StoredTable {
            facts: table.facts.iter().map(StoredFact::of).collect(),
            stages,
            success: Cow::Borrowed(&table.success),
            recovery: table.recovery.iter().map(StoredRecovery::of).collect(),
            roles: Cow::Borrowed(&table.parts),
        }
    }

    fn remove_prose(&mut self) {
        for fact in &mut self.facts {
            fact.ask.clear();
        }
        for row in self.stages.iter_mut().flat_map(|stage| &mut stage.rows) {
            row.why = None;
        }
        for row in &mut self.recovery {
            row.why = None;
        }
    }

    /// Checks all that the rest of the routing takes for granted. An error is the cause.
    fn into_table(self) -> Result<Table, String> {
        let mut table =
            Table { success: self.success.into_owned(), parts: self.roles.into_owned(), ..Table::default() };
        if self.facts.len() > MAX_FACTS {
            return Err(format!("it has more than {MAX_FACTS} facts"));
        }
        for fact in self.facts {
            if table.facts.iter().any(|earlier| earlier.name == fact.name) {
                return Err(format!("it has the fact `{}` twice", fact.name));
            }
            table.facts.push(fact.into_fact()?);
        }
        for StoredStage { name, rows: stored_rows } in self.stages {
            if table.stage_index(&name).is_some() {
                return Err(format!("it has the stage `{name}` twice"));
            }
            let mut rows = Vec::new();
            for (index, row) in stored_rows.into_iter().enumerate() {
                rows.push(row.into_row(index, &table)?);
            }
            table.stages.push(Stage { name, rows });
        }
        for row in self.recovery {
            let row = row.into_recovery(&table)?;
            table.recovery.push(row);
        }
        for (id, part) in &table.parts {
            if RESERVED.contains(&id.as_str()) {
                return Err(format!("`{id}` cannot name a role"));
            }
            if let Some(stage) = &part.judges
                && table.stage_index(stage).is_none()
            {
                return Err(format!("it has no stage `{stage}`"));
            }
        }
        Ok(table)
    }
}

impl StoredFact {
    fn of(fact: &Fact) -> StoredFact {
        StoredFact {
            name: fact.name.clone(),
            values: if fact.is_flag() { None } else { Some(fact.values.clone()) },
            default: fact.default.map(|value| fact.values[value].clone()),
            ask: fact.ask.clone(),
        }
    }

    fn into_fact(self) -> Result<Fact, String> {
        let values = self.values.unwrap_or_else(|| FLAG_VALUES.map(str::to_owned).to_vec());
        if !(1..=MAX_VALUES).contains(&values.len()) {
            return Err(format!("`{}` does not have 1 to {MAX_VALUES} values", self.name));
        }
        let mut fact = Fact { name: self.name, values, ask: self.ask, default: None };
        if let Some(default) = &self.default {
            fact.default = Some(value_index(&fact, default)?);
        }
        Ok(fact)
    }
}

impl StoredRow {
    fn of(row: &Row, table: &Table) -> StoredRow {
        let mut when = Vec::new();
        for case in &row.when {
            let mut stored = StoredCase::new();
            for term in case {
                let fact = &table.facts[term.fact];
                let values = fact.value_names(term.values).into_iter().map(str::to_owned).collect();
                stored.insert(fact.name.clone(), values);
            }
            when.push(stored);
        }
        let route = if row.route == row.role.as_str() { None } else { Some(row.route.clone()) };
        StoredRow { route, role: row.role.clone(), when, why: row.why.clone() }
    }

    fn into_row(self, index: usize, table: &Table) -> Result<Row, String> {
        require_known(&self.role, table, &[Destination::Main, Destination::Skip, Destination::Human])?;
        let mut when = Vec::new();
        for stored in &self.when {
            let mut case = Case::new();
            for (name, value_names) in stored {
                let Some(fact) = table.facts.iter().position(|fact| fact.name == *name) else {
                    return Err(format!("it has no fact `{name}`"));
                };
                let mut values = 0;
                for value in value_names {
                    values |= 1 << value_index(&table.facts[fact], value)?;
                }
                case.push(Term { fact, values });
            }
            when.push(case);
        }
        let route = self.route.unwrap_or_else(|| self.role.to_string());
        Ok(Row { index, route, role: self.role, when, why: self.why })
    }
}

impl StoredRecovery {
    fn of(row: &Recovery) -> StoredRecovery {
        let Recovery { index, from, outcomes, to, max, why, alert: _ } = row.clone();
        StoredRecovery { id: index, from, outcomes, to, max, why }
    }

    fn into_recovery(self, table: &Table) -> Result<Recovery, String> {
        let StoredRecovery { id, from, outcomes, to, max, why } = self;
        require_known(&to, table, &[Destination::Main, Destination::Human])?;
        for worker in from.iter().flatten() {
            require_known(worker, table, &[Destination::Main])?;
        }
        Ok(Recovery { index: id, from, outcomes, to, max, why, alert: None })
    }
}

fn value_index(fact: &Fact, value: &str) -> Result<usize, String> {
    match fact.values.iter().position(|known| known == value) {
        Some(index) => Ok(index),
        None => Err(format!("`{value}` is not a value of `{}`", fact.name)),
    }
}

fn require_known(
    destination: &Destination,
    table: &Table,
    also_allowed: &[Destination],
) -> Result<(), String> {
    if table.part(destination).is_none() && !also_allowed.contains(destination) {
        return Err(format!("it has no role `{destination}`"));
    }
    Ok(())
}
