use davit::testing::{AdmissionCall, Rig};
use davit::{json, Kind};
use probe::api::{ConfigMap, Dial2, Dial3, Gadget};

fn rig() -> Rig {
    Rig::new("probe", json!({"webhooks": true}))
}

#[test]
fn a_typed_mutation_keeps_every_field_that_the_type_lacks() {
    let object = json!({"spec": {"count": 1, "ratio": 0.5, "parts": [{"name": "a"}]}});
    let result = rig().admit(&Gadget::RESOURCE, &AdmissionCall { object, ..Default::default() });
    assert_eq!(result.object["spec"], json!({"ratio": 0.5, "parts": [{}, {"name": "a"}]}));

    let object = json!({"spec": {"count": "one"}});
    let result = rig().admit(&Gadget::RESOURCE, &AdmissionCall { object, ..Default::default() });
    assert!(!result.allowed && result.message.contains("spec.count"), "{result:?}");
}

#[test]
fn a_denial_a_warning_and_a_panic_reach_the_host() {
    let admit = |call| rig().admit(&ConfigMap::RESOURCE, &call);
    let denied = admit(AdmissionCall { old_object: json!({}), user: "ops".into(), ..Default::default() });
    assert_eq!((denied.code, &*denied.causes[0].field), (422, "data"));
    assert_eq!(denied.warnings, ["Delete by ops"]);
    let failed = admit(AdmissionCall { object: json!({"data": {"do": "panic"}}), ..Default::default() });
    assert_eq!(failed.code, 500);
    assert_eq!(failed.message, "the webhook failed: asked to panic");
}

#[test]
fn a_conversion_goes_through_a_third_version_or_to_the_untyped_function() {
    let mut dial = Dial2 { two: Some(5), ..Default::default() };
    dial.metadata_mut().name = Some("a".into());
    let converted: Dial3 = rig().convert(&dial);
    assert_eq!((converted.three, converted.metadata().name.as_deref()), (Some(5), Some("a")));
    assert_eq!(rig().convert_json(&Dial3::RESOURCE, json!(converted), "v2")["to"], "v2");
}
