//! Runs the built plugin through the real ABI and the host's own caches and checks, with a fake API
//! server in memory. It is the test kit's `PluginRig`, which the manual describes.
//!
//! For `cargo test` to build the plugin's file, its `crate-type` must have `rlib` beside `cdylib`.
//! A call that fails panics, and so fails the test.

mod library;
mod webhooks;

use serde::Deserialize;
use serde_json::{json, Value};

use crate::{Bytes, Data, Duration, Error, HttpRequest, HttpResponse, Key, Kind, Level, Resource, Time};
pub use webhooks::{AdmissionCall, AdmissionResult};

/// How one reconcile ended.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// The controller's name.
    pub controller: String,
    /// As `namespace/name`.
    pub key: String,
    /// If it failed.
    pub error: Option<Error>,
    /// If it asked to run again.
    pub requeue_after: Option<Duration>,
}

impl Outcome {
    /// It neither failed nor asked to run again.
    pub fn done(&self) -> bool {
        self.error.is_none() && self.requeue_after.is_none()
    }

    fn of(outcome: &Value) -> Outcome {
        let status: u32 = read(&outcome["status"]);
        Outcome {
            controller: read(&outcome["controller"]),
            key: read(&outcome["key"]),
            error: (status != 0).then(|| Error::from_reply(status, outcome)),
            requeue_after: outcome["requeueAfterMs"].as_i64().map(Duration::from_millis),
        }
    }
}

/// A write that got past the host's checks, whether or not it then succeeded.
#[derive(Clone, Debug, Deserialize)]
#[allow(missing_docs)]
pub struct Write {
    pub verb: String,
    pub resource: String,
    pub subresource: String,
    pub key: String,
    pub body: Value,
    pub code: u16,
}

/// An Event that the plugin recorded.
#[derive(Clone, Debug, Deserialize)]
#[allow(missing_docs)]
pub struct Event {
    pub object: Value,
    #[serde(rename = "type")]
    pub type_: String,
    pub reason: String,
    pub message: String,
}

/// A line that the plugin logged.
#[derive(Clone, Debug, Deserialize)]
#[allow(missing_docs)]
pub struct LogLine {
    pub level: Level,
    pub message: String,
    pub fields: Value,
}

#[track_caller]
fn read<T: serde::de::DeserializeOwned>(value: &Value) -> T {
    match crate::from_value(value) {
        Ok(typed) => typed,
        Err(error) => panic!("{error}"),
    }
}

fn describe(resource: &Resource) -> Value {
    json!({"group": resource.group, "version": resource.version, "plural": resource.plural, "kind": resource.kind, "namespaced": resource.namespaced})
}

/// One instance of a plugin, with its own fake cluster. The plugin starts and leads at the first
/// reconcile. Keys are written `namespace/name`.
pub struct Rig(library::Handle);

impl Rig {
    /// Loads the plugin of the Cargo package `package`, which is usually `env!("CARGO_PKG_NAME")`.
    #[track_caller]
    pub fn new(package: &str, settings: Value) -> Rig {
        match Rig::try_new(package, settings) {
            Ok(rig) => rig,
            Err(error) => panic!("{error}"),
        }
    }

    /// The same, but wrong settings are an error.
    pub fn try_new(package: &str, settings: Value) -> crate::Result<Rig> {
        let path = std::env::current_exe()?.with_file_name(format!("lib{}.so", package.replace('-', "_")));
        let rig = Rig(library::Handle::new()?);
        rig.0.call(&json!({"call": "open", "path": path, "name": package, "config": settings}))?;
        Ok(rig)
    }

    #[track_caller]
    fn call(&self, name: &str, mut request: Value) -> Value {
        request["call"] = name.into();
        match self.0.call(&request) {
            Ok(value) => value,
            Err(error) => panic!("{error}"),
        }
    }

    #[track_caller]
    fn on(&self, name: &str, resource: &Resource, key: &str, value: Value) -> Value {
        self.call(name, json!({"resource": describe(resource), "key": key, "value": value}))
    }

    #[track_caller]
    fn outcomes(&self, name: &str, request: Value) -> Vec<Outcome> {
        crate::json::items(&self.call(name, request)).iter().map(Outcome::of).collect()
    }

    /// Creates the object or replaces its content, as another client would. Gives what is stored.
    #[track_caller]
    pub fn put<T: Kind>(&self, object: &T) -> T {
        read(&self.put_json(&T::RESOURCE, json!(object)))
    }

    /// The same with JSON, which may have fields that no type of yours has.
    #[track_caller]
    pub fn put_json(&self, resource: &Resource, object: Value) -> Value {
        self.on("put", resource, "", object)
    }

    /// Applies a merge patch, as another client would.
    #[track_caller]
    pub fn merge(&self, resource: &Resource, key: &str, patch: Value) {
        self.on("merge", resource, key, patch);
    }

