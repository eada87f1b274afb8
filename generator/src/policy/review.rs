//! The checks of a policy that look across its roles and tiers.

mod escalations;
mod inherited;
mod names;
mod only;
mod prices;

pub(super) use self::escalations::escalations;
pub(super) use self::inherited::models_left_out;
pub(super) use self::names::role_names;
pub(super) use self::only::hosts_without_roles;
pub(super) use self::prices::prices;
