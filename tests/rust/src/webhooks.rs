use davit::{json, Admission, Kind, Operation, Setup};

use crate::api::{ConfigMap, Dial1, Dial2, Dial3, Slim};
use crate::Probe;

pub fn add(setup: &mut Setup<Probe>) {
    setup.add_mutating_webhook("parts", |_, _, request: &mut Admission<Slim>| {
        request.object.spec_mut().count = None;
        request.object.spec_mut().parts_mut().insert(0, Default::default());
        Ok(())
    });
    setup
        .add_validating_webhook_for("guard", &ConfigMap::RESOURCE, |_, _, request| {
            assert!(request.object["data"]["do"] != "panic", "asked to panic");
            request.warn(&format!("{:?} by {}", request.operation, request.user.username));
            if request.old_object.is_some() {
                request.deny_field("data", "is immutable");
            }
            Ok(())
        })
        .operations(&[Operation::Create, Operation::Delete]);
    setup.add_conversion(|_, _, from: &Dial2, to: &mut Dial1| {
        to.one = from.two;
        Ok(())
    });
    setup.add_conversion(|_, _, from: &Dial1, to: &mut Dial3| {
        to.three = from.one;
        Ok(())
    });
    setup.add_conversion_for(&Dial1::RESOURCE, |_, _, object, version| {
        object["to"] = json!(version);
        Ok(())
    });
}
