use std::marker::PhantomData;

use serde_json::{json, Value};

use crate::abi::{op, PARTIAL_MARK};
use crate::client::Client;
use crate::decode::decode;
use crate::error::{if_found, Error, ErrorKind, Result};
use crate::json::{difference, items, members, merge, size, text};
use crate::path::{self, Path};
use crate::resource::{Data, Key, Resource};

/// Selects objects. The default selects all.
#[derive(Clone, Copy, Debug, Default)]
pub struct ListOptions<'a> {
    /// `""` for all.
    pub namespace: &'a str,
    /// On a cache, its labels must be among the watch's fields.
    pub label_selector: &'a str,
    /// For the API server only.
    pub field_selector: &'a str,
}

/// How to delete.
#[derive(Clone, Copy, Debug, Default)]
pub struct DeleteOptions<'a> {
    /// A precondition: if it does not hold, the delete fails with `Conflict`.
    pub uid: &'a str,
    /// A precondition too.
    pub resource_version: &'a str,
    /// `Background`, `Foreground` or `Orphan`.
    pub propagation_policy: &'a str,
    /// In place of the object's own.
    pub grace_period_seconds: Option<u32>,
}

/// A patch, by its type.
#[derive(Clone, Debug)]
pub enum Patch {
    /// RFC 7386: null deletes, and lists are replaced whole.
    Merge(Value),
    /// RFC 6902: a list of operations.
    Json(Value),
    /// Merges the lists of built-in kinds by their keys.
    Strategic(Value),
}

/// Calls to the API server for one resource. Each needs a permission that covers it, and gives whole
/// objects: what the type lacks is in its `unknown_fields`.
#[must_use]
pub struct Api<'a, T> {
    client: &'a Client,
    resource: Resource,
    /// Those of the type or the watch, or `None` for whole objects.
    fields: Option<Vec<Path>>,
    options: Value,
    objects: PhantomData<fn() -> T>,
}

impl<'a, T: Data> Api<'a, T> {
    pub(crate) fn new(client: &'a Client, resource: Resource, fields: Option<Vec<Path>>) -> Self {
        Api { client, resource, fields, options: json!({}), objects: PhantomData }
    }

    fn with(mut self, member: &str, value: Value) -> Self {
        self.options[member] = value;
        self
    }

    /// Calls this subresource, such as `status`.
    pub fn subresource(self, name: &str) -> Self {
        self.with("subresource", name.into())
    }

    /// The server checks a write and answers it, but stores nothing.
    pub fn dry_run(self) -> Self {
        self.with("dryRun", true.into())
    }

    /// The server refuses unknown fields, which it would otherwise drop.
    pub fn strict(self) -> Self {
        self.with("fieldValidation", "Strict".into())
    }

    /// Adds query parameters: `json!({"container": "app", "tailLines": 10})`.
    pub fn query(self, parameters: Value) -> Self {
        self.with("query", parameters)
    }

    fn call(&self, operation: u32, key: &Key, more: Value) -> Result<Value> {
        if members(&self.options).any(|(option, _)| option != "subresource") {
            self.client.link.require_level_two("an option of a call")?;
        }
        let mut request = self.resource.target();
        request["namespace"] = key.namespace.as_str().into();
        if !key.name.is_empty() {
            request["name"] = key.name.as_str().into();
        }
        merge(&mut request, &self.options);
        if let (Value::Object(request), Value::Object(more)) = (&mut request, more) {
            request.extend(more.into_iter().filter(|(_, value)| value != ""));
        }
        self.client.link.call(operation, &request)
    }

    /// `None` if the object, or its resource, does not exist.
    pub fn get(&self, key: &Key) -> Result<Option<T>> {
        if_found(self.call(op::GET, key, json!({})))?
            .map(|object| decode(&self.resource, &object))
            .transpose()
    }

