//! `cargo xtask bench`: whole-process timings of Rolecast, the competing tools and the floor, in
//! one run. It prints the tables of `docs/performance.md`.

mod diff;
mod goal;
mod inputs;
mod layers;
mod logs;
mod measure;
mod peers;
mod table;
mod upkeep;

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use rolecast::internals::{Code, Diagnostic, Result, Terminal};

use self::inputs::Role;
use self::measure::{Bench, Case};
use self::peers::Tool;
use self::table::Table;
use crate::{dist, root};

#[derive(clap::Args)]
pub struct Args {
    /// Numbers of roles
    #[arg(long, value_delimiter = ',', default_values_t = [9, 100, 1000, 10000])]
    roles: Vec<usize>,
    /// Policies in the repository for `check --all`
    #[arg(long, default_value_t = 200)]
    policies: usize,
    /// Numbers of files in the repository for a goal's steps
    #[arg(long, value_delimiter = ',', default_values_t = [100, 50_000])]
    files: Vec<usize>,
    /// Megabytes of logs for `audit`, for each host; 0 leaves it out
    #[arg(long, default_value_t = 1000)]
    logs: usize,
    /// Leave out the competing tools, which take most of the time
    #[arg(long)]
    no_peers: bool,
    /// Seeds the inputs
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Time the `rolecast` in this folder [default: build the one of the packages]
    #[arg(long, value_name = "FOLDER")]
    binary_in: Option<PathBuf>,
}

/// Past this, one run of a competing tool takes minutes.
const MOST_ROLES_FOR_PEERS: usize = 1000;

/// How long each job is repeated for its median.
const TIME_FOR_A_JOB: Duration = Duration::from_secs(2);

pub fn run(args: &Args, terminal: &Terminal) -> Result<()> {
    let folder = match &args.binary_in {
        Some(folder) => std::path::absolute(folder).map_err(failure)?,
        None => dist::build_release(dist::current_platform()?, terminal)?,
    };
    let mut folders = vec![folder];
    if !args.no_peers {
        folders.extend(peers::install(&root().join("target/peers"))?);
    }
    terminal.out(&measure_all(args, folders, TIME_FOR_A_JOB, terminal).map_err(failure)?)
}

/// Runs every job a few times with the binary in `folder`. The roles have another seed and other numbers
/// than those that are measured, so that the comparison is not made on what the binary was tuned to.
pub fn exercise(folder: &Path, terminal: &Terminal) -> Result<()> {
    let args = Args {
        roles: vec![12, 300],
        policies: 5,
        files: vec![200],
        logs: 10,
        no_peers: true,
        seed: u64::MAX,
        binary_in: None,
    };
    measure_all(&args, vec![folder.to_owned()], Duration::ZERO, terminal).map_err(failure)?;
    Ok(())
}

fn failure(error: io::Error) -> Diagnostic {
    Diagnostic::error(Code::Io, format!("the benchmark failed: {error}"))
}

fn measure_all(
    args: &Args,
    folders: Vec<PathBuf>,
    time_for_a_job: Duration,
    terminal: &Terminal,
) -> io::Result<String> {
    let scratch = tempfile::tempdir()?;
    let bench = Bench::new(scratch.path(), folders, time_for_a_job)?;
    let mut comparison = Table::default();
    let mut commands = Table::default();
    for &count in &args.roles {
        terminal.status(&format!("{count} roles\n"));
        let roles = inputs::roles(count, args.seed);
        comparison.start_column(format!("{count} roles"));
        commands.start_column(format!("{count} roles"));

        let generated = time_tool(&bench, &Tool::ROLECAST, &roles, &mut comparison)?;
        if !args.no_peers && count <= MOST_ROLES_FOR_PEERS {
            for tool in &Tool::PEERS {
                time_tool(&bench, tool, &roles, &mut comparison)?;
            }
        }
        time_floor(&bench, &generated, &mut comparison)?;
        other_commands(&bench, &roles, &generated, &mut commands)?;
        diff::lived_in(&bench, &roles, &mut commands)?;
        layers::from_git(&bench, &roles, &mut commands)?;
        bench.clear()?;
    }
    comparison.group_by_job();
    let mut tables = vec![
        comparison,
        commands,
        presets(&bench)?,
        many_policies(&bench, args.policies)?,
        goal::table(&bench, &args.files)?,
        diff::tables(&bench, args.seed)?,
    ];
    if args.logs > 0 {
        terminal.status("logs\n");
        tables.push(audit(&bench, args)?);
    }
    Ok(tables.iter().map(Table::markdown).collect::<Vec<_>>().join("\n"))
}

/// Returns a project in which the tool has generated its outputs.
fn time_tool(bench: &Bench, tool: &Tool, roles: &[Role], table: &mut Table) -> io::Result<PathBuf> {
    let name = tool.name;
    let fresh = bench.project(name, &(tool.inputs)(roles))?;
    table.add(&format!("generate from nothing: {name}"), bench.time(Case::anew(&fresh, tool.generate))?);
    let generated = bench.after(&fresh, tool.generate)?;
    table.add(
        &format!("generate, nothing to do: {name}"),
        bench.time(Case::again(&generated, tool.generate))?,
    );
    if let Some(check) = tool.check {
        table.add(&format!("check: {name}"), bench.time(Case::again(&generated, check))?);
    }
    Ok(generated)
}

