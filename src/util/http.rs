//! Helpers that all HTTP requests share: proxies, and the wording of errors.

use anyhow::Result;
use percent_encoding::percent_decode_str;
use ureq::{AgentBuilder, OrAnyStatus, Proxy, Response};
use url::Url;

use super::error::bad_input;

/// A client for `url`, through the proxy that the environment names for it, if any.
pub fn client_for(url: &Url) -> Result<AgentBuilder> {
    let is_direct = matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"))
        || proxyvars::no_proxy().is_some_and(|hosts| hosts.matches(url.as_str()));
    let for_scheme = if url.scheme() == "https" {
        proxyvars::https()
    } else {
        proxyvars::http()
    };
    let mut for_all = ["ALL_PROXY", "all_proxy"]
        .into_iter()
        .flat_map(std::env::var);
    let Some(address) = for_scheme
        .or_else(|| for_all.find(|address| !address.is_empty()))
        .filter(|_| !is_direct)
    else {
        return Ok(AgentBuilder::new());
    };
    // The address is not quoted in the error, since it may hold a password.
    let proxy = Proxy::new(percent_decode_str(&address).decode_utf8_lossy())
        .map_err(|_| bad_input!("cannot use the proxy that HTTPS_PROXY, HTTP_PROXY or ALL_PROXY names; write it as http://HOST:PORT"))?;
    Ok(AgentBuilder::new().proxy(proxy))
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
