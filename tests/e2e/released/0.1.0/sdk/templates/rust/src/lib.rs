//! Keeps an annotation on labelled ConfigMaps equal to the number of their entries.

#[macro_use]
pub mod json;
pub mod davit;
#[cfg(test)]
mod tests;

use davit::{if_found, op, HasTable, Host, Plugin, Result, Table};
use json::Json;

const ANNOTATION: &str = "davit.dev/keys";

struct KeyCounter;

impl Plugin for KeyCounter {
    fn manifest(_request: &Json) -> Result<Json> {
        Ok(json!({
            "name": (env!("CARGO_PKG_NAME")),
            "version": (env!("CARGO_PKG_VERSION")),
            "description": (env!("CARGO_PKG_DESCRIPTION")),
            "controllers": [{"name": "configmaps"}],
            "watches": [{
                "version": "v1",
                "resource": "configmaps",
                "labelSelector": "davit.dev/example=my-plugin",
                "fields": [["data"], ["metadata", "annotations", ANNOTATION]],
                "triggers": [{"controller": 0, "map": "self"}],
            }],
            "permissions": [{"resource": "configmaps", "verbs": ["patch"]}],
        }))
    }

    fn start(_host: &dyn Host, _request: &Json) -> Result<Self> {
        Ok(KeyCounter)
    }

    fn reconcile(&self, host: &dyn Host, request: &Json) -> Result<()> {
        let (namespace, name) = (&request["namespace"], &request["name"]);
        let key = json!({"watch": 0, "namespace": namespace, "name": name});
        let config_map = match if_found(host.invoke(op::CACHE_GET, &key))? {
            Some(config_map) => config_map,
            None => return Ok(()), // Deleted, or no longer labelled.
        };

        let count = config_map["data"].as_object().map_or(0, |data| data.len());
        let keys = Json::from(count.to_string());
        if config_map["metadata"]["annotations"][ANNOTATION] != keys {
            let patch = json!({
                "version": "v1", "resource": "configmaps", "namespace": namespace, "name": name,
                "patch": {"metadata": {"annotations": {ANNOTATION: keys}}},
            });
            if_found(host.invoke(op::PATCH, &patch))?;
        }
        Ok(())
    }
}

#[no_mangle]
pub extern "C" fn davit_plugin_entry(_host_abi_level: u32) -> &'static Table {
    &KeyCounter::TABLE
}
