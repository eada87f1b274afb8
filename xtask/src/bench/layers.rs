//! Times `update` and `check` in a project whose roles all come from a repository beside it.

use std::{fs, io};

use super::inputs::{self, Role};
use super::measure::{Bench, Case};
use super::table::Table;

const GIT: &str = "git -C ../company -c user.name=bench -c user.email=bench@example.com -c gc.auto=0";
const LAYER: &str = "../company/rolecast.yaml";

pub fn from_git(bench: &Bench, roles: &[Role], table: &mut Table) -> io::Result<()> {
    let (_, layer) = inputs::policy(roles).remove(0);
    let policy = "extends: { git: ../company }\nroles: { role-0: { effort: high } }\n";
    let files = [(LAYER.to_owned(), layer.clone()), ("rolecast.yaml".to_owned(), policy.to_owned())];
    let project = bench.project("layers", &files)?;
    for arguments in ["init --quiet --template=", "add -A", "commit --quiet -m first"] {
        bench.run(&project, &format!("{GIT} {arguments}"))?;
    }
    table.add("update, from nothing", bench.time(Case::anew(&project, "rolecast update"))?);

    bench.run(&project, "rolecast update")?;
    bench.run(&project, "rolecast generate")?;
    table.add("check, with a layer from git", bench.time(Case::again(&project, "rolecast check"))?);
    table.add("update, nothing to do", bench.time(Case::again(&project, "rolecast update"))?);

    fs::write(project.join(LAYER), layer.replacen("gpt-5.6-terra", "gpt-6-sol", 1))?;
    bench.run(&project, &format!("{GIT} commit --quiet -am second"))?;
    table.add("update, one tier changed", bench.time(Case::anew(&project, "rolecast update"))?);
    Ok(())
}
