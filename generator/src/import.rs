//! `rolecast import`
