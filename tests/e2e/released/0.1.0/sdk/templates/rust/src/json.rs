//! A JSON value, with a parser (`str::parse`) and a printer (`to_string`).

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter, Write};
use std::ops::Index;
use std::str::FromStr;

/// Deeper than any object that the host hands out, and shallow enough for a thread's stack.
const MAX_DEPTH: usize = 512;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Json {
    Null,
    Bool(bool),
    /// Kept as text, so that no digit is lost.
    Number(String),
    String(String),
    Array(Vec<Json>),
    Object(BTreeMap<String, Json>),
}

/// Builds a value: `json!({"name": name, "ports": [80, (base + 1)]})`. An expression of more than
/// one token needs parentheses.
#[macro_export]
macro_rules! json {
    ({ $($key:tt : $value:tt),* $(,)? }) => {
        $crate::json::Json::Object([$(($key.to_string(), $crate::json!($value))),*].into())
    };
    ([ $($value:tt),* $(,)? ]) => {
        $crate::json::Json::Array(vec![$($crate::json!($value)),*])
    };
    ($value:expr) => {
        $crate::json::Json::from($value)
    };
}

impl Json {
    pub fn as_str(&self) -> Option<&str> {
        match self {
            Json::String(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_i64(&self) -> Option<i64> {
        match self {
            Json::Number(text) => text.parse().ok(),
            _ => None,
        }
    }

    pub fn as_array(&self) -> Option<&[Json]> {
        match self {
            Json::Array(elements) => Some(elements),
            _ => None,
        }
    }

    pub fn as_object(&self) -> Option<&BTreeMap<String, Json>> {
        match self {
            Json::Object(members) => Some(members),
            _ => None,
        }
    }
}

/// A missing member reads as `Null`, so look-ups can be chained.
impl Index<&str> for Json {
    type Output = Json;

    fn index(&self, key: &str) -> &Json {
        let member = self.as_object().and_then(|members| members.get(key));
        member.unwrap_or(&Json::Null)
    }
}

impl From<bool> for Json {
    fn from(value: bool) -> Json {
        Json::Bool(value)
    }
}

impl From<i64> for Json {
    fn from(value: i64) -> Json {
        Json::Number(value.to_string())
    }
}

impl From<&str> for Json {
    fn from(value: &str) -> Json {
        Json::String(value.to_string())
    }
}

impl From<String> for Json {
    fn from(value: String) -> Json {
        Json::String(value)
    }
}

impl From<&Json> for Json {
    fn from(value: &Json) -> Json {
        value.clone()
    }
}

impl Display for Json {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let comma = |position| if position == 0 { "" } else { "," };
        match self {
            Json::Null => out.write_str("null"),
            Json::Bool(value) => write!(out, "{value}"),
            Json::Number(text) => out.write_str(text),
            Json::String(text) => write!(out, "{}", Quoted(text)),
            Json::Array(elements) => {
                out.write_char('[')?;
                for (position, element) in elements.iter().enumerate() {
                    write!(out, "{}{element}", comma(position))?;
                }
                out.write_char(']')
            }
            Json::Object(members) => {
                out.write_char('{')?;
                for (position, (key, value)) in members.iter().enumerate() {
                    write!(out, "{}{}:{value}", comma(position), Quoted(key))?;
                }
                out.write_char('}')
            }
        }
    }
}

struct Quoted<'a>(&'a str);

impl Display for Quoted<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        out.write_char('"')?;
        for c in self.0.chars() {
            match c {
                '"' | '\\' => write!(out, "\\{c}")?,
                '\0'..='\x1f' => write!(out, "\\u{:04x}", u32::from(c))?,
                _ => out.write_char(c)?,
            }
        }
        out.write_char('"')
    }
}

impl FromStr for Json {
    type Err = String;

    fn from_str(text: &str) -> Result<Json, String> {
        let mut parser = Parser { rest: text };
        match parser.value(0) {
            Some(value) if parser.rest.trim_start_matches(is_space).is_empty() => Ok(value),
            _ => {
                let position = text.len() - parser.rest.len();
                Err(format!("malformed JSON at byte {position}"))
            }
        }
    }
}

fn is_space(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\r' | '\n')
}

/// Each method takes its part off `rest`, or gives `None` where the text is malformed.
struct Parser<'a> {
    rest: &'a str,
}

