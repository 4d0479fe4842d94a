//! Write plugins for Davit, a Kubernetes controller manager.
//!
//! Start at [`Plugin`] and [`Setup`]. `davit new NAME --lang rust` writes a working project, and the
//! manual's page "The Rust SDK" gives an overview.

#![deny(missing_docs, unsafe_code)]

#[allow(unsafe_code)]
mod abi;
mod api;
mod children;
mod client;
mod conditions;
mod controller;
mod decode;
mod error;
mod http;
mod instance;
mod json;
mod macros;
mod managed_fields;
mod metrics;
mod owners;
mod path;
mod quantity;
mod resource;
mod settings;
mod setup;
#[allow(unsafe_code)]
pub mod testing;
mod time;
mod values;
mod watch;
mod webhook;

pub use api::{Api, DeleteOptions, ListOptions, Patch};
pub use children::{Children, Kept, SPEC_HASH_ANNOTATION};
pub use client::{Client, Counts, Level};
pub use conditions::{find_condition, set_condition, Condition};
pub use controller::{Action, Controller, ControllerBuilder, Mapping, Request};
pub use decode::from_value;
pub use error::{Cause, Error, ErrorKind, Result};
pub use http::{HttpRequest, HttpResponse};
pub use instance::Plugin;
pub use json::stable_hash;
pub use metrics::{Counter, Gauge, Histogram};
pub use owners::{is_controlled_by, set_owner};
pub use quantity::Quantity;
pub use resource::{Data, Key, Kind, Resource};
pub use serde;
pub use serde_json::{self, json, Value};
pub use settings::Setting;
pub use setup::{Permission, RunOn, Setup, Verb};
pub use time::{Duration, MicroTime, Time};
pub use values::{nullable, Bytes, IntOrString, Map};
pub use watch::{Change, NewWatch, Watch};
pub use webhook::{Admission, Operation, UserInfo, WebhookBuilder};

/// For this crate's macros.
#[doc(hidden)]
pub mod internal {
    pub use crate::abi::{HasTable, Table};
    pub use crate::instance::Identity;
    pub use crate::settings::add_property;
    pub use crate::values::empty;
}
