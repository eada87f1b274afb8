//! `rolecast verify`
