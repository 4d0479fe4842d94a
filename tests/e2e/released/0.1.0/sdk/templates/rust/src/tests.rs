use std::cell::RefCell;

use super::*;
use davit::{status, Error};

/// A host whose cache holds at most one ConfigMap, and which records patches.
struct FakeHost {
    cached: Option<Json>,
    patches: RefCell<Vec<Json>>,
}

impl Host for FakeHost {
    fn invoke(&self, operation: u32, request: &Json) -> Result<Json> {
        match operation {
            op::CACHE_GET => self.cached.clone().ok_or(Error {
                status: status::NOT_FOUND,
                message: String::new(),
            }),
            op::PATCH => {
                self.patches.borrow_mut().push(request["patch"].clone());
                Ok(Json::Null)
            }
            _ => panic!("unexpected operation {operation}"),
        }
    }
}

fn patches_for(cached: Option<Json>) -> Vec<Json> {
    let patches = RefCell::default();
    let host = FakeHost { cached, patches };
    let request = json!({"namespace": "default", "name": "sample"});
    assert_eq!(KeyCounter.reconcile(&host, &request), Ok(()));
    host.patches.into_inner()
}

fn annotated(keys: &str) -> Json {
    json!({"metadata": {"annotations": {ANNOTATION: keys}}})
}

#[test]
fn the_entries_are_counted() {
    let config_map = json!({"data": {"a": "1", "b": "2"}});
    assert_eq!(patches_for(Some(config_map)), [annotated("2")]);
}

#[test]
fn a_wrong_count_is_corrected() {
    assert_eq!(patches_for(Some(annotated("7"))), [annotated("0")]);
}

#[test]
fn a_right_count_causes_no_write() {
    assert_eq!(patches_for(Some(annotated("0"))), []);
}

#[test]
fn a_deleted_config_map_needs_nothing() {
    assert_eq!(patches_for(None), []);
}
