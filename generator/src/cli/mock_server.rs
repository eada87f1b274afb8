//! The hidden command by which a host starts one of `verify`'s mock servers.

use super::Exit;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::system::mock_server::MockServer;

/// Serve MCP tools that do nothing
#[derive(clap::Args)]
pub struct Args {
    name: String,
    tools: Vec<String>,
    #[arg(last = true)]
    arguments: Vec<String>,
}

pub fn run(args: Args) -> Result<Exit> {
    let server = MockServer { name: args.name, tools: args.tools, arguments: args.arguments };
    server.serve().map_err(|error| Diagnostic::io("answer", "the host", &error))?;
    Ok(Exit::Clean)
}
