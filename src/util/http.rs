//! Helpers that all HTTP requests share: proxies, and the wording of errors.

use anyhow::{Context, Result};
use ureq::{AgentBuilder, OrAnyStatus, Proxy, Response};
use url::Url;

/// A client for `url`, through the proxy that the environment names for it, if any.
pub fn client_for(url: &Url) -> Result<AgentBuilder> {
    let is_local = matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
    Ok(
        match env_proxy::for_url(url).raw_value().filter(|_| !is_local) {
            Some(proxy) => AgentBuilder::new().proxy(
                Proxy::new(proxy).context("the proxy in the environment is not a valid address")?,
            ),
            None => AgentBuilder::new(),
        },
    )
}

/// The response, whatever its status, or else the cause of the failure in a few words.
pub fn response(result: Result<Response, ureq::Error>) -> Result<Response, String> {
    result.or_any_status().map_err(root_cause)
}

pub fn root_cause(error: impl Into<anyhow::Error>) -> String {
    error.into().root_cause().to_string()
}

/// Such as "404 Not Found".
pub fn status(response: &Response) -> String {
    let code = http::StatusCode::from_u16(response.status());
    code.map_or_else(|_| response.status().to_string(), |code| code.to_string())
}

/// The size of the body in bytes, or 0 if the server does not say.
pub fn length(response: &Response) -> u64 {
    response
        .header("content-length")
        .and_then(|length| length.parse().ok())
        .unwrap_or(0)
}
