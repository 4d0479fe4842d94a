use serde::{de::DeserializeOwned, Serialize};
use serde_json::{json, Value};

use crate::time::Duration;
use crate::values::Map;

/// The type of a setting. [`settings!`](crate::settings!) implements it for a struct, and `()` is for a
/// plugin with no settings.
pub trait Setting: DeserializeOwned + Serialize {
    /// Whether the config may leave it out though it has no default.
    const OPTIONAL: bool = false;

    /// Its JSON Schema, which the host checks the config against.
    fn schema() -> Value;

    /// From the config, in which the host has filled in the defaults.
    fn read(config: &Value) -> crate::Result<Self> {
        crate::from_value(config)
    }
}

impl Setting for () {
    fn schema() -> Value {
        json!({"type": "object"})
    }

    fn read(_config: &Value) -> crate::Result {
        Ok(())
    }
}

macro_rules! scalars {
    ($($type:ty => $schema:tt,)*) => {$(
        impl Setting for $type {
            fn schema() -> Value {
                json!($schema)
            }
        }
    )*};
}

scalars! {
    String => {"type": "string"},
    bool => {"type": "boolean"},
    i64 => {"type": "integer"},
    u32 => {"type": "integer", "minimum": 0, "maximum": u32::MAX},
    usize => {"type": "integer", "minimum": 0},
    f64 => {"type": "number"},
    Duration => {"type": "string", "format": "duration"},
}

impl<T: Setting> Setting for Option<T> {
    const OPTIONAL: bool = true;

    fn schema() -> Value {
        T::schema()
    }
}

impl<T: Setting> Setting for Vec<T> {
    fn schema() -> Value {
        json!({"type": "array", "items": T::schema()})
    }
}

impl<T: Setting> Setting for Map<T> {
    fn schema() -> Value {
        json!({"type": "object", "additionalProperties": T::schema()})
    }
}

/// Adds one field of a struct to its schema.
pub fn add_property<T: Setting>(schema: &mut Value, field: &str, doc: &str, default: Option<T>) {
    let mut words = field.trim_start_matches("r#").split('_').filter(|word| !word.is_empty());
    let mut name = words.next().unwrap_or_default().to_owned();
    for word in words {
        let mut letters = word.chars();
        name.extend(letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters));
    }
    let mut property = T::schema();
    property["description"] = doc.trim().into();
    match json!(default) {
        Value::Null if T::OPTIONAL => {}
        Value::Null => crate::json::push(&mut schema["required"], name.as_str().into()),
        default => property["default"] = default,
    }
    schema["properties"][name] = property;
}
