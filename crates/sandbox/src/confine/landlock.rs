//! File rules that need no namespaces, and so work in most containers.

use std::os::fd::OwnedFd;

use landlock::{
    ABI, Access as _, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules,
};
use sleuth_agent::Problem;

use super::access::Access;

/// Before this version, any file could be truncated.
const NEEDED: ABI = ABI::V3;
const DEVICES: &[&str] = &["/dev/null", "/dev/zero", "/dev/random", "/dev/urandom"];

pub(super) fn ruleset(access: &Access) -> Result<OwnedFd, Problem> {
    let rules = rules(access).ok().and_then(Option::<OwnedFd>::from);
    rules.ok_or_else(|| Problem::new("this kernel does not offer Landlock version 3"))
}

fn rules(access: &Access) -> Result<RulesetCreated, RulesetError> {
    let all = AccessFs::from_all(NEEDED);
    let in_folder = all & !(AccessFs::MakeBlock | AccessFs::MakeChar);
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(all)?
        .set_compatibility(CompatLevel::BestEffort)
        .scope(Scope::Signal)?
        .create()?
        .add_rules(path_beneath_rules(access.all_readable(), AccessFs::from_read(NEEDED)))?
        .add_rules(path_beneath_rules(DEVICES, AccessFs::ReadFile | AccessFs::WriteFile))?
        .add_rules(path_beneath_rules([&access.writable], in_folder))
}

/// Whether the kernel can keep a session's signals within it (Linux 6.12).
pub(super) fn scopes_signals() -> bool {
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement).scope(Scope::Signal).is_ok()
}
