//! Rolls the Deployments that refer to a changed ConfigMap or Secret.

use api::{ConfigMap, Deployment, Secret};
use davit::{
    json, serde_json, stable_hash, Client, Key, Kind, Map, NewWatch, Plugin, Request, Result, Setup, Verb,
    Watch,
};

/// The types that build.rs names.
pub mod api {
    include!(concat!(env!("OUT_DIR"), "/api.rs"));
}

/// On a Deployment, the hash of each object that it refers to. Its Pod template gets a copy to roll it.
const HASHES: &str = "examples.davit.dev/config-hashes";

/// What `references` reads, as paths for an index.
const NAMES: &str = "volumes[*].configMap.name volumes[*].projected.sources[*].configMap.name
    volumes[*].secret.secretName volumes[*].projected.sources[*].secret.name
    containers[*].env[*].valueFrom.configMapKeyRef.name containers[*].envFrom[*].configMapRef.name
    containers[*].env[*].valueFrom.secretKeyRef.name containers[*].envFrom[*].secretRef.name
    initContainers[*].env[*].valueFrom.configMapKeyRef.name initContainers[*].envFrom[*].configMapRef.name
    initContainers[*].env[*].valueFrom.secretKeyRef.name initContainers[*].envFrom[*].secretRef.name";

davit::settings! {
    pub struct Settings {
        /// The namespaces whose Deployments are rolled.
        namespaces: Vec<String>,
    }
}

struct Reloader {
    deployments: Watch<Deployment>,
    config_maps: Watch<ConfigMap>,
    secrets: Watch<Secret>,
}

impl Plugin for Reloader {
    type Settings = Settings;

    fn new(setup: &mut Setup<Self>, Settings { namespaces }: Settings) -> Result<Self> {
        let paths = NAMES.split_whitespace().map(|path| format!("spec.template.spec.{path}"));
        let deployments = setup.add_watch(NewWatch::new().in_namespaces(&namespaces).index("names", paths));
        let config_maps = setup.add_watch(NewWatch::new().in_namespaces(&namespaces));
        let secrets = setup.add_watch(NewWatch::new().in_namespaces(&namespaces));
        for namespace in &namespaces {
            setup.allow::<Deployment>(&[Verb::Patch]).in_namespace(namespace);
        }
        setup
            .add_controller("deployments", Self::reconcile)
            .reconciles(&deployments)
            .watches_with(&config_maps, Self::users)
            .watches_with(&secrets, Self::users);
        Ok(Reloader { deployments, config_maps, secrets })
    }
}

impl Reloader {
    fn users<T: Kind>(&self, client: &Client, object: &T) -> Result<Vec<Key>> {
        let Key { namespace, name } = Key::of(object);
        Ok(client.lookup(&self.deployments, &namespace, "names", &name)?.iter().map(Key::of).collect())
    }

    fn reconcile(&self, client: &Client, request: &Request) -> Result {
        let deployment = match client.get(&self.deployments, &request.key)? {
            Some(deployment) => deployment,
            None => return Ok(()),
        };
        let recorded = deployment.metadata().annotations().get(HASHES);
        let old: Map<String> = recorded.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
        let mut new = Map::new();
        for (kind, name) in references(deployment.spec().template().spec()) {
            let (key, entry) = (Key::new(&request.key.namespace, name), format!("{kind}/{name}"));
            let content = match kind {
                // The uid keeps those who can read only the hash from guessing the content.
                "Secret" => client.get(&self.secrets, &key)?.map(|s| json!([s.metadata().uid, s.data])),
                _ => client.get(&self.config_maps, &key)?.map(|c| json!([c.data, c.binary_data])),
            };
            // New Pods might not start without the object, so its deletion is no change.
            let hash = content.map(|c| stable_hash(c.to_string())).or_else(|| old.get(&entry).cloned());
            new.insert(entry, hash.unwrap_or_default());
        }
        if new == old {
            return Ok(());
        }
        // A new reference needs no roll: the edit that added it has caused one.
        let roll = old.iter().any(|(entry, hash)| new.get(entry).map_or(false, |now| now != hash));
        let hashes = json!(new).to_string();
        client.api().modify(&deployment, |edited| {
            if roll {
                let template = edited.spec_mut().template_mut().metadata_mut();
                template.annotations_mut().insert(HASHES.into(), hashes.clone());
            }
            edited.metadata_mut().annotations_mut().insert(HASHES.into(), hashes);
        })?;
        Ok(())
    }
}

/// The kind and name of each ConfigMap and Secret that a Pod uses.
fn references(pod: &api::DeploymentSpecTemplateSpec) -> Vec<(&'static str, &String)> {
    let mut pairs = Vec::new();
    for volume in pod.volumes() {
        pairs.push((&volume.config_map().name, &volume.secret().secret_name));
        pairs.extend(volume.projected().sources().iter().map(|s| (&s.config_map().name, &s.secret().name)));
    }
    for container in pod.containers().iter().chain(pod.init_containers()) {
        let values = container.env().iter().map(api::EnvVar::value_from);
        pairs.extend(values.map(|v| (&v.config_map_key_ref().name, &v.secret_key_ref().name)));
        pairs.extend(container.env_from().iter().map(|e| (&e.config_map_ref().name, &e.secret_ref().name)));
    }
    let named = pairs.into_iter().flat_map(|(map, secret)| [("ConfigMap", map), ("Secret", secret)]);
    named.filter_map(|(kind, name)| Some((kind, name.as_ref()?))).collect()
}

davit::export_plugin!(Reloader);