/// What it costs only to copy Rolecast's outputs, and to compare them.
fn time_floor(bench: &Bench, generated: &Path, table: &mut Table) -> io::Result<()> {
    let outputs =
        [".codex", ".claude", ".opencode"].map(|folder| generated.join(folder).display().to_string());
    let copy = format!("cp -r {} .", outputs.join(" "));
    let empty = bench.project("empty", &[])?;
    table.add("generate from nothing: floor, cp -r", bench.time(Case::anew(&empty, &copy))?);

    let twin = bench.after(generated, Tool::ROLECAST.generate)?;
    let compare = format!("diff -r -x rolecast.yaml . {}", twin.display());
    table.add("check: floor, diff -r", bench.time(Case::again(generated, &compare))?);
    Ok(())
}

fn other_commands(bench: &Bench, roles: &[Role], done: &Path, table: &mut Table) -> io::Result<()> {
    let lived_in = bench.project("lived-in", &inputs::lived_in(roles))?;
    table.add("generate into a lived-in project", bench.time(Case::anew(&lived_in, "rolecast generate"))?);
    let lived_in = bench.after(&lived_in, "rolecast generate")?;
    table.add("check, lived-in", bench.time(Case::again(&lived_in, "rolecast check"))?);
    let policy = lived_in.join("rolecast.yaml");
    fs::write(&policy, fs::read_to_string(&policy)?.replacen("gpt-5.6-terra", "gpt-6-sol", 1))?;
    table.add("check, one tier changed", bench.time(Case::again(&lived_in, "rolecast check").exits(1))?);
    table.add("generate, one tier changed", bench.time(Case::anew(&lived_in, "rolecast generate"))?);

    table.add("explain", bench.time(Case::again(done, "rolecast explain"))?);
    table.add("explain ROLE", bench.time(Case::again(done, "rolecast explain role-5"))?);
    let profiled =
        bench.after(&bench.project("profiled", &inputs::with_profile(roles))?, "rolecast generate")?;
    table.add("check, with a profile", bench.time(Case::again(&profiled, "rolecast check"))?);
    for host in ["codex", "claude"] {
        let launch = format!("rolecast launch {host} --profile budget --dry-run");
        table.add(&format!("launch {host} --dry-run"), bench.time(Case::again(&profiled, &launch))?);
    }
    let call = inputs::hook_call(done, roles);
    table.add("guard", bench.time(Case::again(done, "rolecast guard --host codex").fed(&call))?);
    table.add("install", bench.time(Case::anew(done, "rolecast install"))?);
    let installed = bench.after(done, "rolecast install")?;
    table.add("check --user", bench.time(Case::again(&installed, "rolecast check --user"))?);
    table.add("uninstall", bench.time(Case::anew(&installed, "rolecast uninstall"))?);
    upkeep::commands(bench, roles, table)?;
    let skills = bench.project("skills", &inputs::skills(roles))?;
    table.add("mirror as many skills, from nothing", bench.time(Case::anew(&skills, "rolecast generate"))?);
    table.add(
        "check as many skills",
        bench.time(Case::again(&bench.after(&skills, "rolecast generate")?, "rolecast check"))?,
    );
    Ok(())
}

fn presets(bench: &Bench) -> io::Result<Table> {
    let mut table = Table::default();
    table.start_column("contract-loop".to_owned());
    let empty = bench.project("preset", &[])?;
    table.add("init", bench.time(Case::anew(&empty, "rolecast init"))?);
    let done = bench.after(&empty, "rolecast init")?;
    for command in ["check", "route status=ready risk=low freedom=none", "handoff", "pack list"] {
        table.add(command, bench.time(Case::again(&done, &format!("rolecast {command}")))?);
    }
    Ok(table)
}

/// `check --all` in a repository of packages.
fn many_policies(bench: &Bench, count: usize) -> io::Result<Table> {
    let mut table = Table::default();
    table.start_column(format!("{count} policies"));
    let preset = bench.after(&bench.project("preset", &[])?, "rolecast init")?;
    let copy = fs::read_to_string(preset.join("rolecast.yaml"))?;
    let extension =
        "extends: contract-loop\nroles:\n  implementer:\n    instructions: { append: Run make. }\n";
    for (job, policy) in [("extends the preset", extension), ("is a copy of the preset", &copy)] {
        let files: Vec<_> =
            (0..count).map(|number| (format!("package-{number}/rolecast.yaml"), policy.to_owned())).collect();
        let project = bench.project("packages", &files)?;
        for (file, _) in &files {
            bench.run(&project, &format!("rolecast generate --policy {file}"))?;
        }
        bench.run(&project, "git add -A")?;
        table.add(
            &format!("check --all, each {job}"),
            bench.time(Case::again(&project, "rolecast check --all"))?,
        );
    }
    bench.clear()?;
    Ok(table)
}

fn audit(bench: &Bench, args: &Args) -> io::Result<Table> {
    type WriteLogs = fn(&Path, &Path, usize) -> io::Result<()>;
    let mut table = Table::default();
    for (host, write_logs) in [("codex", logs::codex as WriteLogs), ("claude", logs::claude)] {
        let project = bench.after(&bench.project("audit", &[])?, "rolecast init")?;
        write_logs(&measure::home(&project).join(format!(".{host}")), &project, args.logs << 20)?;
        table.start_column(format!("{} MB of {host} logs", args.logs));
        table.add("rolecast audit", bench.time(Case::again(&project, "rolecast audit --format json"))?);
        if !args.no_peers {
            let command = format!("ccusage {host} daily --offline --json");
            table.add("ccusage", bench.time(Case::again(&project, &command))?);
        }
        bench.clear()?;
    }
    Ok(table)
}
