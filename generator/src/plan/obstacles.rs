//! A file can become a folder, and a folder a file. Whatever was there has to go first.

use super::names::RealFile;
use super::{Disk, Drift, Finding, Part, Step};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::path::RelPath;

/// Makes a conflict of each obstacle that `steps` do not delete already.
pub(super) fn clear(files: &[RealFile<'_>], steps: &mut Vec<Step>, disk: &dyn Disk) -> Result<()> {
    for file in files.iter().filter(|file| file.is_wanted()) {
        for obstacle in file.spot().obstacles.iter().flatten() {
            let spot = disk.locate(obstacle)?;
            let is_obstacle = |path: &RelPath| {
                path == obstacle || disk.locate(path).is_ok_and(|other| other.real == spot.real)
            };
            let is_output = files.iter().any(|other| other.is_wanted() && other.spot().real == spot.real);
            if spot.is_source || is_output {
                let message = format!("{obstacle} is needed too, and is in the way of {}", file.path());
                return Err(Diagnostic::error(Code::OutputClash, message).into());
            }
            if steps.iter().any(|step| step.after.is_none() && is_obstacle(&step.path)) {
                continue;
            }
            steps.retain(|step| step.path != *obstacle);
            steps.push(Step {
                path: obstacle.clone(),
                before: disk.read(obstacle)?,
                after: None,
                shared: false,
                in_doubt: false,
                findings: vec![Finding { drift: Drift::Obstacle, part: Part::File }],
            });
        }
    }
    Ok(())
}
