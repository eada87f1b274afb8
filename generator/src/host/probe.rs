//! Runs a host offline, as its pack's `probe.yaml` says.
//!
//! A built-in probe is trusted, and comes with its own pack's facts. Any other is a project's, and
//! [`strict`] holds it to the promises of a run whatever it says. A [`ProbeDriver`] adds to either
//! what cannot be data.

mod calls;
pub mod catalogue;
mod choice;
pub mod copy;
pub mod finding;
pub mod launch;
mod launched;
pub mod mocks;
pub mod play;
mod readings;
pub mod redact;
pub mod scratch;
pub mod script;
pub mod setup;
pub mod strict;
pub mod system_files;

use std::sync::{Arc, OnceLock};

use minijinja::Value as Values;
use serde_json::{Map, Value};

use self::catalogue::Catalogue;
pub use self::choice::ProbeChoice;
use self::finding::HostFinding;
use self::scratch::Scratch;
use self::setup::{HostFile, Setup};
use super::drivers::Driver;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::source::Source;
use crate::pack::probe::{self, ProbeFile, ProbeSpec};
use crate::pack::{HostSpec, Pack};
use crate::system::process::ProcessOutput;

pub struct Probe {
    pub file: ProbeFile,
    /// The pack that says what the program reads.
    pub pack: Arc<Pack>,
    /// The built-in pack that `pack` is, or is a copy of with the same home. Only then is it known
    /// that the files which a driver opens there hold no login.
    pub original: Option<Arc<Pack>>,
    /// The first template or expression that has failed. Most run while the stand-in is answering,
    /// where nobody could take an error.
    failure: OnceLock<Diagnostic>,
}

/// What a probe cannot say as data. The methods are in the order in which they are used.
pub trait ProbeDriver: Sync {
    /// The host's own checks of the user's real files and environment. It may take files out of the
    /// setup that the host would drop.
    fn preflight(&self, setup: &mut Setup<'_>, scratch: &Scratch<'_>) -> Result<Vec<HostFinding>>;

    /// Why the host must not be run with this setup.
    fn refusal(&self, _setup: &Setup<'_>) -> Option<Diagnostic> {
        None
    }

    /// Changes the copy of a settings file, once it has only its allowed keys.
    fn adjust_settings(&self, _setup: &Setup<'_>, _file: &HostFile, _keys: &mut Map<String, Value>) {}

    /// Gives the copy every consent that the host asks for, so that one run shows all the rest.
    fn give_consent(&self, _setup: &Setup<'_>, _scratch: &Scratch<'_>) -> Result<()> {
        Ok(())
    }

    /// Whether its `catalogue` needs no session, and names the successors of retired models.
    fn names_successors(&self) -> bool {
        false
    }

    /// The models that the host knows, where the probe has no `catalogue`.
    fn catalogue(
        &self,
        _setup: &Setup<'_>,
        _scratch: &Scratch<'_>,
        _session: &ProcessOutput,
    ) -> Result<Option<Catalogue>> {
        Ok(None)
    }
}

impl Probe {
    /// The probe of a built-in pack.
    pub fn builtin(name: &str) -> Result<Arc<Probe>> {
        let Some(source) = probe::builtin_source(name) else {
            return Err(Diagnostic::error(Code::MissingFile, format!("`{name}` has no probe")).into());
        };
        Probe::new(source, Pack::builtin(name)?)
    }

    /// The probe in the folder of a project's pack.
    pub fn own(source: Arc<Source>, pack: &Arc<Pack>) -> Result<Arc<Probe>> {
        let probe = Probe::new(source, Arc::clone(pack))?;
        strict::mistakes(&probe).stop_on_error()?;
        Ok(probe)
    }

    fn new(source: Arc<Source>, pack: Arc<Pack>) -> Result<Arc<Probe>> {
        let file = ProbeFile::parse(source)?;
        let Some(host) = pack.spec() else {
            let problem = Diagnostic::error(Code::BadPack, "only a host can have a probe");
            return Err(problem
                .at(file.place(&["program"]))
                .help("give the manifest a `host` section")
                .into());
        };
        let mut original = None;
        if pack.is_builtin() {
            original = Some(Arc::clone(&pack));
        } else if let Some(name) = &host.driver {
            let builtin = Pack::builtin(name)?;
            if builtin.spec().is_some_and(|spec| spec.home == host.home) {
                original = Some(builtin);
            }
        }
        Ok(Arc::new(Probe { file, pack, original, failure: OnceLock::new() }))
    }

    pub fn spec(&self) -> &ProbeSpec {
        &self.file.spec
    }

    /// What the real program reads and how it behaves.
    pub fn host(&self) -> &HostSpec {
        self.pack.spec().expect("only a host has a probe")
    }

    pub fn is_builtin(&self) -> bool {
        self.pack.is_builtin()
    }

    pub fn driver(&self) -> Option<&'static dyn ProbeDriver> {
        Some(Driver::of(self.original.as_ref()?.spec()?)?.probe)
    }

    /// The name that the host's hooks give to `rolecast guard`, if it has the guard.
    pub fn guard_name(&self) -> Option<&'static str> {
        let driver = Driver::of(self.host())?;
        driver.hooks.and(Some(driver.name))
    }

    /// Fails if one of its templates or expressions has.
    pub fn require_sound(&self) -> Result<()> {
        match self.failure.get() {
            Some(failure) => Err(failure.clone().into()),
            None => Ok(()),
        }
    }

    /// A template that fails gives no text.
    fn fill(&self, template: &str, values: &Values) -> String {
        self.or_note_failure(self.file.fill(template, values))
    }

    /// Fills in each key and text.
    fn fill_data(&self, data: &Value, values: &Values) -> Value {
        match data {
            Value::String(template) => self.fill(template, values).into(),
            Value::Array(items) => items.iter().map(|item| self.fill_data(item, values)).collect(),
            Value::Object(keys) => keys
                .iter()
                .map(|(key, item)| (self.fill(key, values), self.fill_data(item, values)))
                .collect(),
            Value::Null | Value::Bool(_) | Value::Number(_) => data.clone(),
        }
    }

    /// An expression that fails is undefined, and so false.
    fn evaluate(&self, expression: &str, values: &Values) -> Values {
        self.or_note_failure(self.file.evaluate(expression, values))
    }

    fn or_note_failure<T: Default>(&self, result: std::result::Result<T, Diagnostic>) -> T {
        result.unwrap_or_else(|failure| {
            self.failure.get_or_init(|| failure);
            T::default()
        })
    }
}
