use std::any::Any;
use std::marker::PhantomData;
use std::sync::Arc;

use serde_json::{json, Value};

use crate::client::{Client, Level};
use crate::controller::{Controller, Mapping};
use crate::decode::decode;
use crate::error::{Error, Result};
use crate::json::{items, push};
use crate::path::{self, Path};
use crate::resource::{Data, Kind, Resource};
use crate::time::Duration;

/// One change of a watched object.
#[derive(Clone, Debug)]
pub enum Change<T> {
    /// Also for each object that the cache holds when an instance starts.
    Added(T),
    /// The old state, and the new one. They are equal in a resync.
    Updated(T, T),
    /// The last known state. Also for an object that stopped matching the selectors, or fitting its type.
    Deleted(T),
}

/// Takes the plugin, and the request of the hook CHANGE.
pub(crate) type Handler = Arc<dyn Fn(&dyn Any, &Client, &Value) -> Result + Send + Sync>;

/// A watch without its objects' type.
pub(crate) struct Spec {
    pub resource: Resource,
    pub manifest: Value,
    pub handlers: Vec<Handler>,
    /// A builder's calls cannot fail, so their first mistake is reported when the watch is added.
    pub mistake: Option<Error>,
}

impl Spec {
    fn path(&mut self, text: &str) -> Path {
        path::parse(text).unwrap_or_else(|error| {
            self.mistake.get_or_insert(error);
            Path::new()
        })
    }

    fn add_paths(&mut self, list: &str, texts: &[&str]) {
        let mut paths = items(&self.manifest[list]).to_vec();
        paths.extend(texts.iter().map(|text| json!(self.path(text))));
        self.manifest[list] = paths.into();
    }

    pub fn add_trigger(&mut self, controller: Controller, mapping: Mapping) {
        let mut trigger = mapping.trigger;
        trigger["controller"] = controller.0.into();
        if let Some(text) = mapping.path {
            trigger["path"] = json!(self.path(&text));
        }
        push(&mut self.manifest["triggers"], trigger);
    }

    pub fn add_handler<P: 'static, T: Data>(
        &mut self,
        handler: impl Fn(&P, &Client, Change<T>) -> Result + Send + Sync + 'static,
    ) {
        let resource = self.resource.clone();
        self.manifest["handler"] = true.into();
        self.handlers.push(Arc::new(move |plugin, client, request| {
            let plugin = plugin
                .downcast_ref()
                .ok_or_else(|| Error::new("a handler must take the plugin's own type first"))?;
            // A state that does not fit the type counts as absent, so that it holds back no other change.
            let old = request.get("old").and_then(|old| decode(&resource, old).ok());
            let change = match (old, decode(&resource, &request["object"])) {
                (_, Ok(object)) if request["type"] == "delete" => Change::Deleted(object),
                (Some(old), Ok(object)) => Change::Updated(old, object),
                (None, Ok(object)) => Change::Added(object),
                (old, Err(error)) => {
                    client.log(Level::Warn, "a handler skips an object", json!({"error": error.to_string()}));
                    match old {
                        Some(old) => Change::Deleted(old),
                        None => return Ok(()),
                    }
                }
            };
            handler(plugin, client, change)
        }));
    }

    pub fn watch<T>(&self, id: usize) -> Watch<T> {
        let fields = serde_json::from_value(self.manifest["fields"].clone()).ok();
        Watch { id, resource: self.resource.clone(), fields, objects: PhantomData }
    }
}

/// Describes a watch, for `Setup::add_watch` or `Client::add_watch`. By default it has all objects in
/// all namespaces.
#[must_use]
pub struct NewWatch<T> {
    pub(crate) spec: Spec,
    objects: PhantomData<fn() -> T>,
}

impl<T: Kind> NewWatch<T> {
    /// A watch of a generated kind, which caches only the type's fields.
    #[allow(clippy::new_without_default)]
    pub fn new() -> Self {
        let watch = NewWatch::of(T::RESOURCE);
        match T::FIELDS {
            Some(paths) => watch.fields(paths),
            None => watch,
        }
    }
}

