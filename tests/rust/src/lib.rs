//! Writes the sum of a Gadget's sizes into its status, and raises a count of 0 to 1. A Gadget's label
//! `do` asks for more.

use api::{ConfigMap, Slim};
use davit::{
    json, Action, Children, Client, Counter, Duration, Error, HttpRequest, Level, ListOptions, NewWatch,
    Plugin, Request, Result, RunOn, Setup, Verb, Watch,
};

mod webhooks;

pub mod api {
    include!(concat!(env!("OUT_DIR"), "/api.rs"));
}

const FINALIZER: &str = "test.davit.dev/probe";

davit::settings! {
    pub struct Settings {
        /// Of the task.
        tick_period: Duration = Duration::from_secs(3600),
        panic_in_new: Option<bool>,
        webhooks: Option<bool>,
    }
}

struct Probe {
    gadgets: Watch<Slim>,
    children: Children<ConfigMap>,
    ticks: Counter,
}

impl Plugin for Probe {
    type Settings = Settings;

    fn new(setup: &mut Setup<Self>, settings: Settings) -> Result<Self> {
        assert!(settings.panic_in_new.is_none(), "asked to panic");
        let gadgets = setup.add_watch(NewWatch::new());
        let children = Children::new(setup, NewWatch::new().label_selector("probe"), &["data"])?;
        setup.add_crd(include_str!("../../fixtures/types/gadgets.yaml"));
        setup.allow::<Slim>(&[Verb::Patch]);
        setup.allow::<Slim>(&[Verb::Patch]).subresource("status");
        setup.allow::<ConfigMap>(&[Verb::Apply, Verb::Patch, Verb::List, Verb::Watch]);
        setup.allow_events("");
        setup.allow_http();
        setup.allow_shards();
        if settings.webhooks.is_some() {
            webhooks::add(setup);
        }
        setup.add_controller("gadgets", Self::reconcile).reconciles(&gadgets).owns(children.watch());
        setup.add_task("tick", RunOn::Leader, move |probe, client| loop {
            client.sleep(settings.tick_period)?;
            probe.ticks.add(client, 1.0, &[]);
        });
        Ok(Probe { gadgets, children, ticks: setup.add_counter("ticks_total", "Ticks.", &[]) })
    }
}

impl Probe {
    fn reconcile(&self, client: &Client, request: &Request) -> Result<Action> {
        let mut gadget = match client.get(&self.gadgets, &request.key)? {
            Some(gadget) => gadget,
            None => return Ok(Action::Done),
        };
        if gadget.metadata().deletion_timestamp.is_some() {
            client.record_event(&gadget, "Finalized", "Goodbye")?;
            return client.api().remove_finalizer(&gadget, FINALIZER).map(Action::from);
        }
        let listed = client.list(&self.gadgets, &ListOptions::default())?;
        client.log(Level::Info, "listed", json!({"count": listed.len()}));
        match gadget.metadata().labels().get("do").map_or("", String::as_str) {
            "panic" => panic!("asked to panic"),
            "give-up" => return Err(Error::terminal("asked to give up")),
            "wait" => return Ok(Action::RequeueAfter(Duration::from_secs(60))),
            "finalize" => gadget = client.api().add_finalizer(&gadget, FINALIZER)?,
            "assign" => {
                // The reply to a write is the whole object.
                let whole = client.api().add_finalizer(&gadget, FINALIZER)?;
                gadget = client.api().modify(&whole, |edited| edited.spec = Some(Default::default()))?;
            }
            "clear" => gadget = client.api().modify(&gadget, |edited| edited.spec = None)?,
            "child" => self.keep_child(client, &gadget)?,
            "watch" => drop(client.add_watch("maps", NewWatch::<ConfigMap>::new())?),
            "fetch" => {
                let request = HttpRequest { url: "http://127.0.0.1/echo".into(), ..Default::default() };
                client.log(Level::Info, "fetched", json!({"body": client.http(&request)?.body}));
            }
            _ => {}
        }
        let gadget = client.api().modify(&gadget, |edited| {
            if edited.spec().count == Some(0) {
                edited.spec_mut().count = Some(1);
            }
        })?;
        let total = gadget.spec().parts().iter().flat_map(|part| part.sizes()).sum();
        client.api().modify_status(&gadget, |edited| edited.status_mut().total = Some(total))?;
        Ok(Action::Done)
    }

    fn keep_child(&self, client: &Client, gadget: &Slim) -> Result {
        let mut wanted = ConfigMap::default();
        wanted.metadata_mut().namespace = gadget.metadata().namespace.clone();
        wanted.metadata_mut().name = gadget.metadata().name.clone();
        wanted.metadata_mut().labels_mut().insert("probe".into(), "true".into());
        wanted.data_mut().insert("a".into(), "1".into());
        self.children.keep(client, gadget, &wanted).map(drop)
    }
}

davit::export_plugin!(Probe);
