use crate::error::{Error, ErrorKind, Result};

/// Keys from an object's root. `*` steps through a list.
pub type Path = Vec<String>;

/// Reads text such as `spec.ports[*].name` or `metadata.labels["a.b/c"]`.
pub fn parse(text: &str) -> Result<Path> {
    let mut keys = Vec::new();
    let mut rest = text;
    while !rest.is_empty() {
        let (key, after) = take_key(rest, keys.is_empty()).ok_or_else(|| {
            let advice = r#"write it like spec.ports[*].name or metadata.labels["a.b/c"]"#;
            Error::of(ErrorKind::BadRequest, format!("malformed path {text}: {advice}"))
        })?;
        keys.push(key.to_owned());
        rest = after;
    }
    Ok(keys)
}

fn take_key(text: &str, first: bool) -> Option<(&str, &str)> {
    if let Some(quoted) = text.strip_prefix("[\"") {
        return quoted.split_once("\"]");
    }
    if let Some(after) = text.strip_prefix("[*]") {
        return Some(("*", after));
    }
    let text = if first { text } else { text.strip_prefix('.')? };
    let end = text.find(['.', '[', ']', '"']).unwrap_or(text.len());
    (end > 0).then(|| text.split_at(end))
}

/// The reverse of `parse`, for messages.
pub fn format(path: &[String]) -> String {
    let mut text = String::new();
    for key in path {
        if key.starts_with('[') {
            text += key;
        } else if key.is_empty() || key.contains(['.', '/', '[', ']', ' ']) {
            text += &format!("[{key:?}]");
        } else {
            text += &format!("{}{key}", if text.is_empty() { "" } else { "." });
        }
    }
    text
}
