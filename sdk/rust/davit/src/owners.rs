//! Owner references, by which the cluster collects children and a controller's `owns` finds parents.

use serde::Serialize;
use serde_json::{json, Value};

use crate::error::{Error, ErrorKind, Result};
use crate::json::{items, text};
use crate::resource::{Data, Key};

pub fn reference(object: &Value) -> Value {
    json!({"apiVersion": object["apiVersion"], "kind": object["kind"], "name": object["metadata"]["name"], "uid": object["metadata"]["uid"]})
}

pub fn controller_of(object: &Value) -> Option<&Value> {
    items(&object["metadata"]["ownerReferences"]).iter().find(|owner| owner["controller"] == true)
}

pub fn already_controlled(child: &Value, controller: &Value) -> Error {
    let message = format!(
        "{} is already controlled by the {} {}",
        Key::of_value(child),
        text(&controller["kind"]),
        text(&controller["name"])
    );
    Error::of(ErrorKind::Invalid, message)
}

/// Makes `owner`, an object that was read, the controller of one that is about to be written. It fails
/// with `Invalid` across namespaces, and if `child` has another controller.
pub fn set_owner<T: Data>(child: &mut T, owner: &impl Serialize) -> Result {
    let (mut value, owner) = (serde_json::to_value(&child)?, serde_json::to_value(owner)?);
    let (key, owner_key) = (Key::of_value(&value), Key::of_value(&owner));
    if !owner_key.namespace.is_empty() && owner_key.namespace != key.namespace {
        return Err(Error::of(
            ErrorKind::Invalid,
            format!("{owner_key} cannot own {key}, which is not in its namespace"),
        ));
    }
    let mut own = reference(&owner);
    own["controller"] = true.into();
    if let Some(other) = controller_of(&value).filter(|other| other["uid"] != own["uid"]) {
        return Err(already_controlled(&value, other));
    }
    let others =
        items(&value["metadata"]["ownerReferences"]).iter().filter(|other| other["uid"] != own["uid"]);
    value["metadata"]["ownerReferences"] = others.chain([&own]).cloned().collect();
    *child = crate::from_value(&value)?;
    Ok(())
}

/// By uid, so the child of an earlier object with the same name does not count. The type of `child`
/// must have `metadata.ownerReferences`.
pub fn is_controlled_by(child: &impl Serialize, owner: &impl Serialize) -> bool {
    let (child, owner) =
        (serde_json::to_value(child).unwrap_or_default(), serde_json::to_value(owner).unwrap_or_default());
    controller_of(&child).map_or(false, |controller| controller["uid"] == owner["metadata"]["uid"])
}
