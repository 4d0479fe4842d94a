use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::time::Time;
use crate::values::Map;

/// An entry of `status.conditions`, as `metav1.Condition` defines it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Condition {
    /// Such as `Ready`.
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub type_: Option<String>,
    /// `True`, `False` or `Unknown`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<String>,
    /// One word in CamelCase.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// For people.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// When the status last changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_transition_time: Option<Time>,
    /// The generation that it describes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// Any other members.
    #[serde(flatten)]
    pub unknown_fields: Map<Value>,
}

impl Condition {
    /// `status` is `None` for `Unknown`. The message is cut to the 32,768 bytes that the schema allows.
    pub fn new(type_: &str, status: impl Into<Option<bool>>, reason: &str, message: &str) -> Condition {
        let status = status.into().map_or("Unknown", |holds| if holds { "True" } else { "False" });
        let end =
            (0..=message.len().min(32_768)).rev().find(|end| message.is_char_boundary(*end)).unwrap_or(0);
        Condition {
            type_: Some(type_.into()),
            status: Some(status.into()),
            reason: Some(reason.into()),
            message: Some(message[..end].into()),
            ..Default::default()
        }
    }

    /// Whether its status is `True`.
    pub fn is_true(&self) -> bool {
        self.status.as_deref() == Some("True")
    }
}

/// The entry of that type.
pub fn find_condition<'a>(conditions: &'a [Condition], type_: &str) -> Option<&'a Condition> {
    conditions.iter().find(|condition| condition.type_.as_deref() == Some(type_))
}

/// Adds or updates one entry, and keeps the others. `last_transition_time` moves to `now` only when
/// the status changes.
pub fn set_condition(conditions: &mut Vec<Condition>, mut condition: Condition, now: Time) {
    condition.last_transition_time = Some(now.whole_seconds());
    match conditions.iter_mut().find(|entry| entry.type_ == condition.type_) {
        None => conditions.push(condition),
        Some(entry) => {
            if entry.status == condition.status {
                condition.last_transition_time =
                    entry.last_transition_time.or(condition.last_transition_time);
            }
            *entry = Condition { unknown_fields: std::mem::take(&mut entry.unknown_fields), ..condition };
        }
    }
}
