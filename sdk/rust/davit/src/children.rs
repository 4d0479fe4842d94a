use serde::Serialize;
use serde_json::{json, Value};

use crate::api::Patch;
use crate::client::Client;
use crate::decode::decode;
use crate::error::Result;
use crate::instance::Plugin;
use crate::json::{at, members, merge, size, stable_hash, text};
use crate::managed_fields::is_still_as_applied;
use crate::owners::{already_controlled, controller_of, set_owner};
use crate::path::{self, Path};
use crate::resource::{Data, Key};
use crate::setup::Setup;
use crate::values::Bytes;
use crate::watch::{NewWatch, Watch};

/// On each child: a hash of what was last applied.
pub const SPEC_HASH_ANNOTATION: &str = "davit.dev/spec-hash";

/// The result of [`Children::keep`].
#[derive(Clone, Debug)]
pub struct Kept<T> {
    /// As it is afterwards.
    pub object: T,
    /// It was created or changed, or would have been but for a dry run.
    pub changed: bool,
}

/// Keeps objects of one resource as the plugin wants them, by server-side apply.
///
/// A field that is no longer wanted goes, and one that someone changed or removed comes back. Defaults
/// and what others add stay. While a child is as wanted nothing is sent, also after a restart. The
/// plugin needs the permission `Apply`.
pub struct Children<T> {
    watch: Watch<T>,
    exclusive: Vec<Path>,
}

impl<T: Data> Children<T> {
    /// Adds the watch, which must select the children. `exclusive` names maps, such as a ConfigMap's
    /// `data`, from which the entries that others add are removed.
    pub fn new<P: Plugin>(setup: &mut Setup<P>, mut watch: NewWatch<T>, exclusive: &[&str]) -> Result<Self> {
        if watch.spec.manifest.get("fields").is_some() {
            watch = watch
                .fields(&[
                    "metadata.annotations",
                    "metadata.finalizers",
                    "metadata.labels",
                    "metadata.ownerReferences",
                ])
                .fields(exclusive);
        }
        let exclusive = exclusive.iter().map(|text| path::parse(text)).collect::<Result<_>>()?;
        Ok(Children { watch: setup.add_watch(watch.set("managedFields", true.into())), exclusive })
    }

    /// For a controller's `owns`.
    pub fn watch(&self) -> &Watch<T> {
        &self.watch
    }

    /// Applies `wanted` if needed, with `owner` as its controller. It fails with `Invalid` if the cache has
    /// an object of that name with another controller.
    pub fn keep(&self, client: &Client, owner: &impl Serialize, wanted: &T) -> Result<Kept<T>> {
        let (owner, mut wanted) = (serde_json::to_value(owner)?, serde_json::to_value(wanted)?);
        set_owner(&mut wanted, &owner)?;
        let current = client.get(&self.watch.untyped(), &Key::of_value(&wanted))?;
        // The child of an earlier owner of the same name is adopted.
        let identity = |object: &Value, name: &Value| {
            (Key::from(text(&object["apiVersion"])).namespace, object["kind"].clone(), name.clone())
        };
        match current.as_ref().and_then(controller_of) {
            Some(other)
                if identity(other, &other["name"]) != identity(&owner, &owner["metadata"]["name"]) =>
            {
                Err(already_controlled(&wanted, other))
            }
            _ => self.apply(client, current, wanted),
        }
    }

    /// The same with no owner.
    pub fn keep_unowned(&self, client: &Client, wanted: &T) -> Result<Kept<T>> {
        let wanted = serde_json::to_value(wanted)?;
        self.apply(client, client.get(&self.watch.untyped(), &Key::of_value(&wanted))?, wanted)
    }

    fn apply(&self, client: &Client, current: Option<Value>, wanted: Value) -> Result<Kept<T>> {
        let api = client.untyped(&self.watch.resource);
        let key = Key::of_value(&wanted);
        let mut content = self.content_of(&wanted);
        let hash = stable_hash(members(&content).map(|(_, value)| value.to_string()).collect::<String>());
        content["metadata"]["annotations"][SPEC_HASH_ANNOTATION] = hash.as_str().into();
        let removals = |child: &Value| self.removals(child, &content);

        let version = current.as_ref().map(|child| child["metadata"]["resourceVersion"].clone());
        let as_wanted = current.filter(|child| {
            child["metadata"]["annotations"][SPEC_HASH_ANNOTATION] == hash
                && is_still_as_applied(child, &content, SPEC_HASH_ANNOTATION)
        });
        let mut written = as_wanted.is_none();
        let mut child = match as_wanted {
            Some(child) => child,
            None => {
                let mut object = content.clone();
                merge(
                    &mut object,
                    &json!({"metadata": {"name": key.name, "namespace": wanted["metadata"]["namespace"]}}),
                );
                api.apply(&object)?
            }
        };
        if let Some(patch) = removals(&child) {
            child = api.patch(&key, Patch::Merge(patch))?;
            written = true;
        }
        let changed =
            written && (client.dry_run() || version.as_ref() != Some(&child["metadata"]["resourceVersion"]));
        Ok(Kept { object: decode(&self.watch.resource, &child)?, changed })
    }

    /// The part of `wanted` that a field manager can own, so that `wanted` may be a copy of another object.
    fn content_of(&self, wanted: &Value) -> Value {
        let mut content = Value::Null;
        merge(&mut content, wanted); // Drops the nulls.
        merge(&mut content, &json!({"metadata": {"annotations": {SPEC_HASH_ANNOTATION: null}}}));
        let metadata = content["metadata"].take();
        merge(&mut content, &json!({"apiVersion": null, "kind": null, "metadata": null, "status": null}));
        for member in ["annotations", "finalizers", "labels", "ownerReferences"] {
            if size(&metadata[member]) > 0 {
                content["metadata"][member] = metadata[member].clone();
            }
        }
        // The server moves stringData to data, but records no manager for it there.
        if self.watch.resource.group.is_empty() && self.watch.resource.plural == "secrets" {
            for (key, value) in members(&wanted["stringData"]).filter(|(_, value)| !value.is_null()) {
                content["data"][key] = json!(Bytes::from(text(value)));
            }
            merge(&mut content, &json!({"stringData": null}));
        }
        content
    }

    /// A merge patch that removes others' entries from the exclusive maps, if there are any.
    fn removals(&self, child: &Value, content: &Value) -> Option<Value> {
        let mut patch = Value::Null;
        for map in &self.exclusive {
            for (key, _) in members(at(child, map)).filter(|(key, _)| at(content, map).get(key).is_none()) {
                map.iter().fold(&mut patch, |parent, step| &mut parent[step])[key] = Value::Null;
            }
        }
        patch.is_object().then_some(patch)
    }
}
