use serde_json::json;

use crate::abi::op;
use crate::client::{Client, Level};

/// A wrong number of labels, or too many series, must not fail a reconcile.
fn send(client: &Client, metric: usize, action: &str, value: f64, labels: &[&str]) {
    let request = json!({"metric": metric, "action": action, "value": value, "labels": labels});
    if let Err(error) = client.link.call(op::METRIC, &request) {
        client.log(Level::Warn, "a metric was dropped", json!({"error": error.to_string()}));
    }
}

/// From `Setup::add_counter`. In its calls, `labels` are values in the declared order.
#[derive(Clone, Copy, Debug)]
pub struct Counter(pub(crate) usize);

impl Counter {
    /// `amount` may not be negative.
    pub fn add(self, client: &Client, amount: f64, labels: &[&str]) {
        send(client, self.0, "add", amount, labels);
    }
}

/// From `Setup::add_gauge`.
#[derive(Clone, Copy, Debug)]
pub struct Gauge(pub(crate) usize);

impl Gauge {
    /// Sets one series.
    pub fn set(self, client: &Client, value: f64, labels: &[&str]) {
        send(client, self.0, "set", value, labels);
    }

    /// Takes one series off `/metrics`.
    pub fn remove(self, client: &Client, labels: &[&str]) {
        send(client, self.0, "remove", 0.0, labels);
    }
}

/// From `Setup::add_histogram`.
#[derive(Clone, Copy, Debug)]
pub struct Histogram(pub(crate) usize);

impl Histogram {
    /// Counts one value.
    pub fn observe(self, client: &Client, value: f64, labels: &[&str]) {
        send(client, self.0, "observe", value, labels);
    }
}
