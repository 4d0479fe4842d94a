//! The types of fields that JSON alone does not tell apart.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use crate::decode::scalar;

/// A map in an object, such as its labels.
pub type Map<T> = BTreeMap<String, T>;

/// A number or a string, such as a port's number or name, or 3 or "25%".
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
#[allow(missing_docs)]
pub enum IntOrString {
    Int(i64),
    String(String),
}

impl IntOrString {
    /// The number, or that percentage of `total`. `None` for any other string.
    pub fn scaled(&self, total: i64, round_up: bool) -> Option<i64> {
        match self {
            IntOrString::Int(number) => Some(*number),
            IntOrString::String(text) => {
                let percent: u32 = text.strip_suffix('%')?.parse().ok()?;
                Some(total.checked_mul(percent.into())?.checked_add(if round_up { 99 } else { 0 })? / 100)
            }
        }
    }
}

impl From<i64> for IntOrString {
    fn from(number: i64) -> IntOrString {
        IntOrString::Int(number)
    }
}

impl From<&str> for IntOrString {
    fn from(text: &str) -> IntOrString {
        IntOrString::String(text.to_owned())
    }
}

impl<'de> Deserialize<'de> for IntOrString {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        scalar(deserializer, "an integer or a string", |value| {
            value.as_i64().map(Self::from).or_else(|| value.as_str().map(Self::from))
        })
    }
}

/// Any bytes, such as a value in a Secret. In JSON they are base64.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Bytes(pub Vec<u8>);

const ALPHABET: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

impl Bytes {
    fn to_base64(&self) -> String {
        let mut text = String::new();
        for chunk in self.0.chunks(3) {
            let bits = (0..3).fold(0, |bits, i| bits << 8 | usize::from(chunk.get(i).copied().unwrap_or(0)));
            text.extend((0..4).map(|i| {
                if i <= chunk.len() {
                    char::from(ALPHABET[bits >> (18 - 6 * i) & 63])
                } else {
                    '='
                }
            }));
        }
        text
    }

    fn from_base64(text: &str) -> Option<Bytes> {
        let text = text.replace(['\r', '\n'], "");
        let digits = text.trim_end_matches('=');
        if text.len() % 4 != 0 || text.len() - digits.len() > 2 {
            return None;
        }
        let mut bytes = Vec::new();
        let mut bits = 0;
        for (i, digit) in digits.bytes().enumerate() {
            bits = (bits << 6 | ALPHABET.iter().position(|letter| *letter == digit)?) & 0xfff;
            if i % 4 != 0 {
                bytes.push((bits >> (6 - 2 * (i % 4))) as u8);
            }
        }
        Some(Bytes(bytes))
    }
}

impl From<&str> for Bytes {
    fn from(text: &str) -> Bytes {
        Bytes(text.into())
    }
}

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.to_base64())
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        scalar(deserializer, "base64", |value: Value| Bytes::from_base64(value.as_str()?))
    }
}

/// For a nullable field: reads null as `Some(None)`, so that it differs from an absent one.
pub fn nullable<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Option<Option<T>>, D::Error> {
    Option::deserialize(deserializer).map(Some)
}

/// One shared default value for each type.
pub fn empty<T: Any + Default + Send + Sync>() -> &'static T {
    static VALUES: Mutex<Vec<&'static (dyn Any + Send + Sync)>> = Mutex::new(Vec::new());
    let mut values = VALUES.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(known) = values.iter().copied().find_map(|value| value.downcast_ref()) {
        return known;
    }
    let value: &T = Box::leak(Box::default());
    values.push(value);
    value
}
