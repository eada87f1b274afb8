//! `rolecast init`

pub mod starter;
