//! Admission and conversion webhooks.

use serde::Deserialize;
use serde_json::{json, Value};

use crate::client::Client;
use crate::decode::from_value;
use crate::error::{Error, Result};
use crate::instance::Plugin;
use crate::json::{push, text};
use crate::resource::{Data, Key, Kind, Resource};
use crate::setup::Setup;
use crate::values::Map;

/// What a request does. A patch is an `Update`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, serde::Serialize)]
#[serde(rename_all = "UPPERCASE")]
#[allow(missing_docs)]
pub enum Operation {
    Create,
    Update,
    Delete,
    Connect,
}

/// Who made a request.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
#[allow(missing_docs)]
pub struct UserInfo {
    pub username: String,
    pub uid: String,
    pub groups: Vec<String>,
    pub extra: Map<Vec<String>>,
}

/// One request to a validating or mutating webhook. It is admitted unless it is denied.
pub struct Admission<T> {
    /// What the request does.
    pub operation: Operation,
    /// Its kind is that of the object.
    pub resource: Resource,
    /// Empty for the object itself.
    pub subresource: String,
    /// With `generateName`, a mutating webhook sees no name.
    pub key: Key,
    /// Who made the request.
    pub user: UserInfo,
    /// The user's request is a dry run.
    pub dry_run: bool,
    /// A mutating webhook edits it. It is empty in a `Delete`.
    pub object: T,
    /// In an `Update` or a `Delete`.
    pub old_object: Option<T>,
    answer: Value,
}

impl<T> Admission<T> {
    /// Refuses the request. The user sees every denial, so report all that is wrong.
    pub fn deny(&mut self, message: &str) {
        self.deny_field("", message);
    }

    /// The same for one field, such as `spec.schedule`.
    pub fn deny_field(&mut self, field: &str, message: &str) {
        let message = if message.is_empty() { "denied" } else { message };
        push(&mut self.answer["denials"], json!({"field": field, "message": message}));
    }

    /// kubectl prints it, whether or not the request is admitted.
    pub fn warn(&mut self, message: &str) {
        push(&mut self.answer["warnings"], message.into());
    }
}

impl<T: Data + Default> Admission<T> {
    fn new(request: &Value, object: T) -> Result<Self> {
        let owned = |value: &Value| text(value).to_owned();
        let named = &request["resource"];
        // The server gives a Namespace as its own namespace.
        let is_namespace = named["group"] == "" && named["resource"] == "namespaces";
        let namespace = if is_namespace { "" } else { text(&request["namespace"]) };
        Ok(Admission {
            operation: from_value(&request["operation"])?,
            resource: Resource {
                group: owned(&named["group"]).into(),
                version: owned(&named["version"]).into(),
                plural: owned(&named["resource"]).into(),
                kind: owned(&request["kind"]["kind"]).into(),
                namespaced: !namespace.is_empty(),
            },
            subresource: owned(&request["subResource"]),
            key: Key::new(namespace, text(&request["name"])),
            user: from_value::<Option<_>>(&request["userInfo"])?.unwrap_or_default(),
            dry_run: request["dryRun"] == true,
            object,
            old_object: from_value(&request["oldObject"])?,
            answer: Value::Null,
        })
    }

    /// Returns the hook's answer.
    fn run(request: &Value, mutates: bool, function: impl FnOnce(&mut Self) -> Result) -> Result<Value> {
        let mut admission = match from_value::<Option<T>>(&request["object"]) {
            Ok(object) => Self::new(request, object.unwrap_or_default())?,
            // The server checks a custom resource against its schema only after the mutating webhooks.
            Err(error) => return Ok(json!({"denials": [{"message": error.to_string()}]})),
        };
        // A type may spell a value otherwise than the request did, and that is no edit.
        let base = mutates.then(|| serde_json::to_value(&admission.object)).transpose()?;
        function(&mut admission)?;
        if let Some(base) = base {
            let edited = serde_json::to_value(&admission.object)?;
            if edited != base {
                admission.answer["object"] = edited;
                admission.answer["base"] = base;
            }
        }
        Ok(admission.answer)
    }
}

