//! Reads `metadata.managedFields`. The API server takes a field from its manager when someone else
//! changes or removes it, so a field that is still the manager's is as the manager applied it.
//!
//! A set of fields is a tree. Its keys are `f:NAME` for a member, `k:OBJECT` for the item of a list with
//! those key fields, `v:VALUE` for an item of a set, and `.` for the value itself.

use serde_json::Value;

use crate::json::{items, members, merge, size};

/// Who manages the fields at and below one place. Null where there are none.
#[derive(Clone, Copy)]
struct Managed<'a> {
    ours: &'a Value,
    others: &'a Value,
}

impl Managed<'_> {
    fn below(self, key: &str) -> Self {
        Managed { ours: &self.ours[key], others: &self.others[key] }
    }
}

fn count_parts(fields: &Value) -> usize {
    members(fields).filter(|(key, _)| *key != ".").count()
}

/// Whether the server may store `value` as an empty object.
fn is_blank(value: &Value) -> bool {
    match value {
        Value::Object(members) => members.values().all(is_blank),
        Value::Array(items) => items.is_empty(),
        other => other.is_null(),
    }
}

/// An item may leave a key field to its default, as a port does with its protocol.
fn has_key(item: &Value, key: &Value) -> bool {
    members(key).all(|(name, value)| item[name].is_null() || item[name] == *value)
}

fn are_items_still_managed(actual: &Value, applied: &Value, managed: Managed) -> bool {
    let is_intact = |name: &str, key: Value| {
        let stored = items(actual).iter().find(|item| has_key(item, &key));
        stored.map_or(false, |stored| {
            items(applied)
                .iter()
                .any(|item| has_key(item, &key) && is_still_managed(stored, item, managed.below(name)))
        })
    };
    count_parts(managed.ours) == size(applied)
        && members(managed.ours).all(|(name, _)| {
            name.strip_prefix("k:").map_or(true, |key| is_intact(name, key.parse().unwrap_or_default()))
        })
}

fn is_still_managed(actual: &Value, applied: &Value, managed: Managed) -> bool {
    let as_one_value = !managed.ours.is_null() && count_parts(managed.ours) == 0;
    match applied {
        Value::Null => true,
        Value::Array(_) if as_one_value => true,
        // An empty list with keys has no manager.
        Value::Array(list) if list.is_empty() => size(actual) == 0 || count_parts(managed.others) > 0,
        Value::Array(_) => are_items_still_managed(actual, applied, managed),
        _ if size(applied) == 0 => !managed.ours.is_null(),
        // An atomic object looks like one with no schema whose members were all changed or removed.
        _ if as_one_value => is_blank(applied) || (count_parts(managed.others) == 0 && size(actual) > 0),
        _ => members(applied)
            .all(|(key, value)| is_still_managed(&actual[key], value, managed.below(&format!("f:{key}")))),
    }
}

/// Whether the manager that applied `annotation` to `object` still has every field of `applied`.
pub fn is_still_as_applied(object: &Value, applied: &Value, annotation: &str) -> bool {
    let (mut ours, mut others) = (&Value::Null, Value::Null);
    for entry in items(&object["metadata"]["managedFields"]) {
        let fields = &entry["fieldsV1"];
        if entry["operation"] == "Apply"
            && fields["f:metadata"]["f:annotations"].get(format!("f:{annotation}")).is_some()
        {
            ours = fields;
        } else if fields.is_object() {
            merge(&mut others, fields);
        }
    }
    !ours.is_null() && is_still_managed(object, applied, Managed { ours, others: &others })
}
