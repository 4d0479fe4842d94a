use serde::Serialize;
use serde_json::{json, Value};

use crate::client::Client;
use crate::controller::{Action, Controller, ControllerBuilder, Request};
use crate::error::Result;
use crate::instance::Plugin;
use crate::json::{items, push};
use crate::metrics::{Counter, Gauge, Histogram};
use crate::resource::{Kind, Resource};
use crate::time::Duration;
use crate::watch::{NewWatch, Spec, Watch};
use crate::webhook::Webhook;

/// What a permission allows. Those from `Bind` on are no calls, and only the API server checks them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Verb {
    Get,
    List,
    Watch,
    Create,
    Update,
    Patch,
    Apply,
    Delete,
    DeleteCollection,
    Bind,
    Escalate,
    Use,
    Approve,
    Sign,
    Impersonate,
}

/// Where a task runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunOn {
    /// It starts with each term of leadership, and may write.
    Leader,
    /// It starts once the caches are synced, on standbys too, and may not write.
    EveryReplica,
}

/// Narrows a permission.
pub struct Permission<'a>(&'a mut Value);

impl Permission<'_> {
    /// Only in this namespace.
    pub fn in_namespace(self, namespace: &str) -> Self {
        self.0["namespace"] = namespace.into();
        self
    }

    /// Only for the objects of these names.
    pub fn names(self, names: &[&str]) -> Self {
        self.0["names"] = json!(names);
        self
    }

    /// For this subresource, and not for the object itself.
    pub fn subresource(self, subresource: &str) -> Self {
        self.0["subresource"] = subresource.into();
        self
    }
}

pub(crate) type Reconcile<P> = Box<dyn Fn(&P, &Client, &Request) -> Result<Action> + Send + Sync>;
pub(crate) type Task<P> = Box<dyn Fn(&P, &Client) -> Result + Send + Sync>;

/// Takes a plugin's declarations. They become its manifest, so they must follow from the settings
/// alone: not from the environment, files or the cluster.
pub struct Setup<P> {
    name: String,
    /// All but its watches.
    pub(crate) manifest: Value,
    pub(crate) watches: Vec<Spec>,
    pub(crate) reconciles: Vec<Reconcile<P>>,
    pub(crate) tasks: Vec<Task<P>>,
    pub(crate) readiness_check: Option<Task<P>>,
    pub(crate) webhooks: Vec<Webhook<P>>,
}

impl<P: Plugin> Setup<P> {
    pub(crate) fn new(name: &str) -> Self {
        Setup {
            name: name.to_owned(),
            manifest: json!({}),
            watches: Vec::new(),
            reconciles: Vec::new(),
            tasks: Vec::new(),
            readiness_check: None,
            webhooks: Vec::new(),
        }
    }

    /// The instance's name in the host's config.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Implies the permission to list and watch.
    pub fn add_watch<T>(&mut self, watch: NewWatch<T>) -> Watch<T> {
        let added = watch.spec.watch(self.watches.len());
        self.watches.push(watch.spec);
        added
    }

    /// `name` names its queue in metrics. `reconcile` runs on several threads, but never twice at a time
    /// for one key. It returns `Ok(())` or an [`Action`].
    pub fn add_controller<A: Into<Action>>(
        &mut self,
        name: &str,
        reconcile: impl Fn(&P, &Client, &Request) -> Result<A> + Send + Sync + 'static,
    ) -> ControllerBuilder<'_, P> {
        let controller = Controller(self.append("controllers", json!({"name": name})));
        self.reconciles.push(Box::new(move |plugin, client, request| {
            reconcile(plugin, client, request).map(Into::into)
        }));
        ControllerBuilder { setup: self, controller, primary: None }
    }

    /// `task` gets a thread of its own, and must return once it is cancelled: wait with `Client::sleep`.
    /// After an error it is run again with backoff.
    pub fn add_task(
        &mut self,
        name: &str,
        run_on: RunOn,
        task: impl Fn(&P, &Client) -> Result + Send + Sync + 'static,
    ) {
        self.append("tasks", json!({"name": name, "everyReplica": run_on == RunOn::EveryReplica}));
        self.tasks.push(Box::new(task));
    }

    /// `check` runs on every replica, once in each period. While it fails, the plugin counts as not
    /// ready in `/readyz`, but keeps working.
    pub fn set_readiness_check(
        &mut self,
        period: impl Into<Duration>,
        check: impl Fn(&P, &Client) -> Result + Send + Sync + 'static,
    ) {
        self.manifest["readiness"] = json!({"periodMs": period.into().millis()});
        self.readiness_check = Some(Box::new(check));
    }

    /// One or more CustomResourceDefinitions, for `davit crds` and the test kit:
    /// `setup.add_crd(include_str!("../crd.yaml"))`.
    pub fn add_crd(&mut self, yaml: &str) {
        self.append("crds", yaml.into());
    }

    /// Allows calls on a generated kind. A declared watch and its cached reads need none.
    pub fn allow<T: Kind>(&mut self, verbs: &[Verb]) -> Permission<'_> {
        self.allow_resource(&T::RESOURCE, verbs)
    }

    /// The same for any resource.
    pub fn allow_resource(&mut self, resource: &Resource, verbs: &[Verb]) -> Permission<'_> {
        let position = self.append(
            "permissions",
            json!({"group": resource.group, "resource": resource.plural, "verbs": verbs}),
        );
        Permission(&mut self.manifest["permissions"][position])
    }

    /// `""` is for objects in any namespace, and `"default"` for cluster-scoped ones.
    pub fn allow_events(&mut self, namespace: &str) {
        self.append("events", namespace.into());
    }

    /// Allows `Client::http`.
    pub fn allow_http(&mut self) {
        self.manifest["http"] = true.into();
    }

    /// Lets an operator divide the keys among replicas, with `shards`. Call it only if reconciles of
    /// different keys may run on different replicas at once, and every replica queues every key by
    /// itself. `on_leading` and the leader's tasks then run only on the holder of shard 0.
    pub fn allow_shards(&mut self) {
        self.manifest["shardable"] = true.into();
    }

    /// Declarations that need ABI level 2 claim it themselves. Call this if only calls need it, so that
    /// an older host refuses the plugin before it runs.
    pub fn require_abi_level_2(&mut self) {
        self.manifest["abiLevel"] = 2.into();
    }

    /// A metric that only grows.
    pub fn add_counter(&mut self, name: &str, help: &str, labels: &[&str]) -> Counter {
        Counter(
            self.append("metrics", json!({"type": "counter", "name": name, "help": help, "labels": labels})),
        )
    }

    /// A metric that is set.
    pub fn add_gauge(&mut self, name: &str, help: &str, labels: &[&str]) -> Gauge {
        Gauge(self.append("metrics", json!({"type": "gauge", "name": name, "help": help, "labels": labels})))
    }

    /// A metric that counts values by their size. `buckets` are rising upper bounds.
    pub fn add_histogram(&mut self, name: &str, help: &str, labels: &[&str], buckets: &[f64]) -> Histogram {
        Histogram(self.append(
            "metrics",
            json!({"type": "histogram", "name": name, "help": help, "labels": labels, "buckets": buckets}),
        ))
    }

    /// Returns the entry's position.
    pub(crate) fn append(&mut self, list: &str, entry: Value) -> usize {
        push(&mut self.manifest[list], entry);
        items(&self.manifest[list]).len() - 1
    }
}
