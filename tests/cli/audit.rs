//! `rolecast audit`
