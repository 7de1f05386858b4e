//! The names of the fields that a form carries for itself. Its server function sees none of them.

pub(super) const PREFIX: char = '_';

/// The server function's path.
pub const ACTION: &str = "_action";
/// Makes the form take effect once.
pub const TOKEN: &str = "_token";
/// The workspace that the page showed.
pub const WORKSPACE: &str = "_workspace";
/// Asks to go back to that workspace.
pub const SWITCH: &str = "_switch";
/// The time zone that the page showed times in.
pub const ZONE: &str = "_zone";
/// For each field that showed a stored value: that value's fingerprint, a space and the field's name.
pub const SHOWN: &str = "_shown";
/// For each field of text that may be shown: its name, a space and its label.
pub const LABEL: &str = "_label";
/// The name of each field whose value is never put in a page.
pub const SECRET: &str = "_secret";
/// The name of each such field that was filled in before a refusal.
pub const AGAIN: &str = "_again";
/// The name of each of those that is now to stay blank.
pub const WITHOUT: &str = "_without";
/// The fingerprint of each question that was answered with yes.
pub const SURE: &str = "_sure";
