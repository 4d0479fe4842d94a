use serde_json::{json, Value};

use crate::client::Client;
use crate::error::{Error, Result};
use crate::instance::Plugin;
use crate::json::push;
use crate::resource::{Data, Key, Resource};
use crate::setup::Setup;
use crate::time::Duration;
use crate::watch::{Change, Watch};

/// Names a controller in `Client::enqueue`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Controller(pub(crate) usize);

/// What to reconcile. It does not say what changed: read the current state and act on that.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request {
    /// Usually an object's namespace and name.
    pub key: Key,
    /// Of this key, in a row.
    pub failures: u64,
    /// The last known state of a deleted object, if this is the reconcile of a tombstone. Read it with
    /// [`from_value`](crate::from_value).
    pub tombstone: Option<Value>,
    /// The tombstone's object was lost in a restore of the cluster's storage.
    pub rewound: bool,
}

/// The result of a successful reconcile. `()` stands for `Done`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// The key runs again only when it is queued again.
    Done,
    /// The key runs again after this delay.
    RequeueAfter(Duration),
}

impl From<()> for Action {
    fn from(_: ()) -> Action {
        Action::Done
    }
}

/// How the host turns a changed object into keys, without calling the plugin.
#[derive(Clone, Debug)]
#[must_use]
pub struct Mapping {
    pub(crate) trigger: Value,
    pub(crate) path: Option<String>,
}

impl Mapping {
    fn new(trigger: Value) -> Mapping {
        Mapping { trigger, path: None }
    }

    /// The object's own key.
    pub fn to_self() -> Mapping {
        Mapping::new(json!({"map": "self"}))
    }

    /// Always this one key.
    pub fn to_key(key: &Key) -> Mapping {
        Mapping::new(json!({"map": "constant", "key": key.to_string()}))
    }

    /// Each value at `path` as the name of an object of `target`, in the object's own namespace.
    pub fn to_field(path: &str, target: &Resource) -> Mapping {
        Mapping {
            trigger: json!({"map": "field", "clusterScoped": !target.namespaced}),
            path: Some(path.to_owned()),
        }
    }

    /// The object's controlling owner, if that is of `owner`.
    pub fn to_owner(owner: &Resource) -> Mapping {
        Mapping::new(
            json!({"map": "owner", "ownerGroup": owner.group, "ownerKind": owner.kind, "clusterScoped": !owner.namespaced}),
        )
    }

    /// A reconcile with `Request::tombstone` for each deleted object, repeated until it succeeds.
    pub fn to_tombstone() -> Mapping {
        Mapping::new(json!({"map": "tombstone"}))
    }

    /// Only objects whose name starts with `prefix` count.
    pub fn if_name_starts_with(mut self, prefix: &str) -> Mapping {
        self.trigger["namePrefix"] = prefix.into();
        self
    }

    /// Puts `prefix` before each key, so that one controller can tell several watches apart.
    pub fn with_prefix(mut self, prefix: &str) -> Mapping {
        self.trigger["keyPrefix"] = prefix.into();
        self
    }
}

/// Says what wakes a controller. `Setup::add_controller` makes one.
pub struct ControllerBuilder<'a, P> {
    pub(crate) setup: &'a mut Setup<P>,
    pub(crate) controller: Controller,
    pub(crate) primary: Option<Resource>,
}

impl<P: Plugin> ControllerBuilder<'_, P> {
    /// Keep this to enqueue keys later.
    pub fn id(self) -> Controller {
        self.controller
    }

    /// The objects that it reconciles.
    pub fn reconciles<T>(mut self, watch: &Watch<T>) -> Self {
        self.primary = Some(watch.resource.clone());
        self.watches(watch, Mapping::to_self())
    }

    /// Objects that the reconciled objects own: a change queues the controlling owner.
    pub fn owns<T>(self, watch: &Watch<T>) -> Self {
        if let Some(mapping) = self.primary.as_ref().map(Mapping::to_owner) {
            return self.watches(watch, mapping);
        }
        self.setup.watches[watch.id].mistake =
            Some(Error::new("owns needs a reconciles before it, which names the owner"));
        self
    }

    /// A change queues the keys that `mapping` gives.
    pub fn watches<T>(self, watch: &Watch<T>, mapping: Mapping) -> Self {
        self.setup.watches[watch.id].add_trigger(self.controller, mapping);
        self
    }

    /// A change queues the keys that `map` returns. It runs as a handler, for both sides of an update.
    pub fn watches_with<T: Data>(
        self,
        watch: &Watch<T>,
        map: impl Fn(&P, &Client, &T) -> Result<Vec<Key>> + Send + Sync + 'static,
    ) -> Self {
        let controller = self.controller;
        self.setup.watches[watch.id].add_handler(move |plugin: &P, client: &Client, change: Change<T>| {
            let enqueue = |object| {
                map(plugin, client, &object)?.iter().try_for_each(|key| client.enqueue(controller, key))
            };
            match change {
                Change::Added(object) | Change::Deleted(object) => enqueue(object),
                Change::Updated(old, new) => enqueue(old).and_then(|()| enqueue(new)),
            }
        });
        self
    }

    /// Queues `key` whenever the plugin starts to lead, even if no object maps to it.
    pub fn starts_with(mut self, key: &Key) -> Self {
        push(&mut self.manifest()["keys"], key.to_string().into());
        self
    }

    /// A failed key waits for `base`, and twice as long after each further failure, up to `max`.
    pub fn backoff(mut self, base: impl Into<Duration>, max: impl Into<Duration>) -> Self {
        self.manifest()["backoff"] = json!({"baseMs": base.into().millis(), "maxMs": max.into().millis()});
        self
    }

    fn manifest(&mut self) -> &mut Value {
        &mut self.setup.manifest["controllers"][self.controller.0]
    }
}
