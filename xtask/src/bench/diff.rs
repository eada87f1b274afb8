//! `rolecast diff`: after everyday edits, and between two large routing tables.

use std::path::{Path, PathBuf};
use std::{fs, io};

use fastrand::Rng;

use super::inputs::{self, Role};
use super::measure::{Bench, Case};
use super::table::Table;

const FACTS: usize = 40;
const ROWS: usize = 200;
const ROLES: usize = 6;

/// Adds its rows to the column of a number of roles.
pub fn lived_in(bench: &Bench, roles: &[Role], table: &mut Table) -> io::Result<()> {
    let project = bench.after(&bench.project("diff", &inputs::lived_in(roles))?, "rolecast generate")?;
    commit(bench, &project)?;
    table.add("diff, lived-in", bench.time(Case::again(&project, "rolecast diff"))?);
    let policy = project.join("rolecast.yaml");
    fs::write(&policy, fs::read_to_string(&policy)?.replacen("gpt-5.6-terra", "gpt-6-sol", 1))?;
    table.add("diff, one tier changed", bench.time(Case::again(&project, "rolecast diff").exits(1))?);
    Ok(())
}

pub fn tables(bench: &Bench, seed: u64) -> io::Result<Table> {
    let mut rng = Rng::with_seed(seed);
    let rows = random_rows(&mut rng);
    let project = committed_table(bench, &rows)?;

    let mut edited = rows.clone();
    edited[ROWS / 2] = random_row(&mut rng);
    let mut shuffled = rows.clone();
    rng.shuffle(&mut shuffled);

    let mut table = Table::default();
    table.start_column(format!("{FACTS} facts, {ROWS} rows"));
    for (title, rows, exit) in [
        ("diff, the same table", rows, 0),
        ("diff, one row replaced", edited, 1),
        ("diff, the rows shuffled", shuffled, 1),
        ("diff, an unrelated table", random_rows(&mut rng), 1),
    ] {
        fs::write(project.join("rolecast.yaml"), policy(&rows))?;
        table.add(title, bench.time(Case::again(&project, "rolecast diff").exits(exit))?);
    }
    Ok(table)
}

fn committed_table(bench: &Bench, rows: &[String]) -> io::Result<PathBuf> {
    let project = bench.project("diff-tables", &[("rolecast.yaml".to_owned(), policy(rows))])?;
    commit(bench, &project)?;
    Ok(project)
}

fn commit(bench: &Bench, project: &Path) -> io::Result<()> {
    bench.run(project, "git add --all")?;
    bench.run(project, "git -c user.name=bench -c user.email=bench@example.com commit --quiet -m first")
}

/// All rows but the last, which takes what is left.
fn random_rows(rng: &mut Rng) -> Vec<String> {
    (1..ROWS).map(|_| random_row(rng)).collect()
}

/// With fewer terms, the first rows would leave nothing for the later ones.
fn random_row(rng: &mut Rng) -> String {
    let mut facts: Vec<_> = (0..FACTS).collect();
    rng.shuffle(&mut facts);
    let terms: Vec<_> = facts[..6].iter().map(|fact| format!("f{fact}: {}", rng.bool())).collect();
    format!("{{ role: r{}, when: {{ {} }} }}", rng.usize(..ROLES), terms.join(", "))
}

fn policy(rows: &[String]) -> String {
    let mut text = "version: 1\ntargets: [codex, claude]\nroles:\n".to_owned();
    text.extend(
        (0..ROLES).map(|role| format!("  r{role}: {{ description: Works., instructions: Work. }}\n")),
    );
    text += "routing:\n  facts:\n";
    text.extend((0..FACTS).map(|fact| format!("    f{fact}: {{ ask: Is it so? }}\n")));
    text += "  stages:\n    work:\n";
    text.extend(rows.iter().map(|row| format!("      - {row}\n")));
    text + "      - { role: main }\n"
}
