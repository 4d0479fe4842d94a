use serde::{Deserialize, Serialize};
use serde_json::{json, Value};

use super::{describe, read, Rig};
use crate::{Cause, Kind, Operation, Resource};

/// A request for the plugin's admission webhooks.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[allow(missing_docs)]
pub struct AdmissionCall {
    /// Null for a delete.
    pub object: Value,
    /// Null for a create.
    pub old_object: Value,
    pub user: String,
    pub groups: Vec<String>,
    pub dry_run: bool,
    pub subresource: String,
    /// By default it follows from which objects are given.
    pub operation: Option<Operation>,
}

/// What the API server would make of their answers.
#[derive(Clone, Debug, Deserialize)]
#[allow(missing_docs)]
pub struct AdmissionResult {
    pub allowed: bool,
    /// 403 or, with a field, 422 for a denial; 500 for a failure.
    pub code: u16,
    pub message: String,
    pub causes: Vec<Cause>,
    pub warnings: Vec<String>,
    /// As the mutating webhooks left it.
    pub object: Value,
}

impl Rig {
    /// Calls the mutating webhooks that match, and then the validating ones, until one refuses. It stores
    /// nothing. Of what decides a match, it ignores the namespace and the match conditions.
    #[track_caller]
    pub fn admit(&self, resource: &Resource, call: &AdmissionCall) -> AdmissionResult {
        read(&self.on("admit", resource, "", json!(call)))
    }

    /// Calls the plugin's conversion webhook.
    #[track_caller]
    pub fn convert<From: Kind, To: Kind>(&self, object: &From) -> To {
        read(&self.convert_json(&From::RESOURCE, json!(object), &To::RESOURCE.version))
    }

    /// The same with JSON. `object` is of the version in `resource`.
    #[track_caller]
    pub fn convert_json(&self, resource: &Resource, object: Value, version: &str) -> Value {
        self.call("convert", json!({"resource": describe(resource), "value": object, "version": version}))
    }
}
