//! Holds a binary to the oldest system that its packages claim.

use object::Endianness;
use object::read::elf::ElfFile64;
use object::read::macho::MachOFile64;

use crate::{OLDEST_GLIBC, OLDEST_MACOS, Result, System};

/// Fails for a binary that asks for a newer glibc or macOS than its wheel's name allows.
pub fn require_oldest_system(binary: &[u8], system: System) -> Result<()> {
    let (what, needed, allowed) = match system {
        System::Linux => ("glibc", needed_glibc(binary)?, OLDEST_GLIBC),
        System::MacOs => ("macOS", needed_macos(binary)?, OLDEST_MACOS),
        System::Windows => return Ok(()),
    };
    if needed > allowed {
        let [needed, allowed] = [needed, allowed].map(|[major, minor]| format!("{major}.{minor}"));
        return Err(format!("the binary needs {what} {needed}, and its packages promise {allowed}").into());
    }
    Ok(())
}

/// The newest version of any symbol that it takes from glibc.
fn needed_glibc(binary: &[u8]) -> Result<[u32; 2]> {
    let file = ElfFile64::<Endianness>::parse(binary)?;
    let (endian, sections) = (file.endian(), file.elf_section_table());
    let Some((mut libraries, names)) = sections.gnu_verneed(endian, binary)? else {
        return Err("the binary has no symbol versions".into());
    };
    let names = sections.strings(endian, binary, names)?;
    let mut newest = [0, 0];
    while let Some((_, mut versions)) = libraries.next()? {
        while let Some(version) = versions.next()? {
            let name = str::from_utf8(version.name(endian, names)?)?;
            let Some(numbers) = name.strip_prefix("GLIBC_") else { continue };
            let mut numbers = numbers.split('.').map(str::parse);
            // The names with no number, such as GLIBC_ABI_DT_RELR, are all recent.
            let (Some(Ok(major)), Some(Ok(minor))) = (numbers.next(), numbers.next()) else {
                return Err(format!("the binary needs {name}").into());
            };
            newest = newest.max([major, minor]);
        }
    }
    Ok(newest)
}

fn needed_macos(binary: &[u8]) -> Result<[u32; 2]> {
    let file = MachOFile64::<Endianness>::parse(binary)?;
    let Some((build, _)) = file.build_version()? else {
        return Err("the binary does not say which macOS it needs".into());
    };
    let version = build.minos.get(file.endian());
    Ok([version.major().into(), version.minor().into()])
}
