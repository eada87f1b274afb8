//! What xtask, the tests and the fuzz targets use of the product. This is no public interface: the
//! command line is, with its files and its JSON.

pub use crate::base::code::Code;
pub use crate::base::diagnostic::{Diagnostic, Result};
pub use crate::base::folder_glob::FolderGlob;
pub use crate::base::inputs::{File, Inputs, NoInputs, Originals};
pub use crate::base::path::RelPath;
pub use crate::base::source::Source;
pub use crate::cli::text::Terminal;
pub use crate::format::Format;
pub use crate::format::splice::block::Markers;
pub use crate::format::splice::{Action, Edit};
pub use crate::host::drivers::codex::approval::Approval;
pub use crate::host::probe::Probe;
pub use crate::host::probe::launch::{Launch, RunFacts};
pub use crate::host::probe::play::{Play, Trace, cue};
pub use crate::host::probe::script::{Script, ToolUse};
pub use crate::pack::probe::ProbeSpec;
pub use crate::pack::{HostSpec, Manifest, Pack};
pub use crate::plan::Plan;
pub use crate::plan::lock::{Hash, Lock, Record, Unit};
pub use crate::policy::Policy;
pub use crate::policy::additions::keys::KEYS as KEYS_WITH_ADDITIONS;
pub use crate::policy::syntax::Policy as PolicySyntax;
pub use crate::render::Scope;
pub use crate::render::context::{Context, MARK};
pub use crate::render::output::{Block, Desired, Output};
pub use crate::system::standin::{Call, ModelRequest, Reply, StandIn, TokenUsage};
pub use crate::system::{State, Tree, TreeView};

pub mod audit {
    pub use crate::cli::audit::csv::{CsvTable, csv};
    pub use crate::cli::audit::page::html;
    pub use crate::cli::audit::text::human;
    pub use crate::host::logs::{LogReader, Thread};
    pub use crate::ops::audit::{Grouping, Ledgers, Report};
}

pub mod builtin {
    pub use crate::pack::builtin::{files, packs, presets, revision, shared};
}

pub mod diagnostics {
    pub use crate::cli::text::diagnostics::human;
}

pub mod diff {
    pub use crate::policy::diff::between;
}

pub mod document {
    pub use crate::format::document::{get, parse};
}

pub mod drift {
    pub use crate::cli::text::drift::{actions, diffs};
    pub use crate::ops::drift::summary;
}

pub mod guard {
    pub use crate::format::shell::{Language, only_reads};
    pub use crate::host::drivers::codex::approval::{Hook, hooks};
    pub use crate::host::hook::{HookHost, RULES_FILE, RawEvent};
    pub use crate::ops::goal::hook::Word;
    pub use crate::ops::guard::{
        Guard, Layer, Layers, Registration, Rules, RulesFile, Surroundings, answer, conclude,
    };
    pub use crate::system::confine::launcher;
}

pub mod handoff {
    pub use crate::policy::handoff::read;
}

pub mod import {
    pub use crate::ops::import::{AgentFile, HostFiles, Prover, SourceHost, convert};
}

pub mod layout {
    pub use crate::format::layout::json_file;
}

pub mod lock {
    pub use crate::plan::lock::FILE_NAME;
}

pub mod plan {
    pub use crate::plan::plan;
}

pub mod policy {
    pub use crate::policy::{FILE_NAME, load};
}

pub mod quote {
    pub use crate::format::quote::{cell, code};
}

pub mod render {
    pub use crate::host::place::render_in_project;
    pub use crate::render::{OnDisk, render};
}

/// The type of each JSON report.
pub mod reports {
    pub use crate::cli::Failure;
    pub use crate::ops::audit::Report as AuditReport;
    pub use crate::ops::check_all::CheckAllReport;
    pub use crate::ops::detach::DetachReport;
    pub use crate::ops::diff::DiffReport;
    pub use crate::ops::explain::ExplainReport;
    pub use crate::ops::goal::GoalReport;
    pub use crate::ops::handoff::HandoffReport;
    pub use crate::ops::import::ImportReport;
    pub use crate::ops::install::UserCheckReport;
    pub use crate::ops::loads::LoadsReport;
    pub use crate::ops::pack::PackListReport;
    pub use crate::ops::route::RouteReport;
    pub use crate::ops::sync::{CheckReport, GenerateReport};
    pub use crate::ops::update::UpdateReport;
    pub use crate::ops::update::layers::LayersReport;
    pub use crate::ops::verify::Report as VerifyReport;
}

pub mod routing {
    pub use crate::routing::{
        Destination, Event, Facts, GoalState, Misfit, Next, Reason, Start, Table, Writes,
    };
}

pub mod session {
    pub use crate::routing::{
        Baseline, Charter, ChildLog, Contract, Follower, Moment, Origin, Reply, Session, Terms, World,
    };
}

pub mod splice {
    pub use crate::format::splice::keys;
}

pub mod system {
    pub use crate::system::apply_steps;
}

pub mod text {
    pub use crate::base::text::decode;
}

pub mod yaml_edit {
    pub use crate::format::yaml::edit::{Edit, apply};
}