/// Says which requests an admission webhook gets. By default those are all creates and updates of its
/// resource, outside kube-system and the host's namespace.
pub struct WebhookBuilder<'a>(&'a mut Value);

impl WebhookBuilder<'_> {
    /// In place of `Create` and `Update`.
    pub fn operations(self, operations: &[Operation]) -> Self {
        self.set("operations", json!(operations))
    }

    /// In place of the resource itself.
    pub fn subresource(self, name: &str) -> Self {
        self.set("subresource", name)
    }

    /// A selector for the labels of the object's namespace, such as `team,tier in (web,db)`.
    pub fn namespace_selector(self, selector: &str) -> Self {
        self.set("namespaceSelector", selector)
    }

    /// A selector for the object's own labels.
    pub fn object_selector(self, selector: &str) -> Self {
        self.set("objectSelector", selector)
    }

    /// The API server calls the webhook only if each expression, in CEL, is true.
    pub fn match_condition(self, name: &str, expression: &str) -> Self {
        push(&mut self.0["matchConditions"], json!({"name": name, "expression": expression}));
        self
    }

    /// Also kube-system and the host's namespace, but for what the host needs to start and lead.
    pub fn include_system_namespaces(self) -> Self {
        self.set("systemNamespaces", true)
    }

    /// The failure policy Ignore: a request is admitted if the webhook fails or does not answer.
    pub fn ignore_failures(self) -> Self {
        self.set("failurePolicy", "Ignore")
    }

    /// From 1 to 30. The default is 10.
    pub fn timeout_seconds(self, seconds: u32) -> Self {
        self.set("timeoutSeconds", seconds)
    }

    /// Calls a mutating webhook again if a later one changes the object.
    pub fn reinvoke_if_needed(self) -> Self {
        self.set("reinvocationPolicy", "IfNeeded")
    }

    fn set(self, member: &str, value: impl Into<Value>) -> Self {
        self.0[member] = value.into();
        self
    }
}

type Admit<P> = Box<dyn Fn(&P, &Client, &Value) -> Result<Value> + Send + Sync>;
type Convert<P> = Box<dyn Fn(&P, &Client, &mut Value, &str) -> Result + Send + Sync>;

/// From one version to another. With both empty, between any two.
pub(crate) struct Conversion<P> {
    from: String,
    to: String,
    convert: Convert<P>,
}

pub(crate) enum Webhook<P> {
    Admission(Admit<P>),
    Conversion(Vec<Conversion<P>>),
}

impl<P> Webhook<P> {
    /// Takes the hook's request, and returns its answer.
    pub fn answer(&self, plugin: &P, client: &Client, request: &Value) -> Result<Value> {
        let all = match self {
            Webhook::Admission(admit) => return admit(plugin, client, &request["request"]),
            Webhook::Conversion(all) => all,
        };
        let from = text(&request["object"]["apiVersion"]).rsplit('/').next().unwrap_or_default();
        let to = text(&request["version"]);
        let find = |from: &str, to: &str| all.iter().find(|one| one.from == from && one.to == to);
        let in_two_steps = || {
            let mut firsts = all.iter().filter(|first| first.from == from);
            firsts.find_map(|first| Some(vec![first, find(&first.to, to)?]))
        };
        let steps = find(from, to)
            .map(|direct| vec![direct])
            .or_else(in_two_steps)
            .or_else(|| Some(vec![find("", "")?]))
            .ok_or_else(|| Error::new(format!("the plugin has no conversion from {from} to {to}")))?;
        let mut object = request["object"].clone();
        steps.iter().try_for_each(|step| (step.convert)(plugin, client, &mut object, to))?;
        Ok(json!({"object": object}))
    }
}

