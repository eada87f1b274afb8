//! Times the commands that rewrite a policy or leave it, on imported roles in a lived-in project.

use std::{fs, io};

use super::inputs::{self, Role};
use super::measure::{Bench, Case};
use super::table::Table;

pub fn commands(bench: &Bench, roles: &[Role], table: &mut Table) -> io::Result<()> {
    let files = [inputs::agent_files(roles), inputs::users_own()].concat();
    let project = bench.project("agents", &files)?;
    table.add("import", bench.time(Case::anew(&project, "rolecast import"))?);

    let imported = bench.after(&project, "rolecast import")?;
    table.add("check, a file for each role", bench.time(Case::again(&imported, "rolecast check"))?);
    table.add("import --add, nothing new", bench.time(Case::again(&imported, "rolecast import --add"))?);
    table.add("update --models", bench.time(Case::anew(&imported, "rolecast update --models"))?);
    table.add("detach", bench.time(Case::anew(&imported, "rolecast detach"))?);

    for role in roles {
        let file = imported.join(format!(".claude/agents/{}.md", role.name));
        fs::write(&file, fs::read_to_string(&file)? + "Be brief.\n")?;
    }
    table.add("import --add, each role edited", bench.time(Case::anew(&imported, "rolecast import --add"))?);
    Ok(())
}
