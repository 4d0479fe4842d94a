use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::{json, Value};

use crate::abi::{op, Link};
use crate::api::{Api, ListOptions};
use crate::controller::Controller;
use crate::decode::decode;
use crate::error::{if_found, ErrorKind, Result};
use crate::json::{items, text};
use crate::owners::reference;
use crate::resource::{Data, Key, Kind, Resource};
use crate::time::{Duration, Time};
use crate::values::Map;
use crate::watch::{Handler, NewWatch, Watch};

/// Of a log line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Level {
    Debug,
    Info,
    Warn,
    Error,
}

/// How many objects have each value of an index.
#[derive(Clone, Debug, Deserialize)]
pub struct Counts {
    /// Objects in the cache.
    pub total: u64,
    /// Only values that some object has.
    #[serde(rename = "counts")]
    pub by_value: Map<u64>,
}

type AddedWatches = Map<(Watch<Value>, Vec<Handler>)>;

/// What all clients of one instance share.
pub(crate) struct Shared {
    own_handle: u64,
    dry_run: bool,
    added: Mutex<AddedWatches>,
}

impl Shared {
    pub fn new(own_handle: u64, dry_run: bool) -> Shared {
        Shared { own_handle, dry_run, added: Mutex::default() }
    }

    fn added(&self) -> MutexGuard<'_, AddedWatches> {
        self.added.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// None if another thread has just removed the watch.
    pub fn handlers_of(&self, id: usize) -> Vec<Handler> {
        self.added()
            .values()
            .find(|(watch, _)| watch.id == id)
            .map_or_else(Vec::new, |(_, handlers)| handlers.clone())
    }
}

/// Everything that a plugin asks of the host. A hook's client is for that hook's thread.
pub struct Client {
    pub(crate) link: Link,
    shared: Arc<Shared>,
    one_thread: PhantomData<Cell<()>>,
}

impl Client {
    pub(crate) fn new(link: Link, shared: &Arc<Shared>) -> Client {
        Client { link, shared: Arc::clone(shared), one_thread: PhantomData }
    }

    /// A client to move to a thread of your own. It works until the instance stops.
    pub fn for_any_thread(&self) -> Client {
        let mut client = Client::new(self.link, &self.shared);
        client.link.handle = self.shared.own_handle;
        client
    }

    /// The host enforces a dry run; this is for wording a log line.
    pub fn dry_run(&self) -> bool {
        self.shared.dry_run
    }

    /// True after a time-out, lost leadership or a stop. Long loops should ask.
    pub fn is_cancelled(&self) -> bool {
        self.link.call(op::CHECK_CANCELLED, &json!({})).is_err()
    }

    /// The host's clock, which a test can advance.
    pub fn now(&self) -> Time {
        match self.link.call(op::NOW, &json!({})).ok().and_then(|reply| reply["unixMicros"].as_i64()) {
            Some(unix_micros) => Time { unix_micros },
            // A level 1 host has no clock.
            None => Time::default() + SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().into(),
        }
    }

    /// Fails with `Cancelled` as soon as the work should end.
    pub fn sleep(&self, duration: impl Into<Duration>) -> Result {
        self.link.call(op::SLEEP, &json!({"ms": duration.into().millis()})).map(drop)
    }

    /// Reads the cache. Outside handlers, that never shows a state older than the plugin's own write.
    /// An object that does not fit its type fails with `Invalid`, and the field's path.
    pub fn get<T: Data>(&self, watch: &Watch<T>, key: &Key) -> Result<Option<T>> {
        let request = json!({"watch": watch.id, "namespace": key.namespace, "name": key.name});
        if_found(self.link.call(op::CACHE_GET, &request))?
            .map(|object| decode(&watch.resource, &object))
            .transpose()
    }

    /// Reads the cache, in the order of keys. An object that does not fit its type is logged and left
    /// out, so that it fails no other key. It takes no field selector.
    pub fn list<T: Data>(&self, watch: &Watch<T>, which: &ListOptions) -> Result<Vec<T>> {
        let request =
            json!({"watch": watch.id, "namespace": which.namespace, "labelSelector": which.label_selector});
        if !which.field_selector.is_empty() {
            return Err(crate::Error::of(
                ErrorKind::BadRequest,
                "a cache takes no field selector; use an index",
            ));
        }
        Ok(self.decode_items(&watch.resource, &self.link.call(op::CACHE_LIST, &request)?))
    }

    /// The same for the objects that have `value` in an index. `namespace` is `""` for all.
    pub fn lookup<T: Data>(
        &self,
        watch: &Watch<T>,
        namespace: &str,
        index: &str,
        value: &str,
    ) -> Result<Vec<T>> {
        let request = json!({"watch": watch.id, "namespace": namespace, "index": index, "value": value});
        Ok(self.decode_items(&watch.resource, &self.link.call(op::CACHE_LOOKUP, &request)?))
    }

    /// Reads no object, so its cost is that of the index's distinct values.
    pub fn count<T>(&self, watch: &Watch<T>, index: &str) -> Result<Counts> {
        crate::from_value(&self.link.call(op::CACHE_COUNT, &json!({"watch": watch.id, "index": index}))?)
    }

