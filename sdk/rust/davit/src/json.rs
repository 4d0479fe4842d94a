//! Helpers for untyped JSON.

use serde_json::{json, Map, Value};

/// `""` for anything but a string.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Empty for anything but an array.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// None for anything but an object.
pub fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

pub fn size(value: &Value) -> usize {
    value.as_object().map_or(items(value).len(), Map::len)
}

/// First makes `list` an array, if it is none.
pub fn push(list: &mut Value, item: Value) {
    match list {
        Value::Array(items) => items.push(item),
        other => *other = json!([item]),
    }
}

pub fn at<'a>(value: &'a Value, path: &[String]) -> &'a Value {
    path.iter().fold(value, |parent, key| &parent[key])
}

/// Applies a merge patch (RFC 7386).
pub fn merge(target: &mut Value, patch: &Value) {
    if !patch.is_object() {
        *target = patch.clone();
        return;
    }
    if !target.is_object() {
        *target = json!({});
    }
    for (key, value) in members(patch) {
        merge(&mut target[key], value);
        if let (Value::Null, Value::Object(members)) = (value, &mut *target) {
            members.remove(key);
        }
    }
}

/// The merge patch that turns `from` into `to`.
pub fn difference(from: &Value, to: &Value) -> Value {
    if !from.is_object() || !to.is_object() {
        return to.clone();
    }
    let removed =
        members(from).filter(|(key, _)| to.get(key).is_none()).map(|(key, _)| (key.clone(), Value::Null));
    let changed = members(to)
        .filter(|(key, value)| from[key] != **value)
        .map(|(key, value)| (key.clone(), difference(&from[key], value)));
    Value::Object(removed.chain(changed).collect())
}

/// 64-bit FNV-1a as 16 hex digits: the same in every version, and no defence against an attacker.
pub fn stable_hash(bytes: impl AsRef<[u8]>) -> String {
    let step = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
    format!("{:016x}", bytes.as_ref().iter().fold(0xcbf2_9ce4_8422_2325, step))
}
