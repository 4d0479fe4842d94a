//! Runs the built plugin through the real ABI, with no cluster.

use davit::{json, testing::Rig, Kind, Value};
use my_plugin::api::ConfigMap;

fn rig_with_two_entries() -> Rig {
    let rig = Rig::new(env!("CARGO_PKG_NAME"), json!({}));
    let labels = json!({"davit.dev/example": "my-plugin"});
    let metadata = json!({"namespace": "default", "name": "sample", "labels": labels});
    rig.put_json(&ConfigMap::RESOURCE, json!({"metadata": metadata, "data": {"a": "1", "b": "2"}}));
    rig
}

fn annotation(rig: &Rig) -> String {
    let config_map: ConfigMap = rig.get("default/sample").unwrap();
    config_map.metadata().annotations()["davit.dev/keys"].clone()
}

#[test]
fn the_entries_are_counted() {
    let rig = rig_with_two_entries();
    rig.settle();
    assert_eq!(annotation(&rig), "2");

    rig.merge(&ConfigMap::RESOURCE, "default/sample", json!({ "data": Value::Null }));
    rig.settle();
    assert_eq!(annotation(&rig), "0");
    assert_eq!(rig.take_writes().len(), 2);
}

#[test]
fn a_failed_write_is_retried() {
    let rig = rig_with_two_entries();
    rig.inject("patch", "configmaps", 503, 1);

    assert!(rig.settle()[0].error.is_some());
    rig.retry();

    assert_eq!(annotation(&rig), "2");
}
