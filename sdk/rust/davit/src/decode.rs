//! Reads a `Value` as serde_json does, but an error has the field's path, and never its value, which
//! may be a secret.

use std::fmt;

use serde::de::value::{MapDeserializer, SeqDeserializer, StrDeserializer};
use serde::de::{self, DeserializeOwned, Deserializer, Expected, IntoDeserializer, Unexpected, Visitor};
use serde_json::Value;

use crate::error::{Error, ErrorKind, Result};
use crate::resource::{Key, Resource};

/// Converts untyped JSON to a generated type, or to any other serde type. If a value is of another
/// type, the error is `Invalid`, and has the field's path.
pub fn from_value<T: DeserializeOwned>(value: &Value) -> Result<T> {
    T::deserialize(Node { value, step: None }).map_err(|mut mismatch| {
        mismatch.path.reverse();
        let colon = if mismatch.path.is_empty() { "" } else { ": " };
        Error::of(ErrorKind::Invalid, format!("{}{colon}{mismatch}", crate::path::format(&mismatch.path)))
    })
}

/// The same, with the object's name in the error.
pub fn decode<T: DeserializeOwned>(resource: &Resource, object: &Value) -> Result<T> {
    from_value(object).map_err(|error| {
        Error::of(error.kind(), format!("{} {}: {error}", resource.plural, Key::of_value(object)))
    })
}

#[derive(Debug)]
struct Mismatch {
    path: Vec<String>, // Innermost first.
    message: String,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Mismatch {}

impl de::Error for Mismatch {
    fn custom<T: fmt::Display>(message: T) -> Mismatch {
        Mismatch { path: Vec::new(), message: message.to_string() }
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Mismatch {
        let found = match found {
            Unexpected::Bool(_) => "a boolean",
            Unexpected::Unsigned(_) | Unexpected::Signed(_) | Unexpected::Float(_) => "a number",
            Unexpected::Str(_) => "a string",
            Unexpected::Seq => "a list",
            Unexpected::Map => "an object",
            _ => "null",
        };
        Mismatch::custom(format!("is {found}, but must be {expected}"))
    }

    fn invalid_value(found: Unexpected<'_>, expected: &dyn Expected) -> Mismatch {
        Mismatch::invalid_type(found, expected)
    }
}

#[derive(Clone, Copy)]
enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

/// A value, and the way to it from its parent.
struct Node<'a> {
    value: &'a Value,
    step: Option<Step<'a>>,
}

type Visited<T> = std::result::Result<T, Mismatch>;

impl<'a> Node<'a> {
    fn within<T>(self, read: impl FnOnce(Node<'a>) -> Visited<T>) -> Visited<T> {
        read(Node { step: None, ..self }).map_err(|mut mismatch| {
            mismatch.path.extend(self.step.map(|step| match step {
                Step::Key(key) => key.to_owned(),
                Step::Index(index) => format!("[{index}]"),
            }));
            mismatch
        })
    }
}

impl<'de> IntoDeserializer<'de, Mismatch> for Node<'de> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for Node<'de> {
    type Error = Mismatch;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Visited<V::Value> {
        self.within(|node| match node.value {
            Value::Null => visitor.visit_unit(),
            Value::Bool(flag) => visitor.visit_bool(*flag),
            Value::Number(number) => match (number.as_i64(), number.as_u64()) {
                (Some(signed), _) => visitor.visit_i64(signed),
                (_, Some(unsigned)) => visitor.visit_u64(unsigned),
                _ => visitor.visit_f64(number.as_f64().unwrap_or_default()),
            },
            Value::String(text) => visitor.visit_borrowed_str(text),
            Value::Array(items) => {
                let nodes = items
                    .iter()
                    .enumerate()
                    .map(|(index, value)| Node { value, step: Some(Step::Index(index)) });
                visitor.visit_seq(SeqDeserializer::new(nodes))
            }
            Value::Object(members) => {
                let nodes = members
                    .iter()
                    .map(|(key, value)| (key.as_str(), Node { value, step: Some(Step::Key(key)) }));
                visitor.visit_map(MapDeserializer::new(nodes))
            }
        })
    }

    /// The API server takes 2.0 for an integer.
    fn deserialize_i64<V: Visitor<'de>>(self, visitor: V) -> Visited<V::Value> {
        match self.value.as_f64() {
            Some(number) if self.value.is_f64() && number.fract() == 0.0 && number.abs() < 1e15 => {
                visitor.visit_i64(number as i64)
            }
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Visited<V::Value> {
        self.within(|node| if node.value.is_null() { visitor.visit_none() } else { visitor.visit_some(node) })
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Visited<V::Value> {
        self.within(|node| visitor.visit_newtype_struct(node))
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Visited<V::Value> {
        match self.value.as_str() {
            Some(text) => self.within(|_| visitor.visit_enum(StrDeserializer::new(text))),
            None => self.deserialize_any(visitor),
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct seq
        tuple tuple_struct map struct identifier ignored_any
    }
}

/// Deserializes a string or a number with `parse`. The error then has this value's own path.
pub fn scalar<'de, D: Deserializer<'de>, T>(
    deserializer: D,
    expected: &'static str,
    parse: fn(Value) -> Option<T>,
) -> std::result::Result<T, D::Error> {
    struct Scalar<T>(&'static str, fn(Value) -> Option<T>);

    impl<T> Visitor<'_> for Scalar<T> {
        type Value = T;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str(self.0)
        }
        fn visit_str<E: de::Error>(self, text: &str) -> std::result::Result<T, E> {
            self.1(text.into()).ok_or_else(|| E::invalid_value(Unexpected::Str(text), &self))
        }
        fn visit_i64<E: de::Error>(self, number: i64) -> std::result::Result<T, E> {
            self.1(number.into()).ok_or_else(|| E::invalid_value(Unexpected::Signed(number), &self))
        }
        fn visit_u64<E: de::Error>(self, number: u64) -> std::result::Result<T, E> {
            self.1(number.into()).ok_or_else(|| E::invalid_value(Unexpected::Unsigned(number), &self))
        }
        fn visit_f64<E: de::Error>(self, number: f64) -> std::result::Result<T, E> {
            self.1(number.into()).ok_or_else(|| E::invalid_value(Unexpected::Float(number), &self))
        }
    }

    deserializer.deserialize_any(Scalar(expected, parse))
}
