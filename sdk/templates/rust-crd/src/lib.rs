//! Keeps a ConfigMap for each Greeting.

use api::{ConfigMap, Greeting};
use davit::{Children, Client, Condition, NewWatch, Plugin, Request, Result, Setup, Verb, Watch};

/// The types that build.rs names.
pub mod api {
    include!(concat!(env!("OUT_DIR"), "/api.rs"));
}

const LABEL: &str = "my-plugin.example.com/greeting";

struct Greeter {
    greetings: Watch<Greeting>,
    config_maps: Children<ConfigMap>,
}

impl Plugin for Greeter {
    type Settings = ();

    fn new(setup: &mut Setup<Self>, _settings: ()) -> Result<Self> {
        let greetings = setup.add_watch(NewWatch::new());
        let config_maps = Children::new(setup, NewWatch::new().label_selector(LABEL), &[])?;
        setup.add_crd(include_str!("../crd.yaml"));
        setup.allow::<Greeting>(&[Verb::Patch]).subresource("status");
        setup.allow::<ConfigMap>(&[Verb::Apply]);
        setup.add_controller("greetings", Self::reconcile).reconciles(&greetings).owns(config_maps.watch());
        Ok(Greeter { greetings, config_maps })
    }
}

impl Greeter {
    fn reconcile(&self, client: &Client, request: &Request) -> Result {
        let greeting = match client.get(&self.greetings, &request.key)? {
            Some(found) if found.metadata().deletion_timestamp.is_none() => found,
            _ => return Ok(()),
        };
        let recipient = greeting.spec().recipient.as_deref().unwrap_or_default();
        let mut wanted = ConfigMap::default();
        wanted.metadata_mut().namespace = Some(request.key.namespace.clone());
        wanted.metadata_mut().name = Some(format!("{}-greeting", request.key.name));
        wanted.metadata_mut().labels_mut().insert(LABEL.into(), "true".into());
        wanted.data_mut().insert("text".into(), format!("Hello, {recipient}"));
        self.config_maps.keep(client, &greeting, &wanted)?;

        let mut ready = Condition::new("Ready", true, "Greeted", "");
        ready.observed_generation = greeting.metadata().generation;
        client.api().modify_status(&greeting, |edited| {
            davit::set_condition(edited.status_mut().conditions_mut(), ready, client.now());
        })?;
        Ok(())
    }
}

davit::export_plugin!(Greeter);
