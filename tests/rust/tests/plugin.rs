use davit::testing::Rig;
use davit::{json, Duration, ErrorKind, HttpResponse, Kind, Value};
use probe::api::{ConfigMap, Gadget};

fn put(rig: &Rig, name: &str, order: &str, spec: Value) {
    let metadata = json!({"namespace": "shop", "name": name, "labels": {"do": order}});
    rig.put_json(&Gadget::RESOURCE, json!({"metadata": metadata, "spec": spec}));
}

fn rig_with(order: &str) -> Rig {
    let rig = Rig::new("probe", json!({}));
    put(&rig, "a", order, json!({}));
    rig
}

#[test]
fn settings_are_checked_and_a_panic_in_new_is_an_error() {
    let problem = |settings| Rig::try_new("probe", settings).err().unwrap().to_string();
    assert!(problem(json!({"tickPeriod": 5})).contains("tickPeriod"));
    assert!(problem(json!({"panicInNew": true})).contains("asked to panic"));
}

#[test]
fn it_is_shardable() {
    assert_eq!(rig_with("").manifest()["shardable"], true);
}

#[test]
fn a_watch_caches_only_the_fields_of_its_type() {
    let fields = rig_with("").manifest()["watches"][0]["fields"].to_string();
    assert!(fields.contains(r#"["spec","parts","*","sizes"]"#), "{fields}");
    assert!(!fields.contains("ratio"));
}

#[test]
fn each_ending_of_a_reconcile_reaches_the_host() {
    let panic = rig_with("panic").reconcile("shop/a").error.unwrap();
    assert_eq!(panic.kind(), ErrorKind::Panic);
    assert!(panic.to_string().contains("asked to panic"));
    assert_eq!(rig_with("give-up").reconcile("shop/a").error.unwrap().kind(), ErrorKind::Terminal);
    assert_eq!(rig_with("wait").reconcile("shop/a").requeue_after, Some(Duration::from_secs(60)));
    assert!(rig_with("watch").reconcile("shop/a").done());
}

#[test]
fn a_wrongly_typed_object_fails_only_its_own_key() {
    let rig = rig_with("");
    rig.install_crds(
        &include_str!("../../fixtures/types/gadgets.yaml")
            .replace("items: {type: integer}", "items: {x-kubernetes-int-or-string: true}"),
    );
    put(&rig, "bad", "", json!({"parts": [{"sizes": [1, "x"]}]}));

    let error = rig.reconcile("shop/bad").error.unwrap().to_string();
    assert!(error.contains("spec.parts[0].sizes[1]"), "{error}");
    assert!(rig.reconcile("shop/a").done());
}

#[test]
fn a_write_leaves_alone_what_the_type_lacks() {
    let rig = rig_with("");
    put(&rig, "a", "assign", json!({"count": 5, "ratio": 0.5}));
    put(&rig, "b", "clear", json!({"count": 5, "ratio": 0.5}));

    assert!(rig.reconcile("shop/a").done());
    assert_eq!(rig.get_json(&Gadget::RESOURCE, "shop/a")["spec"], json!({"ratio": 0.5}));
    assert_eq!(rig.reconcile("shop/b").error.unwrap().kind(), ErrorKind::Undeclared);
}

#[test]
fn a_finalizer_holds_the_object_until_it_is_removed() {
    let rig = rig_with("finalize");
    rig.settle();
    rig.delete(&Gadget::RESOURCE, "shop/a");
    assert!(rig.get::<Gadget>("shop/a").is_some());

    rig.settle();

    assert!(rig.get::<Gadget>("shop/a").is_none());
    assert_eq!(rig.take_events()[0].reason, "Finalized");
}

#[test]
fn a_child_is_owned_repaired_and_otherwise_left_alone() {
    let rig = rig_with("child");
    rig.settle();
    rig.merge(&ConfigMap::RESOURCE, "shop/a", json!({"data": {"a": "2", "b": "3"}}));
    rig.settle();

    let child = rig.get_json(&ConfigMap::RESOURCE, "shop/a");
    assert_eq!(child["data"], json!({"a": "1"}));
    assert_eq!(child["metadata"]["ownerReferences"][0]["kind"], "Gadget");
    rig.take_writes();
    assert!(rig.reconcile("shop/a").done());
    assert!(rig.take_writes().is_empty());
}

#[test]
fn a_task_runs_on_the_rigs_clock_while_the_plugin_leads() {
    let rig = rig_with("");
    rig.advance(Duration::from_secs(3 * 3600 + 1800));
    rig.set_leading(false);
    rig.advance(Duration::from_secs(3600));

    assert_eq!(rig.metric("ticks_total", &[]), Some(3.0));
    assert!(rig.take_task_failures().is_empty());
}

#[test]
fn http_carries_any_bytes() {
    let mut rig = rig_with("fetch");
    rig.serve_http(|_| HttpResponse { status: 200, body: vec![0, 255], ..Default::default() });

    assert!(rig.reconcile("shop/a").done());

    assert_eq!(rig.take_logs().last().unwrap().fields["body"], json!([0, 255]));
}
