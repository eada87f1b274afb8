//! Builds random lived-in repositories and homes, and compares what `explain --loads` predicts with
//! what each real host sends, before and after `generate` or `install`.
//!
//! `LAYOUTS=200 cargo test --test cli loads` tries that many layouts on every host. `LAYOUT_SEED=17`
//! sets the first seed, and `LAYOUT_HOST=codex` leaves out the other hosts.

mod agents;
mod case;
mod consent;
mod host;
mod instructions;
mod layout;
mod marker;
mod observation;
mod policy;
mod prediction;
mod promises;
mod settings;
mod skills;

use std::collections::{BTreeMap, BTreeSet};
use std::env;

use rayon::prelude::*;

use self::case::Case;
use self::host::Host;

#[expect(clippy::print_stderr, reason = "a long run shows each failure at once, and ends with a tally")]
fn each_host_loads_what_is_predicted_and_loses_nothing() {
    let mut pending = Vec::new();
    let first_seed = number("LAYOUT_SEED").unwrap_or(0);
    for host in Host::ALL {
        if env::var("LAYOUT_HOST").is_ok_and(|name| name != host.name()) {
            continue;
        }
        let count = number("LAYOUTS").unwrap_or(quick_count(host));
        for seed in first_seed..first_seed + count {
            pending.push((seed, host));
        }
    }
    assert!(!pending.is_empty(), "LAYOUTS and LAYOUT_HOST leave nothing to run");
    pending.sort();

    let run = |(seed, host)| {
        let case = Case::run(seed, host);
        if !case.faults.is_empty() {
            eprintln!("{}", case.report);
        }
        case
    };
    let cases: Vec<Case> = pending.into_iter().par_bridge().map(run).collect();

    eprintln!("{}", tally(&cases));
    let failed = cases.iter().filter(|case| !case.faults.is_empty()).count();
    assert!(failed == 0, "{failed} of {} cases failed", cases.len());
}

/// The layouts of a default run. A host that starts faster gets more of them.
fn quick_count(host: Host) -> u64 {
    match host {
        Host::Codex | Host::Claude => 20,
        Host::Gemini | Host::Copilot => 8,
        Host::OpenCode => 5,
        Host::Qwen => 3,
        Host::Kilo => 2,
    }
}

fn number(variable: &str) -> Option<u64> {
    let text = env::var(variable).ok()?;
    Some(text.parse().unwrap_or_else(|error| panic!("{variable}: {error}")))
}

/// A line for each host, and below it the seeds of each kind of fault.
fn tally(cases: &[Case]) -> String {
    let mut text = String::new();
    for host in Host::ALL {
        let (mut layouts, mut written, mut failed) = (0, 0, 0);
        let mut seeds: BTreeMap<&str, BTreeSet<u64>> = BTreeMap::new();
        for case in cases.iter().filter(|case| case.host == host) {
            layouts += 1;
            written += usize::from(case.written);
            failed += usize::from(!case.faults.is_empty());
            for fault in &case.faults {
                seeds.entry(fault.kind).or_default().insert(case.seed);
            }
        }
        text += &format!("{}: {layouts} layouts, {written} written to, {failed} failed\n", host.name());
        for (kind, seeds) in seeds {
            text += &format!("  {kind}: {} {seeds:?}\n", seeds.len());
        }
    }
    text
}

crate::tests! {
    modules: [prediction],
    each_host_loads_what_is_predicted_and_loses_nothing needs Hosts,
}
