use std::fmt;

use serde::Deserialize;
use serde_json::Value;

/// The result of a call, or of a plugin's function.
pub type Result<T = ()> = std::result::Result<T, Error>;

/// What went wrong. `davit/abi.h` says when each occurs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum ErrorKind {
    Other = 1,
    Unsupported,
    BadRequest,
    BadHandle,
    NotFound,
    Conflict,
    AlreadyExists,
    Invalid,
    Forbidden,
    Undeclared,
    NotLeader,
    Cancelled,
    Unavailable,
    DryRun,
    NotSynced,
    TooLarge,
    Terminal,
    Panic,
}

impl ErrorKind {
    pub(crate) fn status(self) -> u32 {
        self as u32
    }

    fn from_status(status: u32) -> ErrorKind {
        use ErrorKind::*;
        let known = [
            Unsupported,
            BadRequest,
            BadHandle,
            NotFound,
            Conflict,
            AlreadyExists,
            Invalid,
            Forbidden,
            Undeclared,
            NotLeader,
            Cancelled,
            Unavailable,
            DryRun,
            NotSynced,
            TooLarge,
            Terminal,
            Panic,
        ];
        known.into_iter().find(|kind| kind.status() == status).unwrap_or(Other)
    }
}

/// One thing that the API server found wrong, as in `metav1.StatusCause`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct Cause {
    /// Such as `FieldValueRequired`.
    pub reason: String,
    /// For people.
    pub message: String,
    /// Such as `spec.replicas`.
    pub field: String,
}

/// A failure. One that a reconcile returns is retried with backoff, unless it is terminal.
///
/// `?` converts any `std::error::Error` to it. For that reason it does not implement that trait.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    message: String,
    http_code: Option<u16>,
    reason: String,
    causes: Vec<Cause>,
    setting: Option<Vec<String>>,
}

impl Error {
    /// An ordinary failure.
    pub fn new(message: impl Into<String>) -> Error {
        Error::of(ErrorKind::Other, message)
    }

    /// For a reconcile that a retry would not help.
    pub fn terminal(message: impl Into<String>) -> Error {
        Error::of(ErrorKind::Terminal, message)
    }

    /// For `Plugin::new` and `Plugin::start`. The host shows the file and line of the setting, whose
    /// `path` is as in the config file.
    pub fn invalid_setting(path: &str, problem: impl Into<String>) -> Error {
        let mut error = Error::of(ErrorKind::Invalid, problem);
        error.0.setting = Some(path.split('.').map(String::from).collect());
        error
    }

    pub(crate) fn of(kind: ErrorKind, message: impl Into<String>) -> Error {
        Error(Box::new(Details {
            kind,
            message: message.into(),
            http_code: None,
            reason: String::new(),
            causes: Vec::new(),
            setting: None,
        }))
    }

    pub(crate) fn from_reply(status: u32, reply: &Value) -> Error {
        let kind = ErrorKind::from_status(status);
        let mut error =
            Error::of(kind, reply["message"].as_str().map_or_else(|| format!("{kind:?}"), String::from));
        error.0.http_code = u16::deserialize(&reply["code"]).ok().filter(|code| *code != 0);
        error.0.reason = String::deserialize(&reply["reason"]).unwrap_or_default();
        error.0.causes = Vec::deserialize(&reply["details"]["causes"]).unwrap_or_default();
        error
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The API server's HTTP status, if the error is its answer.
    pub fn http_code(&self) -> Option<u16> {
        self.0.http_code
    }

    /// The API server's reason, such as `Expired`. Empty if it gave none.
    pub fn reason(&self) -> &str {
        &self.0.reason
    }

    /// The fields that the API server refused.
    pub fn causes(&self) -> &[Cause] {
        &self.0.causes
    }

    pub(crate) fn setting(&self) -> Option<&[String]> {
        self.0.setting.as_deref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl<E: std::error::Error> From<E> for Error {
    fn from(error: E) -> Error {
        Error::new(error.to_string())
    }
}

/// Turns "no such object" from an error into `None`.
pub(crate) fn if_found<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
