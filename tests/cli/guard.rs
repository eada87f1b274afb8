//! `rolecast guard`
