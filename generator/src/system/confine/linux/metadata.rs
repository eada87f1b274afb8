//! Stops changes to a file's mode, owner, times and attributes, which Landlock lets through.
//!
//! A seccomp filter cannot see a path, so it stops these calls for every file, also a temporary one.

use std::collections::BTreeMap;
use std::env;

use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule, TargetArch,
};

// These are too new for `libc` to name everywhere. Each has one number on all supported processors.
const FCHMODAT2: libc::c_long = 452;
const SETXATTRAT: libc::c_long = 463;
const REMOVEXATTRAT: libc::c_long = 466;
const FILE_SETATTR: libc::c_long = 469;

const CALLS: &[libc::c_long] = &[
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    FCHMODAT2,
    libc::SYS_fchown,
    libc::SYS_fchownat,
    libc::SYS_utimensat,
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    libc::SYS_fsetxattr,
    SETXATTRAT,
    libc::SYS_removexattr,
    libc::SYS_lremovexattr,
    libc::SYS_fremovexattr,
    REMOVEXATTRAT,
    FILE_SETATTR,
    // A ring can set an attribute with no call for the filter to see. Its users fall back on plain calls.
    libc::SYS_io_uring_setup,
];

/// The older forms of those calls, which later processors never had.
#[cfg(target_arch = "x86_64")]
const OLDER_CALLS: &[libc::c_long] = &[
    libc::SYS_chmod,
    libc::SYS_chown,
    libc::SYS_lchown,
    libc::SYS_utime,
    libc::SYS_utimes,
    libc::SYS_futimesat,
];
#[cfg(not(target_arch = "x86_64"))]
const OLDER_CALLS: &[libc::c_long] = &[];

/// On x86-64 a call has a second number, with this bit set, for programs with 32-bit pointers.
const X32_BIT: i64 = 0x4000_0000;
const X32_IOCTL: i64 = X32_BIT | 514;

/// What `chattr` asks of `ioctl`: `FS_IOC_SETFLAGS` and `FS_IOC_SETVERSION` in both widths, and
/// `FS_IOC_FSSETXATTR`.
const ATTRIBUTE_REQUESTS: [u64; 5] = [0x4008_6602, 0x4004_6602, 0x4008_7602, 0x4004_7602, 0x401c_5820];

/// Whether a filter can be built for this processor.
pub fn can_be_protected() -> bool {
    TargetArch::try_from(env::consts::ARCH).is_ok()
}

/// Makes those calls fail in this thread, and in all that it starts.
pub fn protect() -> Result<(), seccompiler::Error> {
    seccompiler::apply_filter(&filter()?)
}

#[allow(clippy::useless_conversion, reason = "`c_long` is narrower on some processors")]
fn filter() -> Result<BpfProgram, BackendError> {
    let mut sets_attributes = Vec::new();
    for request in ATTRIBUTE_REQUESTS {
        let condition = SeccompCondition::new(1, SeccompCmpArgLen::Dword, SeccompCmpOp::Eq, request)?;
        sets_attributes.push(SeccompRule::new(vec![condition])?);
    }

    // A call with no rules is stopped whatever its arguments.
    let mut stopped = BTreeMap::new();
    for &call in CALLS.iter().chain(OLDER_CALLS) {
        stopped.insert(i64::from(call), Vec::new());
        stopped.insert(i64::from(call) | X32_BIT, Vec::new());
    }
    stopped.insert(i64::from(libc::SYS_ioctl), sets_attributes.clone());
    stopped.insert(X32_IOCTL, sets_attributes);

    let failure = SeccompAction::Errno(libc::EPERM.unsigned_abs());
    SeccompFilter::new(stopped, SeccompAction::Allow, failure, env::consts::ARCH.try_into()?)?.try_into()
}
