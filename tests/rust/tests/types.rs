use davit::{from_value, json, serde_json, set_condition, Condition, Duration, Quantity, Time, Value};
use probe::api::{Gadget, Pod, PodPhase};

fn gadget() -> Value {
    serde_json::from_str(include_str!("../../fixtures/types/gadget.json")).unwrap()
}

fn quantity(text: &str) -> Quantity {
    Quantity::parse(text).unwrap()
}

#[test]
fn each_field_has_its_type() {
    let spec = from_value::<Gadget>(&gadget()).unwrap().spec.unwrap();

    assert_eq!((spec.count, spec.enabled, spec.ratio), (Some(0), Some(false), Some(0.25)));
    assert_eq!(spec.memory, Some(quantity("1536Mi")));
    assert_eq!(spec.port, Some("http".into()));
    assert_eq!(spec.since, Time::parse("2030-02-01T00:59:59+01:00"));
    assert_eq!(spec.period, Some(Duration::from_secs(90)));
    assert_eq!(Duration::parse("1w2d"), Duration::parse("216h"));
    assert_eq!(spec.key.unwrap().0, [0, 255]);
    assert_eq!(spec.mode.unwrap().as_str(), "=~");
    assert_eq!(spec.note, Some(None));
    assert_eq!([spec.class, spec.type_, spec.self_].map(Option::unwrap), ["c", "t", "s"]);
    let pod: Pod = from_value(&json!({"status": {"phase": "Running"}})).unwrap();
    assert_eq!(pod.status().phase, Some(PodPhase::Running));
}

#[test]
fn a_round_trip_keeps_zero_null_and_what_the_type_lacks() {
    let mut full = gadget();
    full["spec"]["mode"] = "AddedLater".into();

    assert_eq!(json!(from_value::<Gadget>(&full).unwrap()), full);
}

#[test]
fn only_what_was_set_is_written() {
    let mut gadget = Gadget::default();
    assert_eq!(gadget.status().total, None);
    gadget.spec_mut().count = Some(0);

    assert_eq!(json!(gadget), json!({"spec": {"count": 0}}));
}

#[test]
fn a_wrong_value_is_named_by_its_path() {
    let cases = json!({"count": 1.5, "memory": "lots", "port": true, "since": "noon", "period": "soon", "key": "!", "mode": 1});
    for (field, value) in cases.as_object().unwrap() {
        let error = from_value::<Gadget>(&json!({"spec": { field: value }})).unwrap_err().to_string();
        assert!(error.contains(&format!("spec.{field}")), "{error}");
    }
}

#[test]
fn quantities_are_read_and_written_as_kubernetes_does() {
    let cases: Value = serde_json::from_str(include_str!("../../fixtures/types/quantities.json")).unwrap();
    for case in cases["valid"].as_array().unwrap() {
        let read = quantity(case["text"].as_str().unwrap());
        assert_eq!(read.milli_value(), case["milli"].as_i64(), "{case}");
        assert_eq!(json!(read), case["text"]);
        assert_eq!(json!(read + &Quantity::from(0)), case["canonical"]);
    }
    for text in cases["invalid"].as_array().unwrap() {
        assert_eq!(Quantity::parse(text.as_str().unwrap()), None, "{text}");
    }
    assert_eq!((quantity("100m") * 3 - &quantity("1")).to_string(), "-700m");
    assert!(quantity("1G") < quantity("1Gi"));
}

#[test]
fn a_conditions_time_moves_only_with_its_status() {
    let times = ["2030-01-01T00:00:00Z", "2030-01-02T00:00:00Z"].map(|text| Time::parse(text).unwrap());
    let mut conditions = Vec::new();
    set_condition(&mut conditions, Condition::new("Ready", true, "First", ""), times[0]);
    set_condition(&mut conditions, Condition::new("Ready", true, "Second", ""), times[1]);
    assert_eq!(json!(conditions)[0]["lastTransitionTime"], json!(times[0]));

    set_condition(&mut conditions, Condition::new("Ready", false, "Third", ""), times[1]);

    assert_eq!(conditions.len(), 1);
    assert_eq!(json!(conditions)[0]["lastTransitionTime"], json!(times[1]));
}
