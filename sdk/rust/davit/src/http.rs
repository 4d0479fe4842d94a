use serde_json::json;

use crate::abi::op;
use crate::client::Client;
use crate::decode::from_value;
use crate::error::Result;
use crate::json::text;
use crate::time::Duration;
use crate::values::{Bytes, Map};

/// An outbound HTTP or HTTPS request.
#[derive(Clone, Debug, Default)]
pub struct HttpRequest {
    /// Any method but GET and HEAD is a write. Empty stands for GET.
    pub method: String,
    /// Redirects are not followed.
    pub url: String,
    /// By name.
    pub headers: Map<String>,
    /// May be empty.
    pub body: Vec<u8>,
    /// The default is 30 s.
    pub timeout: Option<Duration>,
    /// PEM, trusted in place of the system's roots.
    pub ca: Option<String>,
    /// A certificate and its key, both PEM, that identify the caller.
    pub client_certificate: Option<(String, String)>,
}

/// Its answer, with any status.
#[derive(Clone, Debug, Default)]
pub struct HttpResponse {
    /// Such as 200.
    pub status: u16,
    /// Names are in lower case.
    pub headers: Map<String>,
    /// May be empty.
    pub body: Vec<u8>,
}

impl Client {
    /// Needs `Setup::allow_http`. In a dry run, a write fails with `DryRun`, which a reconcile may return
    /// to count as done.
    pub fn http(&self, request: &HttpRequest) -> Result<HttpResponse> {
        if request.ca.is_some() || request.client_certificate.is_some() {
            self.link.require_level_two("a CA or a client certificate")?;
        }
        let identity = request.client_certificate.as_ref();
        let call = json!({
            "method": if request.method.is_empty() { "GET" } else { &request.method },
            "url": request.url,
            "headers": request.headers,
            "bodyBase64": Bytes(request.body.clone()),
            "timeoutMs": request.timeout.map(Duration::millis),
            "ca": request.ca,
            "clientCertificate": identity.map(|(certificate, _)| certificate),
            "clientKey": identity.map(|(_, key)| key),
        });
        let reply = self.link.call(op::HTTP, &call)?;
        let body =
            from_value::<Option<Bytes>>(&reply["bodyBase64"])?.unwrap_or_else(|| text(&reply["body"]).into());
        Ok(HttpResponse {
            status: from_value(&reply["status"])?,
            headers: from_value(&reply["headers"])?,
            body: body.0,
        })
    }
}