    /// Follows the pages to the end. An object that does not fit its type is logged and left out.
    pub fn list(&self, which: &ListOptions) -> Result<Vec<T>> {
        let mut objects = Vec::new();
        self.for_each(which, |object| {
            objects.push(object);
            Ok(())
        })?;
        Ok(objects)
    }

    /// The same, but it holds only one page at a time.
    pub fn for_each(&self, which: &ListOptions, mut visit: impl FnMut(T) -> Result) -> Result {
        let mut request = json!({"labelSelector": which.label_selector, "fieldSelector": which.field_selector, "limit": 500});
        loop {
            let mut page = self.call(op::LIST, &Key::new(which.namespace, ""), request.clone())?;
            for item in page["items"].as_array_mut().into_iter().flatten() {
                self.resource.add_type(item);
            }
            self.client.decode_items(&self.resource, &page).into_iter().try_for_each(&mut visit)?;
            match text(&page["metadata"]["continue"]) {
                "" => return Ok(()),
                next => request["continue"] = next.into(),
            }
        }
    }

    fn write(&self, operation: u32, object: &T, mut more: Value) -> Result<T> {
        more["object"] = serde_json::to_value(object)?;
        self.resource.add_type(&mut more["object"]);
        let key = Key::of_value(&more["object"]);
        decode(&self.resource, &self.call(operation, &key, more)?)
    }

    /// Takes the namespace and the name from `object`.
    pub fn create(&self, object: &T) -> Result<T> {
        self.write(op::CREATE, object, json!({}))
    }

    /// Replaces the object. It is refused for a type or a watch that has only some fields: use `modify`.
    pub fn update(&self, object: &T) -> Result<T> {
        if self.fields.is_some() {
            return Err(Error::of(
                ErrorKind::Undeclared,
                "an update would drop the fields that the type lacks",
            ));
        }
        self.write(op::UPDATE, object, json!({}))
    }

    /// Server-side apply of the fields that are present. It takes them over from other managers.
    pub fn apply(&self, object: &T) -> Result<T> {
        self.write(op::APPLY, object, json!({"force": true}))
    }

    /// Sends `patch` as it is.
    pub fn patch(&self, key: &Key, patch: Patch) -> Result<T> {
        let request = match patch {
            Patch::Merge(patch) => json!({"type": "merge", "patch": patch}),
            Patch::Json(patch) => json!({"type": "json", "patch": patch}),
            Patch::Strategic(patch) => json!({"type": "strategic", "patch": patch}),
        };
        decode(&self.resource, &self.call(op::PATCH, key, request)?)
    }

    /// Lets `change` edit a copy of `object`, and sends the difference as a merge patch, if there is one.
    /// Gives the object as it is afterwards. It fails with `Conflict` if the object has changed on the
    /// server since it was read, and needs the permission `Patch`.
    pub fn modify(&self, object: &T, change: impl FnOnce(&mut T)) -> Result<T> {
        let mut changed = object.clone();
        change(&mut changed);
        let before = serde_json::to_value(object)?;
        let patch = difference(&before, &serde_json::to_value(&changed)?);
        if size(&patch) == 0 {
            return Ok(changed);
        }
        self.patch_if_unchanged(&before, patch)
    }

    /// The same through the subresource `status`, for a `change` that edits the status.
    pub fn modify_status(self, object: &T, change: impl FnOnce(&mut T)) -> Result<T> {
        self.subresource("status").modify(object, change)
    }

    /// Gives the object as it is afterwards. It sends nothing if the finalizer is there, or if the object
    /// is terminating. The type must have `metadata.finalizers`. Otherwise it is like `modify`.
    pub fn add_finalizer(&self, object: &T, finalizer: &str) -> Result<T> {
        let (value, mut finalizers) = self.finalizers_of(object)?;
        if finalizers.iter().any(|present| present == finalizer)
            || !value["metadata"]["deletionTimestamp"].is_null()
        {
            return Ok(object.clone());
        }
        finalizers.push(finalizer.into());
        self.patch_if_unchanged(&value, json!({"metadata": {"finalizers": finalizers}}))
    }