impl<T: Data> NewWatch<T> {
    /// A watch of any resource, whose objects are read as [`Value`] or as a serde type of your own.
    pub fn of(resource: Resource) -> Self {
        NewWatch {
            spec: Spec { manifest: resource.target(), resource, handlers: Vec::new(), mistake: None },
            objects: PhantomData,
        }
    }

    pub(crate) fn set(mut self, member: &str, value: Value) -> Self {
        self.spec.manifest[member] = value;
        self
    }

    /// Only the objects of this namespace.
    pub fn in_namespace(self, namespace: &str) -> Self {
        self.set("namespace", namespace.into())
    }

    /// One cache over these namespaces, which needs only a Role in each.
    pub fn in_namespaces(self, namespaces: &[String]) -> Self {
        self.set("namespaces", json!(namespaces))
    }

    /// Only the objects with these labels, such as `app=web,!canary`.
    pub fn label_selector(self, selector: &str) -> Self {
        self.set("labelSelector", selector.into())
    }

    /// Only the objects with these fields, such as `metadata.name=settings`.
    pub fn field_selector(self, selector: &str) -> Self {
        self.set("fieldSelector", selector.into())
    }

    /// Caches only these fields, beside each object's identity. Calls add up. A generated kind needs
    /// no call.
    pub fn fields(mut self, paths: &[&str]) -> Self {
        self.spec.add_paths("fields", paths);
        self
    }

    /// Drops updates that change none of these fields. Calls add up.
    pub fn changes(mut self, paths: &[&str]) -> Self {
        self.spec.add_paths("changes", paths);
        self
    }

    /// For `Client::lookup` and `Client::count`, by each string, number or boolean at any of `paths`.
    pub fn index(mut self, name: &str, paths: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let paths: Vec<Path> = paths.into_iter().map(|text| self.spec.path(text.as_ref())).collect();
        // One path works in a level 1 host too.
        let index = if let [path] = &paths[..] {
            json!({"name": name, "path": path})
        } else {
            json!({"name": name, "paths": paths})
        };
        push(&mut self.spec.manifest["indexes"], index);
        self
    }

    /// Delivers every cached object again at this interval, without asking the server.
    pub fn resync(self, period: impl Into<Duration>) -> Self {
        self.set("resyncMs", period.into().millis().into())
    }

    /// The plugin runs even while this cache cannot be filled. Reads then fail with `NotSynced`.
    pub fn optional(self) -> Self {
        self.set("optional", true.into())
    }

    /// A change queues the keys that `mapping` gives.
    pub fn triggers(mut self, controller: Controller, mapping: Mapping) -> Self {
        self.spec.add_trigger(controller, mapping);
        self
    }

    /// Handlers run one at a time, oldest change first, and on standbys too. They may read and
    /// enqueue, but not write. After an error the change is given again, with backoff.
    pub fn on_change<P: 'static>(
        mut self,
        handler: impl Fn(&P, &Client, Change<T>) -> Result + Send + Sync + 'static,
    ) -> Self {
        self.spec.add_handler(handler);
        self
    }
}

/// Names a watch in cached reads.
pub struct Watch<T> {
    pub(crate) id: usize,
    pub(crate) resource: Resource,
    /// `None` for whole objects.
    pub(crate) fields: Option<Vec<Path>>,
    objects: PhantomData<fn() -> T>,
}

impl<T> Watch<T> {
    /// What it watches.
    pub fn resource(&self) -> &Resource {
        &self.resource
    }

    /// The same watch, with its objects as JSON.
    pub fn untyped(&self) -> Watch<Value> {
        self.cast()
    }

    pub(crate) fn cast<U>(&self) -> Watch<U> {
        Watch {
            id: self.id,
            resource: self.resource.clone(),
            fields: self.fields.clone(),
            objects: PhantomData,
        }
    }
}

impl<T> Clone for Watch<T> {
    fn clone(&self) -> Self {
        self.cast()
    }
}
