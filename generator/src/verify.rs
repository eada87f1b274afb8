//! `rolecast verify`

pub mod hosts;
pub mod script;
pub mod standin;
