//! JSON over HTTP with a token: paging, waiting out rate limits, and errors that never show the token.

use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde_json::Value;
use ureq::http::{Method, Response};
use ureq::tls::{PemItem, RootCerts, TlsConfig, parse_pem};
use ureq::{Agent, Body};

use super::Service;

pub const ATTEMPTS: u32 = 4;
const LONGEST_WAIT: Duration = Duration::from_secs(120);
const PAGE_SIZE: usize = 100;
const MAX_PAGES: usize = 200;

pub struct Client {
    agent: Agent,
    /// Every path continues this.
    address: String,
    token: String,
}

struct Answer {
    json: Value,
    has_next: bool,
}

#[derive(Debug)]
pub struct Failure {
    pub kind: FailureKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    /// The token may not do this.
    Forbidden,
    /// It may read, but not write.
    ReadOnly,
    /// The service does not take this content.
    Rejected,
    /// The service or the network failed, perhaps after the request took effect.
    Unavailable,
    Other,
}

impl Client {
    /// `authorities` is a PEM bundle to trust in place of the public ones.
    pub fn new(address: String, token: String, authorities: Option<&[u8]>) -> Self {
        let certificates =
            parse_pem(authorities.unwrap_or_default()).filter_map(|item| match item {
                Ok(PemItem::Certificate(certificate)) => Some(certificate),
                _ => None,
            });
        let roots = if authorities.is_some() {
            RootCerts::from(certificates)
        } else {
            RootCerts::WebPki
        };
        #[allow(deprecated, reason = "the other provider is a far heavier C build")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(provider)
            .root_certs(roots)
            .build();
        let config = Agent::config_builder()
            .tls_config(tls)
            .http_status_as_error(false)
            // The token goes to the address that the user gave, and to no other.
            .max_redirects(0)
            .timeout_global(Some(Duration::from_secs(60)))
            .user_agent(concat!("tfrefit/", env!("CARGO_PKG_VERSION")));
        Self {
            agent: config.build().into(),
            address,
            token,
        }
    }

    /// The same client for another part of the same API.
    pub fn at(&self, address: &str) -> Self {
        Self {
            agent: self.agent.clone(),
            address: address.to_owned(),
            token: self.token.clone(),
        }
    }

    pub fn object(&self, path: &str) -> Result<Value, Failure> {
        Ok(self.get(path)?.json)
    }

    fn get(&self, path: &str) -> Result<Answer, Failure> {
        let mut attempt = 1;
        loop {
            match self.send(Method::GET, path, None) {
                Err(failure) if failure.kind == FailureKind::Unavailable && attempt < ATTEMPTS => {
                    back_off(attempt)
                }
                answer => return answer,
            }
            attempt += 1;
        }
    }

    /// Every item of a paged list.
    pub fn list(&self, path: &str) -> Result<Vec<Value>, Failure> {
        let mut items = Vec::new();
        for page in 1..=MAX_PAGES {
            // The next page is asked for by number, since a link could lead the token elsewhere.
            let Answer { json, has_next } =
                self.get(&format!("{path}?per_page={PAGE_SIZE}&page={page}"))?;
            let Value::Array(more) = json else {
                return Err(self.failure(
                    FailureKind::Other,
                    path,
                    "is not a list; check --api-url",
                ));
            };
            let is_last = !has_next && more.len() < PAGE_SIZE;
            items.extend(more);
            if is_last {
                return Ok(items);
            }
        }
        Err(self.failure(
            FailureKind::Other,
            path,
            &format!("has more than {MAX_PAGES} pages"),
        ))
    }

    /// Not repeated after a server error, since it may have taken effect.
    pub fn post(&self, path: &str, body: &Value) -> Result<(), Failure> {
        self.write(Method::POST, path, body)
    }

    pub fn rewrite(&self, service: Service, path: &str, body: &Value) -> Result<(), Failure> {
        self.write(
            match service {
                Service::Github => Method::PATCH,
                Service::Gitlab => Method::PUT,
            },
            path,
            body,
        )
    }

    fn write(&self, method: Method, path: &str, body: &Value) -> Result<(), Failure> {
        self.send(method, path, Some(body))
            .map(drop)
            .map_err(|failure| match failure.kind {
                FailureKind::Forbidden => Failure {
                    kind: FailureKind::ReadOnly,
                    ..failure
                },
                _ => failure,
            })
    }