impl Parser<'_> {
    fn value(&mut self, depth: usize) -> Option<Json> {
        if depth > MAX_DEPTH {
            None
        } else if self.token("{") {
            let member = |parser: &mut Self| parser.member(depth + 1);
            Some(Json::Object(self.list("}", member)?.into_iter().collect()))
        } else if self.token("[") {
            let element = |parser: &mut Self| parser.value(depth + 1);
            self.list("]", element).map(Json::Array)
        } else if self.rest.starts_with('"') {
            self.string().map(Json::String)
        } else if self.token("true") {
            Some(Json::Bool(true))
        } else if self.token("false") {
            Some(Json::Bool(false))
        } else if self.token("null") {
            Some(Json::Null)
        } else {
            self.number()
        }
    }

    fn list<T>(&mut self, end: &str, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.token(end) {
            (items.is_empty() || self.token(",")).then_some(())?;
            items.push(item(self)?);
        }
        Some(items)
    }

    fn member(&mut self, depth: usize) -> Option<(String, Json)> {
        let key = self.string()?;
        self.token(":").then_some(())?;
        Some((key, self.value(depth)?))
    }

    fn number(&mut self) -> Option<Json> {
        let start = self.rest;
        self.take("-");
        if !self.take("0") {
            self.digits()?;
        }
        if self.take(".") {
            self.digits()?;
        }
        if self.take("e") || self.take("E") {
            let _sign = self.take("+") || self.take("-");
            self.digits()?;
        }
        let length = start.len() - self.rest.len();
        Some(Json::Number(start[..length].to_string()))
    }

    fn digits(&mut self) -> Option<()> {
        let before = self.rest.len();
        self.rest = self.rest.trim_start_matches(|c: char| c.is_ascii_digit());
        (self.rest.len() < before).then_some(())
    }

    fn string(&mut self) -> Option<String> {
        self.token("\"").then_some(())?;
        let mut text = String::new();
        loop {
            match self.next_char()? {
                '"' => return Some(text),
                '\0'..='\x1f' => return None,
                '\\' => self.escape(&mut text)?,
                c => text.push(c),
            }
        }
    }

    fn escape(&mut self, text: &mut String) -> Option<()> {
        match self.next_char()? {
            'u' => {
                // A character beyond 16 bits is two escapes in a row.
                let mut units = vec![self.code_unit()?];
                while self.take("\\u") {
                    units.push(self.code_unit()?);
                }
                text.push_str(&String::from_utf16_lossy(&units));
            }
            'b' => text.push('\x08'),
            'f' => text.push('\x0c'),
            'n' => text.push('\n'),
            'r' => text.push('\r'),
            't' => text.push('\t'),
            c @ ('"' | '\\' | '/') => text.push(c),
            _ => return None,
        }
        Some(())
    }

    fn code_unit(&mut self) -> Option<u16> {
        (0..4).try_fold(0, |unit, _| {
            Some(unit * 16 + self.next_char()?.to_digit(16)? as u16)
        })
    }

    fn next_char(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    /// Skips white space, and takes `text` if it comes next.
    fn token(&mut self, text: &str) -> bool {
        self.rest = self.rest.trim_start_matches(is_space);
        self.take(text)
    }

    fn take(&mut self, text: &str) -> bool {
        let after = self.rest.strip_prefix(text);
        self.rest = after.unwrap_or(self.rest);
        after.is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn printing_gives_back_what_was_parsed() {
        let text = r#"{"a":[9007199254740993,-0.5e+3,true,null,{}],"b":"\"\\\u000aé"}"#;
        assert_eq!(text.parse::<Json>().unwrap().to_string(), text);
    }

    #[test]
    fn escapes_are_decoded() {
        let text = r#" "\n\/\u00e9\ud83d\ude00\ud83d" "#;
        assert_eq!(text.parse(), Ok(json!("\n/é\u{1f600}\u{fffd}")));
    }

    #[test]
    fn malformed_text_is_refused() {
        let deep = "[".repeat(100_000);
        let texts = ["", "[1,]", "[1 2]", "{1:2}", "01", "1.", "\"\\x\"", "\"a"];
        for text in texts.into_iter().chain([deep.as_str()]) {
            assert!(text.parse::<Json>().is_err(), "{text:.20}");
        }
    }
}
