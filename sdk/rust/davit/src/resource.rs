use std::borrow::Cow;
use std::fmt;

use serde::{de::DeserializeOwned, Serialize};
use serde_json::{json, Value};

use crate::json::text;

/// A type of object, built in or custom.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resource {
    /// Empty for the core group.
    pub group: Cow<'static, str>,
    /// Such as `v1`.
    pub version: Cow<'static, str>,
    /// Such as `pods`.
    pub plural: Cow<'static, str>,
    /// Such as `Pod`.
    pub kind: Cow<'static, str>,
    /// False if it is cluster-scoped.
    pub namespaced: bool,
}

type Text = &'static str;

impl Resource {
    /// A resource whose objects are in namespaces.
    pub const fn namespaced(group: Text, version: Text, plural: Text, kind: Text) -> Resource {
        Resource {
            group: Cow::Borrowed(group),
            version: Cow::Borrowed(version),
            plural: Cow::Borrowed(plural),
            kind: Cow::Borrowed(kind),
            namespaced: true,
        }
    }

    /// A resource whose objects are in no namespace.
    pub const fn cluster_scoped(group: Text, version: Text, plural: Text, kind: Text) -> Resource {
        let mut resource = Resource::namespaced(group, version, plural, kind);
        resource.namespaced = false;
        resource
    }

    /// For `Setup::allow_resource`: every resource of `group`, or with `*` of every group.
    pub fn all_of(group: &str) -> Resource {
        Resource { group: group.to_owned().into(), ..Resource::namespaced("", "", "*", "") }
    }

    /// Such as `v1` or `apps/v1`.
    pub fn api_version(&self) -> String {
        Key::new(&self.group, &self.version).to_string()
    }

    pub(crate) fn target(&self) -> Value {
        json!({"group": self.group, "version": self.version, "resource": self.plural})
    }

    /// Fills in a missing apiVersion and kind.
    pub(crate) fn add_type(&self, object: &mut Value) {
        if let Value::Object(members) = object {
            members.entry("apiVersion").or_insert_with(|| self.api_version().into());
            members.entry("kind").or_insert_with(|| self.kind.clone().into());
        }
    }
}

/// What an object can be read as: a generated type, [`Value`], or a serde type of your own.
pub trait Data: Serialize + DeserializeOwned + Clone + 'static {}

impl<T: Serialize + DeserializeOwned + Clone + 'static> Data for T {}

/// The type of a whole kind, as `davit generate` writes it.
pub trait Kind: Data {
    /// Where its objects are.
    const RESOURCE: Resource;
    /// The paths that it has beside an object's identity, or `None` for the whole object.
    const FIELDS: Option<&'static [&'static str]>;
}

/// Names an object.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    /// Empty if the object is cluster-scoped.
    pub namespace: String,
    /// The object's name.
    pub name: String,
}

impl Key {
    /// Pass an empty namespace for a cluster-scoped object.
    pub fn new(namespace: &str, name: &str) -> Key {
        Key { namespace: namespace.to_owned(), name: name.to_owned() }
    }

    /// From an object's metadata.
    pub fn of(object: &impl Serialize) -> Key {
        Key::of_value(&serde_json::to_value(object).unwrap_or_default())
    }

    pub(crate) fn of_value(object: &Value) -> Key {
        Key::new(text(&object["metadata"]["namespace"]), text(&object["metadata"]["name"]))
    }
}

/// Reads `namespace/name` or `name`.
impl From<&str> for Key {
    fn from(text: &str) -> Key {
        let (namespace, name) = text.split_once('/').unwrap_or(("", text));
        Key::new(namespace, name)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        write!(f, "{}{slash}{}", self.namespace, self.name)
    }
}
