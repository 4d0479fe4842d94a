//! Keeps an annotation on labelled ConfigMaps equal to the number of their entries.

use api::ConfigMap;
use davit::{Client, NewWatch, Plugin, Request, Result, Setup, Verb, Watch};

/// The types that build.rs names.
pub mod api {
    include!(concat!(env!("OUT_DIR"), "/api.rs"));
}

struct KeyCounter {
    config_maps: Watch<ConfigMap>,
}

impl Plugin for KeyCounter {
    type Settings = ();

    fn new(setup: &mut Setup<Self>, _settings: ()) -> Result<Self> {
        let config_maps = setup.add_watch(NewWatch::new().label_selector("davit.dev/example=my-plugin"));
        setup.allow::<ConfigMap>(&[Verb::Patch]);
        setup.add_controller("configmaps", Self::reconcile).reconciles(&config_maps);
        Ok(KeyCounter { config_maps })
    }
}

impl KeyCounter {
    fn reconcile(&self, client: &Client, request: &Request) -> Result {
        if let Some(config_map) = client.get(&self.config_maps, &request.key)? {
            let keys = config_map.data().len().to_string();
            // This sends nothing if nothing changes.
            client.api().modify(&config_map, |edited| {
                edited.metadata_mut().annotations_mut().insert("davit.dev/keys".into(), keys);
            })?;
        }
        Ok(())
    }
}

davit::export_plugin!(KeyCounter);