    pub(crate) fn decode_items<T: Data>(&self, resource: &Resource, list: &Value) -> Vec<T> {
        let skip = |error| {
            self.log(Level::Warn, "left an object out of a list", json!({"error": format!("{error}")}))
        };
        items(&list["items"]).iter().filter_map(|item| decode(resource, item).map_err(skip).ok()).collect()
    }

    /// Calls to the API server for a generated kind.
    pub fn api<T: Kind>(&self) -> Api<'_, T> {
        self.api_of(&NewWatch::<T>::new().spec.watch(0))
    }

    /// Calls to the API server for the objects of a watch.
    pub fn api_of<T: Data>(&self, watch: &Watch<T>) -> Api<'_, T> {
        Api::new(self, watch.resource.clone(), watch.fields.clone())
    }

    /// Calls to the API server for any resource, with objects as JSON.
    pub fn untyped(&self, resource: &Resource) -> Api<'_, Value> {
        Api::new(self, resource.clone(), None)
    }

    /// Starts a watch at run time, or replaces the one of that name. It needs the permissions `List` and
    /// `Watch`. A new instance must add it again.
    pub fn add_watch<T>(&self, name: &str, watch: NewWatch<T>) -> Result<Watch<T>> {
        let mut spec = watch.spec;
        if let Some(mistake) = spec.mistake {
            return Err(mistake);
        }
        spec.manifest["name"] = name.into();
        // Held during the call, since the watch's first change may come before the reply.
        let mut added = self.shared.added();
        let id = crate::from_value(&self.link.call(op::ADD_WATCH, &spec.manifest)?["watch"])?;
        added.insert(name.to_owned(), (spec.watch(id), std::mem::take(&mut spec.handlers)));
        Ok(spec.watch(id))
    }

    /// False if there was none.
    pub fn remove_watch(&self, name: &str) -> Result<bool> {
        let mut added = self.shared.added();
        if_found(self.link.call(op::REMOVE_WATCH, &json!({"name": name})))?;
        Ok(added.remove(name).is_some())
    }

    /// The watch that was added under that name. `T` should be the type that it was added with.
    pub fn find_watch<T>(&self, name: &str) -> Option<Watch<T>> {
        self.shared.added().get(name).map(|(watch, _)| watch.cast())
    }

    /// The namespaces whose objects the watch cannot give just now, each with the problem, which is
    /// empty during the first list. A watch of all namespaces has the name `""`.
    pub fn unsynced<T>(&self, watch: &Watch<T>) -> Result<Map<String>> {
        let reply = self.link.call(op::WATCH_STATUS, &json!({"watch": watch.id}))?;
        Ok(items(&reply["unsynced"])
            .iter()
            .map(|entry| (text(&entry["namespace"]).into(), text(&entry["problem"]).into()))
            .collect())
    }

    /// Asks the server for a kind's resource and scope. `None` if it does not serve the kind.
    pub fn discover(&self, api_version: &str, kind: &str) -> Result<Option<Resource>> {
        let Key { namespace: group, name: version } = api_version.into();
        let reply = if_found(
            self.link.call(op::DISCOVER, &json!({"group": group, "version": version, "kind": kind})),
        )?;
        Ok(reply.map(|found| {
            let owned = |member: &str| text(&found[member]).to_owned().into();
            Resource {
                group: owned("group"),
                version: owned("version"),
                plural: owned("resource"),
                kind: owned("kind"),
                namespaced: found["namespaced"] == true,
            }
        }))
    }

    /// Queues a key.
    pub fn enqueue(&self, controller: Controller, key: &Key) -> Result {
        self.enqueue_after(controller, key, Duration::default())
    }

    /// Queues a key after a delay.
    pub fn enqueue_after(&self, controller: Controller, key: &Key, delay: impl Into<Duration>) -> Result {
        let request =
            json!({"controller": controller.0, "key": key.to_string(), "afterMs": delay.into().millis()});
        self.link.call(op::ENQUEUE, &request).map(drop)
    }

    /// Records an Event on an object that was read. It is sent later, at best effort, and needs
    /// `Setup::allow_events`.
    pub fn record_event(&self, object: &impl Serialize, reason: &str, message: &str) -> Result {
        self.record(object, "Normal", reason, message)
    }

    /// The same for an Event of the type `Warning`.
    pub fn record_warning(&self, object: &impl Serialize, reason: &str, message: &str) -> Result {
        self.record(object, "Warning", reason, message)
    }

    fn record(&self, object: &impl Serialize, severity: &str, reason: &str, message: &str) -> Result {
        let object = serde_json::to_value(object)?;
        let mut about = reference(&object);
        about["namespace"] = object["metadata"]["namespace"].clone();
        match self.link.call(
            op::EVENT,
            &json!({"object": about, "type": severity, "reason": reason, "message": message}),
        ) {
            // A dropped Event does not fail the hook. An Event that can never be sent is a bug.
            Err(error) if matches!(error.kind(), ErrorKind::Undeclared | ErrorKind::BadRequest) => Err(error),
            _ => Ok(()),
        }
    }

    /// `fields` is an object, or null. The host adds the plugin, the controller and the key.
    pub fn log(&self, level: Level, message: &str, fields: Value) {
        let _ = self.link.call(op::LOG, &json!({"level": level, "message": message, "fields": fields}));
    }
}