    /// It sends nothing if the finalizer is not there. An object that is gone counts as success.
    pub fn remove_finalizer(&self, object: &T, finalizer: &str) -> Result {
        let (value, finalizers) = self.finalizers_of(object)?;
        let others: Vec<&Value> = finalizers.iter().filter(|other| *other != finalizer).collect();
        if others.len() < finalizers.len() {
            if_found(self.patch_if_unchanged(&value, json!({"metadata": {"finalizers": others}})))?;
        }
        Ok(())
    }

    /// False if it was gone already. It never deletes a newer object of the same name.
    pub fn delete(&self, object: &T) -> Result<bool> {
        let object = serde_json::to_value(object)?;
        self.delete_with(
            &Key::of_value(&object),
            &DeleteOptions { uid: text(&object["metadata"]["uid"]), ..Default::default() },
        )
    }

    /// False if it was gone already.
    pub fn delete_with(&self, key: &Key, options: &DeleteOptions) -> Result<bool> {
        let request = json!({"uid": options.uid, "resourceVersion": options.resource_version,
            "propagationPolicy": options.propagation_policy, "gracePeriodSeconds": options.grace_period_seconds});
        Ok(if_found(self.call(op::DELETE, key, request))?.is_some())
    }

    /// Deletes what `list` would give.
    pub fn delete_collection(&self, which: &ListOptions) -> Result {
        let request = json!({"labelSelector": which.label_selector, "fieldSelector": which.field_selector});
        self.call(op::DELETE_COLLECTION, &Key::new(which.namespace, ""), request).map(drop)
    }

    fn finalizers_of(&self, object: &T) -> Result<(Value, Vec<Value>)> {
        let value = serde_json::to_value(object)?;
        self.require_whole(&["metadata".into(), "finalizers".into()])?;
        let finalizers = items(&value["metadata"]["finalizers"]).to_vec();
        Ok((value, finalizers))
    }

    fn patch_if_unchanged(&self, object: &Value, mut patch: Value) -> Result<T> {
        if self.fields.is_none() && object.get(PARTIAL_MARK).is_some() {
            let message = "this object has only its watch's fields, so change it through Client::api_of";
            return Err(Error::of(ErrorKind::Undeclared, message));
        }
        self.restrict(&mut patch, &mut Vec::new())?;
        patch["metadata"]["resourceVersion"] = object["metadata"]["resourceVersion"].clone();
        self.patch(&Key::of_value(object), Patch::Merge(patch))
    }

    /// Leaves alone each field that the type lacks. Fails if the patch would replace a list or a map that
    /// the type has only in part.
    fn restrict(&self, patch: &mut Value, at: &mut Path) -> Result {
        let entries = match patch {
            Value::Object(entries) if !self.has_whole(at) => entries,
            _ => return self.require_whole(at),
        };
        for (key, mut inner) in std::mem::take(entries) {
            at.push(key.clone());
            if !inner.is_null() || self.fields.iter().flatten().any(|field| overlap(field, at)) {
                self.restrict(&mut inner, at)?;
                entries.insert(key, inner);
            }
            at.pop();
        }
        Ok(())
    }

    fn has_whole(&self, at: &[String]) -> bool {
        let covers = |field: &Path| {
            let field = field.strip_suffix(&["*".to_owned()]).unwrap_or(field);
            field.len() <= at.len() && overlap(field, at)
        };
        self.fields.as_ref().map_or(true, |fields| fields.iter().any(covers))
    }

    fn require_whole(&self, at: &[String]) -> Result {
        if self.has_whole(at) {
            return Ok(());
        }
        let message =
            format!("a patch would replace {}, which the type does not have whole", path::format(at));
        Err(Error::of(ErrorKind::Undeclared, message + ": name all of it, or use apply"))
    }
}

/// Whether one of the two paths begins with the other.
fn overlap(field: &[String], at: &[String]) -> bool {
    field.iter().zip(at).all(|(step, key)| step == "*" || step == key)
}
