//! Turns hooks into calls of a plugin.

use std::sync::Arc;

use serde_json::{json, Value};

use crate::abi::{hook, Link};
use crate::client::{Client, Shared};
use crate::controller::{Action, Request};
use crate::error::Result;
use crate::json::{items, text};
use crate::resource::Key;
use crate::settings::Setting;
use crate::setup::Setup;

/// One value of the type is one instance of the plugin. One file can run as several instances, so state
/// belongs in fields, not in statics. Export it with [`export_plugin!`](crate::export_plugin).
///
/// These functions and all handlers run one at a time. Reconciles, tasks and webhooks run beside them. A panic
/// in any of them is caught, so do not build with `panic = "abort"`.
pub trait Plugin: Sized + Send + Sync + 'static {
    /// A struct from [`settings!`](crate::settings!), or `()`.
    type Settings: Setting;

    /// Only declares: the host also runs it just to learn the manifest.
    fn new(setup: &mut Setup<Self>, settings: Self::Settings) -> Result<Self>;

    /// The place to read the environment and files. The caches may still be empty.
    fn start(&mut self, _client: &Client) -> Result {
        Ok(())
    }

    /// The plugin may write from now on. Reconciles begin when this returns.
    fn on_leading(&self, _client: &Client) -> Result {
        Ok(())
    }

    /// The plugin may write no longer.
    fn on_not_leading(&self, _client: &Client) {}

    /// The place to join threads of your own. It does not run if `start` failed.
    fn stop(self, _client: &Client) {}
}

/// What `export_plugin!` takes from `Cargo.toml`.
#[allow(missing_docs)]
pub trait Identity {
    const NAME: &'static str;
    const VERSION: &'static str;
    const DESCRIPTION: &'static str;
}

fn construct<P: Plugin>(request: &Value) -> Result<(P, Setup<P>)> {
    let mut setup = Setup::new(text(&request["name"]));
    let plugin = P::new(&mut setup, Setting::read(&request["config"])?)?;
    match setup.watches.iter_mut().find_map(|watch| watch.mistake.take()) {
        Some(mistake) => Err(mistake),
        None => Ok((plugin, setup)),
    }
}

/// Whether a level 1 host would ignore or refuse something in `manifest`.
fn needs_level_two(manifest: &Value) -> bool {
    const LEVEL_ONE_VERBS: [&str; 7] = ["get", "list", "create", "update", "patch", "apply", "delete"];
    let any_has = |list: &Value, member: &str| items(list).iter().any(|entry| entry.get(member).is_some());
    let is_new_permission = |permission: &Value| {
        permission["group"] == "*"
            || permission["resource"] == "*"
            || items(&permission["verbs"]).iter().any(|verb| !LEVEL_ONE_VERBS.contains(&text(verb)))
    };
    ["abiLevel", "tasks", "readiness", "crds", "webhooks"].iter().any(|member| manifest.get(member).is_some())
        || any_has(&manifest["controllers"], "backoff")
        || any_has(&manifest["watches"], "namespaces")
        || items(&manifest["watches"])
            .iter()
            .any(|watch| any_has(&watch["indexes"], "paths") || any_has(&watch["triggers"], "keyPrefix"))
        || items(&manifest["permissions"]).iter().any(is_new_permission)
}

pub fn manifest<P: Plugin + Identity>(link: Link, request: &Value) -> Result<Value> {
    let mut manifest = json!({});
    if request.get("config").is_some() {
        let (_, setup) = construct::<P>(request)?;
        manifest = setup.manifest;
        manifest["watches"] = setup.watches.into_iter().map(|watch| watch.manifest).collect();
        if needs_level_two(&manifest) {
            link.require_level_two("the plugin")?;
            manifest["abiLevel"] = 2.into();
        } else if manifest.get("shardable").is_some() && link.has_level_two() {
            manifest["abiLevel"] = 2.into();
        }
    }
    manifest["name"] = P::NAME.into();
    manifest["version"] = P::VERSION.into();
    manifest["description"] = P::DESCRIPTION.into();
    manifest["configSchema"] = P::Settings::schema();
    Ok(manifest)
}

pub struct Instance<P> {
    plugin: P,
    setup: Setup<P>,
    shared: Arc<Shared>,
}

impl<P: Plugin> Instance<P> {
    pub fn start(link: Link, own_handle: u64, request: &Value) -> Result<Self> {
        let (mut plugin, setup) = construct::<P>(request)?;
        let shared = Arc::new(Shared::new(own_handle, request["dryRun"] == true));
        plugin.start(&Client::new(link, &shared))?;
        Ok(Instance { plugin, setup, shared })
    }

    pub fn stop(self, link: Link) {
        self.plugin.stop(&Client::new(link, &self.shared));
    }

    /// Any hook between START and STOP. Returns its answer, or null.
    pub fn run(&self, hook: u32, link: Link, mut request: Value) -> Result<Value> {
        let (plugin, client) = (&self.plugin, &Client::new(link, &self.shared));
        let position = |member: &str| request[member].as_u64().unwrap_or_default() as usize;
        match hook {
            hook::LEADING => plugin.on_leading(client)?,
            hook::NOT_LEADING => plugin.on_not_leading(client),
            hook::TASK => self.setup.tasks[position("task")](plugin, client)?,
            hook::READY => self.setup.readiness_check.iter().try_for_each(|check| check(plugin, client))?,
            hook::WEBHOOK => {
                return self.setup.webhooks[position("webhook")].answer(plugin, client, &request)
            }
            hook::CHANGE => {
                let id = position("watch");
                let handlers = self
                    .setup
                    .watches
                    .get(id)
                    .map_or_else(|| self.shared.handlers_of(id), |watch| watch.handlers.clone());
                handlers.iter().try_for_each(|handler| handler(plugin, client, &request))?;
            }
            _ => {
                let reconcile = &self.setup.reconciles[position("controller")];
                let request = Request {
                    key: Key::from(text(&request["key"])),
                    failures: request["failures"].as_u64().unwrap_or_default(),
                    rewound: request["tombstone"]["rewound"] == true,
                    tombstone: request.pointer_mut("/tombstone/object").map(Value::take),
                };
                if let Action::RequeueAfter(delay) = reconcile(plugin, client, &request)? {
                    return Ok(json!({"requeueAfterMs": delay.millis()}));
                }
            }
        }
        Ok(Value::Null)
    }
}
