//! `rolecast verify`

mod standin;
