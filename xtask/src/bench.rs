//! `cargo xtask bench`: whole-process timings of Rolecast, the competing tools and the floor, in
//! one run. It prints the tables of `docs/performance.md`.

mod inputs;
mod logs;
mod measure;
mod peers;

use std::fs;
use std::path::{Path, PathBuf};

use rolecast::internals::{Code, Diagnostic, Result, Terminal};

use self::measure::{Bench, Case, Timing};
use self::peers::Tool;
use crate::{program, root, succeed};

#[derive(clap::Args)]
pub struct Args {
    /// Numbers of roles
    #[arg(long, value_delimiter = ',', default_values_t = [9, 100, 1000, 10000])]
    roles: Vec<usize>,
    /// Megabytes of logs for `audit`, for each host; 0 leaves it out
    #[arg(long, default_value_t = 1000)]
    logs: usize,
    /// Leave out the competing tools, which take most of the time
    #[arg(long)]
    no_peers: bool,
    /// Seeds the inputs
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

/// Past this, one run of a competing tool takes minutes.
const MOST_ROLES_FOR_PEERS: usize = 1000;

pub fn run(args: &Args, terminal: &Terminal) -> Result<()> {
    succeed(program("cargo")?.args(["build", "--release", "--locked", "--package", "rolecast"]))?;
    let mut folders = vec![root().join("target/release")];
    if !args.no_peers {
        folders.extend(peers::install(&root().join("target/peers"))?);
    }
    measure_all(args, folders, terminal)
        .map_err(|error| Diagnostic::error(Code::Io, format!("the benchmark failed: {error}")).into())
}

fn measure_all(args: &Args, folders: Vec<PathBuf>, terminal: &Terminal) -> std::io::Result<()> {
    let scratch = tempfile::tempdir()?;
    let bench = Bench::new(scratch.path(), folders)?;
    let (mut against, mut own) = (Table::default(), Table::default());
    for &count in &args.roles {
        terminal.status(&format!("{count} roles\n"));
        let roles = inputs::roles(count, args.seed);
        let column = format!("{count} roles");
        let peers = Tool::PEERS.iter().filter(|_| !args.no_peers && count <= MOST_ROLES_FOR_PEERS);
        for tool in std::iter::once(&Tool::ROLECAST).chain(peers) {
            let fresh = bench.project(tool.name, &(tool.inputs)(&roles))?;
            let mut time = |job: &str, case| {
                bench.time(case).map(|timing| against.set(&format!("{job}: {}", tool.name), &column, timing))
            };
            time("generate from nothing", Case::anew(&fresh, tool.generate))?;
            let done = bench.after(&fresh, tool.generate)?;
            time("generate, nothing to do", Case::again(&done, tool.generate))?;
            tool.check.map(|check| time("check", Case::again(&done, check))).transpose()?;
        }
        let fresh = bench.project("floor", &(Tool::ROLECAST.inputs)(&roles))?;
        let done = bench.after(&fresh, Tool::ROLECAST.generate)?;
        let (empty, twin) = (bench.project("empty", &[])?, bench.after(&fresh, Tool::ROLECAST.generate)?);
        let outputs = [".codex", ".claude", ".opencode"]
            .map(|folder| done.join(folder).display().to_string())
            .join(" ");
        against.set(
            "generate from nothing: floor, cp -r",
            &column,
            bench.time(Case::anew(&empty, &format!("cp -r {outputs} .")))?,
        );
        against.set(
            "check: floor, diff -r",
            &column,
            bench.time(Case::again(&done, &format!("diff -r -x rolecast.yaml . {}", twin.display())))?,
        );
        other_commands(&bench, &roles, &done, &mut |job, timing| own.set(job, &column, timing))?;
        bench.clear()?;
    }
    against.rows.sort_by_key(|(job, _)| job.split(':').next().map(str::to_owned));
    let mut tables = vec![against, own, presets(&bench)?];
    if args.logs > 0 {
        terminal.status("logs\n");
        tables.push(audit(&bench, args)?);
    }
    let report = tables.iter().map(Table::markdown).collect::<Vec<_>>().join("\n");
    terminal.out(&report).map_err(|_| std::io::ErrorKind::BrokenPipe.into())
}

fn other_commands(
    bench: &Bench,
    roles: &[inputs::Role],
    done: &Path,
    note: &mut dyn FnMut(&str, Timing),
) -> std::io::Result<()> {
    let lived_in = bench.project("lived-in", &inputs::lived_in(roles))?;
    note("generate into a lived-in project", bench.time(Case::anew(&lived_in, "rolecast generate"))?);
    let lived_in = bench.after(&lived_in, "rolecast generate")?;
    note("check, lived-in", bench.time(Case::again(&lived_in, "rolecast check"))?);
    let policy = lived_in.join("rolecast.yaml");
    fs::write(&policy, fs::read_to_string(&policy)?.replacen("gpt-5.6-terra", "gpt-6-sol", 1))?;
    note("check, one tier changed", bench.time(Case::again(&lived_in, "rolecast check").exits(1))?);
    note("generate, one tier changed", bench.time(Case::anew(&lived_in, "rolecast generate"))?);

    note("explain", bench.time(Case::again(done, "rolecast explain"))?);
    note("explain ROLE", bench.time(Case::again(done, "rolecast explain role-5"))?);
    let call = inputs::hook_call(done, roles);
    note("guard", bench.time(Case::again(done, "rolecast guard --host codex").fed(&call))?);
    note("install", bench.time(Case::anew(done, "rolecast install"))?);
    let installed = bench.after(done, "rolecast install")?;
    note("check --user", bench.time(Case::again(&installed, "rolecast check --user"))?);
    note("uninstall", bench.time(Case::anew(&installed, "rolecast uninstall"))?);
    note(
        "import",
        bench.time(Case::anew(&bench.project("agents", &inputs::agent_files(roles))?, "rolecast import"))?,
    );
    let skills = bench.project("skills", &inputs::skills(roles))?;
    note("mirror as many skills, from nothing", bench.time(Case::anew(&skills, "rolecast generate"))?);
    note(
        "check as many skills",
        bench.time(Case::again(&bench.after(&skills, "rolecast generate")?, "rolecast check"))?,
    );
    Ok(())
}

fn presets(bench: &Bench) -> std::io::Result<Table> {
    let (mut table, empty) = (Table::default(), bench.project("preset", &[])?);
    table.set("init", "contract-loop", bench.time(Case::anew(&empty, "rolecast init"))?);
    let done = bench.after(&empty, "rolecast init")?;
    for command in ["check", "route status=ready risk=low freedom=none", "handoff", "pack list"] {
        table.set(command, "contract-loop", bench.time(Case::again(&done, &format!("rolecast {command}")))?);
    }
    Ok(table)
}

fn audit(bench: &Bench, args: &Args) -> std::io::Result<Table> {
    type Writer = fn(&Path, &Path, usize) -> std::io::Result<()>;
    let mut table = Table::default();
    for (host, write) in [("codex", logs::codex as Writer), ("claude", logs::claude)] {
        let project = bench.after(&bench.project("audit", &[])?, "rolecast init")?;
        write(&measure::home(&project).join(format!(".{host}")), &project, args.logs << 20)?;
        let column = format!("{} MB of {host} logs", args.logs);
        table.set(
            "rolecast audit",
            &column,
            bench.time(Case::again(&project, "rolecast audit --format json"))?,
        );
        if !args.no_peers {
            table.set(
                "ccusage",
                &column,
                bench.time(Case::again(&project, &format!("ccusage {host} daily --offline --json")))?,
            );
        }
        bench.clear()?;
    }
    Ok(table)
}

#[derive(Default)]
struct Table {
    columns: Vec<String>,
    rows: Vec<(String, Vec<(String, Timing)>)>,
}

impl Table {
    fn set(&mut self, row: &str, column: &str, timing: Timing) {
        if !self.columns.iter().any(|known| known == column) {
            self.columns.push(column.to_owned());
        }
        match self.rows.iter_mut().find(|(known, _)| known == row) {
            Some((_, cells)) => cells.push((column.to_owned(), timing)),
            None => self.rows.push((row.to_owned(), vec![(column.to_owned(), timing)])),
        }
    }

    fn markdown(&self) -> String {
        let line = |(row, cells): &(String, Vec<(String, Timing)>)| {
            let cell = |column: &String| {
                cells
                    .iter()
                    .find(|(own, _)| own == column)
                    .map(|(_, timing)| timing.to_string())
                    .unwrap_or_default()
            };
            format!("| {row} | {} |\n", self.columns.iter().map(cell).collect::<Vec<_>>().join(" | "))
        };
        let rule = "---:|".repeat(self.columns.len());
        format!(
            "| ms (peak MB) | {} |\n|---|{rule}\n{}",
            self.columns.join(" | "),
            self.rows.iter().map(line).collect::<String>()
        )
    }
}