    /// An object with finalizers only becomes terminating.
    #[track_caller]
    pub fn delete(&self, resource: &Resource, key: &str) {
        self.on("delete", resource, key, Value::Null);
    }

    /// `None` if there is none.
    #[track_caller]
    pub fn get<T: Kind>(&self, key: &str) -> Option<T> {
        read(&self.get_json(&T::RESOURCE, key))
    }

    /// Null if there is none.
    #[track_caller]
    pub fn get_json(&self, resource: &Resource, key: &str) -> Value {
        self.on("get", resource, key, Value::Null)
    }

    /// As a generated type, or as [`Value`].
    #[track_caller]
    pub fn list<T: Data>(&self, resource: &Resource) -> Vec<T> {
        read(&self.on("list", resource, "", Value::Null))
    }

    /// Each CustomResourceDefinition in the text. Those that the plugin carries are installed already.
    #[track_caller]
    pub fn install_crds(&self, yaml: &str) {
        self.call("installCrds", json!({"value": yaml}));
    }

    /// The next `times` calls with that verb and plural name fail with the HTTP status `code`. An empty
    /// text matches any call.
    pub fn inject(&self, verb: &str, resource: &str, code: u16, times: u32) {
        self.call("inject", json!({"verb": verb, "plural": resource, "code": code, "times": times}));
    }

    /// While they are held, the caches fall behind, as they do behind a slow watch.
    pub fn hold_watches(&self, held: bool) {
        self.call("holdWatches", json!({"value": held}));
    }

    /// While they are denied, the watches of `resource` in `namespace`, or with `""` all, are not synced.
    pub fn deny_watches(&self, resource: &Resource, namespace: &str, denied: bool) {
        self.on("denyWatches", resource, namespace, denied.into());
    }

    /// Answers the plugin's outbound HTTP.
    pub fn serve_http(&mut self, mut server: impl FnMut(HttpRequest) -> HttpResponse + Send + 'static) {
        self.0.serve_http(Box::new(move |call| {
            let response = server(HttpRequest { method: read(&call["method"]), url: read(&call["url"]), headers: read(&call["headers"]), body: read::<Bytes>(&call["bodyBase64"]).0, ..Default::default() });
            json!({"status": response.status, "headers": response.headers, "bodyBase64": Bytes(response.body)})
        }));
    }

    /// One reconcile by the first controller, whether or not the key is queued.
    #[track_caller]
    pub fn reconcile(&self, key: &str) -> Outcome {
        Outcome::of(&self.call("reconcile", json!({"key": Key::from(key).to_string()})))
    }

    /// Runs what is queued, and what that queues. Failed and delayed keys keep waiting.
    #[track_caller]
    pub fn settle(&self) -> Vec<Outcome> {
        self.outcomes("settle", json!({}))
    }

    /// Makes failed and delayed keys due, and settles. The clock stays.
    #[track_caller]
    pub fn retry(&self) -> Vec<Outcome> {
        self.outcomes("retry", json!({}))
    }

    /// Moves the plugin's clock, and runs each key and task at the time when it is due.
    #[track_caller]
    pub fn advance(&self, duration: impl Into<Duration>) -> Vec<Outcome> {
        self.outcomes("advance", json!({"value": duration.into().nanos}))
    }

    /// What `Client::now` gives.
    pub fn now(&self) -> Time {
        Time { unix_micros: read(&self.call("now", json!({}))) }
    }

    /// Makes the plugin a standby, or the leader again.
    #[track_caller]
    pub fn set_leading(&self, leading: bool) {
        self.call("setLeading", json!({"value": leading}));
    }

    /// The last error of the readiness check. Empty if that passed, or there is none.
    pub fn why_not_ready(&self) -> String {
        read(&self.call("whyNotReady", json!({})))
    }

    /// As the plugin gives it for these settings.
    pub fn manifest(&self) -> Value {
        self.call("manifest", json!({}))
    }

    /// What is new since the last call, oldest first.
    pub fn take_writes(&self) -> Vec<Write> {
        read(&self.call("takeWrites", json!({})))
    }

    /// What is new since the last call, oldest first.
    pub fn take_events(&self) -> Vec<Event> {
        read(&self.call("takeEvents", json!({})))
    }

    /// What is new since the last call, oldest first.
    pub fn take_logs(&self) -> Vec<LogLine> {
        read(&self.call("takeLogs", json!({})))
    }

    /// What is new since the last call, oldest first.
    pub fn take_task_failures(&self) -> Vec<String> {
        read(&self.call("takeTaskFailures", json!({})))
    }

    /// A counter's or gauge's value, or a histogram's sum.
    #[track_caller]
    pub fn metric(&self, name: &str, labels: &[&str]) -> Option<f64> {
        read(&self.call("metric", json!({"name": name, "value": labels})))
    }
}
