//! The checks of a policy that look across its roles and tiers.

mod escalations;
mod names;
mod prices;

pub(super) use self::escalations::escalations;
pub(super) use self::names::role_names;
pub(super) use self::prices::prices;