/// Webhooks run on every replica, on several threads at once. They may read, but not write. The host
/// serves and registers them. An error or a panic is a failure of the webhook, not a denial.
impl<P: Plugin> Setup<P> {
    /// `validate` may deny the request, or warn. `name` is a DNS label.
    pub fn add_validating_webhook<T: Kind + Default>(
        &mut self,
        name: &str,
        validate: impl Fn(&P, &Client, &mut Admission<T>) -> Result + Send + Sync + 'static,
    ) -> WebhookBuilder<'_> {
        self.add_admission(false, name, &T::RESOURCE, T::FIELDS, validate)
    }

    /// `mutate` may also edit the object. Fields that `T` lacks are kept.
    pub fn add_mutating_webhook<T: Kind + Default>(
        &mut self,
        name: &str,
        mutate: impl Fn(&P, &Client, &mut Admission<T>) -> Result + Send + Sync + 'static,
    ) -> WebhookBuilder<'_> {
        self.add_admission(true, name, &T::RESOURCE, T::FIELDS, mutate)
    }

    /// For any resource, untyped. Its group, version and plural may be `*`.
    pub fn add_validating_webhook_for(
        &mut self,
        name: &str,
        resource: &Resource,
        validate: impl Fn(&P, &Client, &mut Admission<Value>) -> Result + Send + Sync + 'static,
    ) -> WebhookBuilder<'_> {
        self.add_admission(false, name, resource, None, validate)
    }

    /// For any resource, untyped. Its group, version and plural may be `*`.
    pub fn add_mutating_webhook_for(
        &mut self,
        name: &str,
        resource: &Resource,
        mutate: impl Fn(&P, &Client, &mut Admission<Value>) -> Result + Send + Sync + 'static,
    ) -> WebhookBuilder<'_> {
        self.add_admission(true, name, resource, None, mutate)
    }

    /// `convert` fills in an object that has only its metadata so far. Add both directions. With more
    /// than two versions, it is enough to convert each to and from one.
    ///
    /// # Panics
    /// If a type has only some fields, since the others would be lost.
    pub fn add_conversion<From: Kind, To: Kind>(
        &mut self,
        convert: impl Fn(&P, &Client, &From, &mut To) -> Result + Send + Sync + 'static,
    ) {
        assert!(From::FIELDS.is_none() && To::FIELDS.is_none(), "a conversion needs types with all fields");
        let convert: Convert<P> = Box::new(move |plugin, client, object, _| {
            let mut to = from_value(&json!({"metadata": object["metadata"]}))?;
            convert(plugin, client, &from_value(object)?, &mut to)?;
            *object = serde_json::to_value(to)?;
            Ok(())
        });
        let (from, to) = (From::RESOURCE.version.into(), To::RESOURCE.version.into());
        self.push_conversion(&From::RESOURCE, Conversion { from, to, convert });
    }

    /// Between any two versions: `convert` edits the object, whose `apiVersion` is still the old one. Its
    /// last argument is the version to convert to.
    pub fn add_conversion_for(
        &mut self,
        resource: &Resource,
        convert: impl Fn(&P, &Client, &mut Value, &str) -> Result + Send + Sync + 'static,
    ) {
        let any = Conversion { from: String::new(), to: String::new(), convert: Box::new(convert) };
        self.push_conversion(resource, any);
    }

    fn add_admission<T: Data + Default>(
        &mut self,
        mutates: bool,
        name: &str,
        resource: &Resource,
        fields: Option<&[&str]>,
        function: impl Fn(&P, &Client, &mut Admission<T>) -> Result + Send + Sync + 'static,
    ) -> WebhookBuilder<'_> {
        let mut entry = resource.target();
        entry["type"] = if mutates { "mutating" } else { "validating" }.into();
        entry["name"] = name.into();
        if let Some(paths) = fields {
            entry["fields"] = paths.iter().filter_map(|path| crate::path::parse(path).ok()).collect();
        }
        self.webhooks.push(Webhook::Admission(Box::new(move |plugin, client, request| {
            Admission::run(request, mutates, |admission| function(plugin, client, admission))
        })));
        let position = self.append("webhooks", entry);
        WebhookBuilder(&mut self.manifest["webhooks"][position])
    }

    fn push_conversion(&mut self, resource: &Resource, conversion: Conversion<P>) {
        let entry = json!({"type": "conversion", "group": resource.group, "resource": resource.plural});
        let known = (0..self.webhooks.len()).find(|position| self.manifest["webhooks"][position] == entry);
        if let Some(Webhook::Conversion(all)) = known.map(|position| &mut self.webhooks[position]) {
            return all.push(conversion);
        }
        self.append("webhooks", entry);
        self.webhooks.push(Webhook::Conversion(vec![conversion]));
    }
}