    fn send(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Answer, Failure> {
        let (url, bearer) = (
            format!("{}/{path}", self.address),
            format!("Bearer {}", self.token),
        );
        for attempt in 1..=ATTEMPTS {
            let sent = match body {
                None => self.agent.get(&url).header("Authorization", &bearer).call(),
                Some(body) => {
                    let request = match method {
                        Method::PATCH => self.agent.patch(&url),
                        Method::PUT => self.agent.put(&url),
                        _ => self.agent.post(&url),
                    };
                    request
                        .header("Authorization", &bearer)
                        .content_type("application/json")
                        .send(body.to_string())
                }
            };
            let mut response = sent.map_err(|error| self.unreachable(path, &error))?;
            let text = response
                .body_mut()
                .with_config()
                .limit(64 << 20)
                .read_to_string();
            let text = text.map_err(|error| self.unreachable(path, &error))?;
            match rate_limit(&response, &text) {
                Some(wait) if wait <= LONGEST_WAIT && attempt < ATTEMPTS => {
                    std::thread::sleep(wait)
                }
                Some(_) => break,
                None => return self.answer(path, &response, &text),
            }
        }
        Err(self.failure(
            FailureKind::Other,
            path,
            "is over its rate limit; run again later",
        ))
    }

    fn answer(&self, path: &str, response: &Response<Body>, text: &str) -> Result<Answer, Failure> {
        let status = response.status().as_u16();
        let has_next = header(response, "link").contains("rel=\"next\"")
            || !header(response, "x-next-page").is_empty();
        let (kind, remedy) = match status {
            200..=299 => {
                return Ok(Answer {
                    json: serde_json::from_str(text).unwrap_or_default(),
                    has_next,
                });
            }
            300..=399 => (
                FailureKind::Other,
                "pass the current address with --api-url and --repository",
            ),
            401 => (FailureKind::Other, "the token is wrong or has expired"),
            403 | 404 => (
                FailureKind::Forbidden,
                "check --repository, --request and what the token may access",
            ),
            400 | 413 | 422 => (
                FailureKind::Rejected,
                "check that HEAD is the request's last commit",
            ),
            500.. => (
                FailureKind::Unavailable,
                "run again later; nothing is posted twice",
            ),
            _ => (FailureKind::Other, "check --api-url"),
        };
        let words = self
            .redact(text)
            .replace("##[", "[")
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ");
        let said: String = words.chars().take(300).collect();
        Err(self.failure(kind, path, &format!("answered {status} ({said}); {remedy}")))
    }

    fn unreachable(&self, path: &str, error: &ureq::Error) -> Failure {
        let is_passing = matches!(error, ureq::Error::Io(_) | ureq::Error::Timeout(_));
        let kind = if is_passing {
            FailureKind::Unavailable
        } else {
            FailureKind::Other
        };
        self.failure(
            kind,
            path,
            &format!("cannot be reached ({error}); check --api-url and the network"),
        )
    }

    fn failure(&self, kind: FailureKind, path: &str, problem: &str) -> Failure {
        let path = path.split('?').next().unwrap_or(path);
        Failure {
            kind,
            message: self.redact(&format!("{}/{path} {problem}", self.address)),
        }
    }

    fn redact(&self, text: &str) -> String {
        text.replace(&self.token, "***")
    }
}

pub fn back_off(attempt: u32) {
    std::thread::sleep(Duration::from_millis(250 << attempt));
}

/// How long to wait, if this answer is a rate limit. GitHub also reports those as 403.
fn rate_limit(response: &Response<Body>, text: &str) -> Option<Duration> {
    let number = |name: &str| header(response, name).parse::<u64>().ok();
    let now = SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap_or_default()
        .as_secs();
    let is_spent = number("x-ratelimit-remaining").or(number("ratelimit-remaining")) == Some(0);
    let reset = number("x-ratelimit-reset")
        .or(number("ratelimit-reset"))
        .filter(|_| is_spent);
    let stated = number("retry-after").or(reset.map(|reset| reset.saturating_sub(now) + 1));
    let status = response.status().as_u16();
    let is_limited =
        status == 429 || status == 403 && (stated.is_some() || text.contains("rate limit"));
    is_limited.then(|| Duration::from_secs(stated.unwrap_or(60)))
}

fn header<'r>(response: &'r Response<Body>, name: &str) -> &'r str {
    response
        .headers()
        .get(name)
        .and_then(|value| value.to_str().ok())
        .unwrap_or_default()
        .trim()
}
