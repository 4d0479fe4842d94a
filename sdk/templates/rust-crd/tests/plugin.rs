//! Runs the built plugin through the real ABI, with no cluster.

use davit::{json, testing::Rig};
use my_plugin::api::{ConfigMap, Greeting};

#[test]
fn a_greeting_gets_its_config_map_and_becomes_ready() {
    let rig = Rig::new(env!("CARGO_PKG_NAME"), json!({}));
    let mut greeting = Greeting::default();
    greeting.metadata_mut().namespace = Some("default".into());
    greeting.metadata_mut().name = Some("sample".into());
    greeting.spec_mut().recipient = Some("world".into());

    rig.put(&greeting);
    rig.settle();

    let config_map: ConfigMap = rig.get("default/sample-greeting").unwrap();
    assert_eq!(config_map.data()["text"], "Hello, world");
    let greeting: Greeting = rig.get("default/sample").unwrap();
    assert!(greeting.status().conditions()[0].is_true());
}
