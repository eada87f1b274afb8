//! Renders one entry of a manifest's `outputs`: as a file, a block or keys.

mod extra;

use minijinja::{Value, context};

use super::contexts::{self, Contexts};
use super::engine::OutputSpec;
use super::output::{Block, Item, Output, RoleIndex, WholeFile};
use super::{Scope, WasWritten, keys, read_back};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::key_path::KeyPath;
use crate::base::parallel;
use crate::base::path::RelPath;
use crate::format::Format;
use crate::format::splice::block::Markers;
use crate::pack::Kind;
use crate::policy::{Policy, Role};

/// Room for the two marker lines around a block.
const MARKER_BYTES: usize = 64;

pub(super) struct Renderer<'a> {
    pub policy: &'a Policy,
    pub scope: Scope<'a>,
    pub was_written: WasWritten<'a>,
    pub contexts: Contexts<'a>,
}

impl Renderer<'_> {
    /// The path of an output that is rendered once, if its `when` holds.
    pub fn path(&self, spec: &OutputSpec<'_>) -> Result<Option<RelPath>> {
        spec.path_rule()?.path(&self.contexts.of_pack(spec.pack()))
    }

    pub fn each_role(&self, spec: &OutputSpec<'_>) -> Result<Vec<(RelPath, Output)>> {
        let rule = spec.path_rule()?;
        let pack_values = self.contexts.of_pack(spec.pack());
        let roles = self.contexts.roles_of(spec.pack(), spec.output.of.as_deref());
        let rendered = parallel::try_map(roles, |(role, role_value)| -> Result<_> {
            let values = contexts::with_role(&pack_values, role_value);
            let Some(mut path) = rule.path(&values)? else { return Ok(None) };
            if spec.is_role_file
                && self.scope.is_project()
                && let Some(chosen) = &role.path
            {
                path = chosen.clone();
            }
            let (output, _) = self.output(spec, &path, values, Some(role))?;
            Ok(Some((path, output)))
        })?;
        Ok(rendered.into_iter().flatten().collect())
    }

    /// One file of a rule or a command.
    pub fn item_file(
        &self,
        spec: &OutputSpec<'_>,
        path: &RelPath,
        values: Value,
        item: Item,
    ) -> Result<Output> {
        let (mut output, _) = self.output(spec, path, values, None)?;
        if let Output::File(file) = &mut output {
            file.item = Some(item.into());
        }
        Ok(output)
    }

    /// The output, with the warnings about it.
    pub fn output(
        &self,
        spec: &OutputSpec<'_>,
        path: &RelPath,
        mut values: Value,
        role: Option<&Role>,
    ) -> Result<(Output, Diagnostics)> {
        let mut text = spec.render(&values)?;
        if spec.output.budget.is_some_and(|budget| text.len() > budget) {
            values = context! { brief => true, ..values };
            text = spec.render(&values)?;
        }
        let mut warnings = Diagnostics::default();
        let output = match spec.output.kind {
            Kind::File => {
                if let Some(role) = role
                    && spec.is_role_file
                    && !role.extra.is_empty()
                {
                    let format = spec.output.format.unwrap_or_else(|| Format::of(path.as_str()));
                    text = extra::without_replaced_keys(format, &text, &role.extra).unwrap_or(text);
                }
                // Parsing is a sixth of the time of `check`. These very bytes passed when they were written.
                let is_proved = spec.pack().is_builtin() && (self.was_written)(path, text.as_bytes());
                if !is_proved
                    && let Some(document) = read_back::parse(spec, path, &text, &values)?
                    && let Some(role) = role
                    && spec.is_role_file
                {
                    read_back::compare(spec, path, role, &document)?;
                }
                let no_link = spec.output.no_link && self.scope.is_project();
                let role = match role {
                    Some(role) if spec.is_role_file => RoleIndex::of(self.policy, &spec.pack().name, role),
                    _ => None,
                };
                let is_import = values.get_attr("imported").is_ok_and(|imported| imported.is_true());
                Output::File(WholeFile {
                    is_standing_text: spec.output.is_standing_text() && !is_import,
                    bytes: text.as_bytes().into(),
                    no_link,
                    role,
                    ..WholeFile::default()
                })
            }
            Kind::Block => Output::Block(self.block(spec, path, text)?),
            Kind::Keys => {
                let document = read_back::parse(spec, path, &text, &values)?;
                let file = keys::SettingsFile {
                    policy: self.policy,
                    scope: self.scope,
                    spec,
                    path,
                    values: &values,
                };
                Output::Keys(file.keys(document, &mut warnings)?)
            }
        };
        Ok((output, warnings))
    }

    fn block(&self, spec: &OutputSpec<'_>, path: &RelPath, mut text: String) -> Result<Block> {
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        if !Markers::of(path.as_str()).can_hold(&text) {
            let message =
                format!("the text for {path} has a `rolecast:begin` or `rolecast:end` line of its own");
            let help = "indent that line by four spaces, or put it in backticks";
            return Err(Diagnostic::error(Code::BadMarkers, message).help(help).into());
        }
        let within = if self.scope.is_project() { spec.output.within } else { None };
        if let Some(limit) = within
            && text.len() + MARKER_BYTES > limit
        {
            let message =
                format!("the block for {path} has {} bytes, and its host reads only {limit}", text.len());
            let help = "add the target `base-md`, which moves the routing into a file of its own";
            return Err(Diagnostic::error(Code::PastLimit, message).help(help).into());
        }
        let mut block =
            Block { text, is_standing_text: spec.output.is_standing_text(), within, within_key: None };
        if let Some(setting) = &spec.output.within_key
            && let Some((file, key)) = setting.split_once('#')
        {
            let file = RelPath::new(file).map_err(|problem| problem.at(spec.place("within_key")))?;
            block.within_key = Some((file, KeyPath::dotted(key)));
        }
        Ok(block)
    }
}
