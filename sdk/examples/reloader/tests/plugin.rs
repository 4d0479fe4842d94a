use davit::{json, testing::Rig, Kind, Resource, Value};
use reloader::api::{ConfigMap, Deployment, Secret};

fn put(rig: &Rig, resource: &Resource, mut object: Value) {
    object["metadata"] = json!({"namespace": "shop", "name": "web"});
    rig.put_json(resource, object);
    assert!(rig.settle().iter().all(|outcome| outcome.done()));
}

fn template_annotations(rig: &Rig) -> Value {
    rig.get_json(&Deployment::RESOURCE, "shop/web")["spec"]["template"]["metadata"]["annotations"].clone()
}

/// Each Pod spec that refers to the object `web` in one way. `word` is `configMap` or `secret`.
fn ways_to_refer(word: &str) -> Vec<Value> {
    let name = json!({"name": "web"});
    let volume = if word == "secret" { json!({"secretName": "web"}) } else { name.clone() };
    let mut specs = vec![
        json!({"volumes": [{ word: volume }]}),
        json!({"volumes": [{"projected": {"sources": [{ word: name }]}}]}),
    ];
    for list in ["containers", "initContainers"] {
        specs.push(json!({ list: [{"envFrom": [{ format!("{word}Ref"): name }]}] }));
        specs.push(json!({ list: [{"env": [{"valueFrom": { format!("{word}KeyRef"): name }}]}] }));
    }
    specs
}

#[test]
fn only_a_change_of_what_is_referred_to_rolls() {
    let (map, secret) = (ConfigMap::RESOURCE, Secret::RESOURCE);
    for (word, used, unused) in [("configMap", &map, &secret), ("secret", &secret, &map)] {
        for spec in ways_to_refer(word) {
            let rig = Rig::new("reloader", json!({"namespaces": ["shop"]}));
            put(&rig, used, json!({"data": {"a": "MQ=="}}));
            put(&rig, &Deployment::RESOURCE, json!({"spec": {"template": {"spec": spec}}}));
            put(&rig, unused, json!({"data": {"a": "Mg=="}}));
            assert!(template_annotations(&rig).is_null(), "{spec}");

            put(&rig, used, json!({"data": {"a": "Mg=="}}));
            let rolled = template_annotations(&rig);
            assert!(rolled.is_object(), "{spec}");

            rig.delete(used, "shop/web");
            rig.settle();
            assert_eq!(template_annotations(&rig), rolled, "{spec}");
        }
    }
}
