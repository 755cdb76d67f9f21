//! Which pull request to post to, and with what token: from flags, or else from the service's CI variables.

use serde_json::Value as Json;

use super::http::Client;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Service {
    Github,
    Gitlab,
}

impl Service {
    pub const NAMES: [(&str, Self); 2] = [("github", Self::Github), ("gitlab", Self::Gitlab)];
}

/// What the flags say.
#[derive(Clone, Default)]
pub struct Destination {
    pub api_url: Option<String>,
    pub repository: Option<String>,
    pub request: Option<u64>,
    pub token: Option<String>,
}

pub struct Target {
    pub(super) service: Service,
    /// For the pull request itself.
    pub(super) client: Client,
    /// The addresses of the API, and of the repository in it.
    pub(super) api: String,
    pub(super) repository: String,
    pub(super) request: String,
}

impl Target {
    /// `head` is the commit that is analysed.
    pub fn new(service: Service, flags: Destination, head: &str) -> Result<Self, String> {
        let (url, repository, request, token) = match service {
            Service::Github => (
                given(flags.api_url, "--api-url", &["GITHUB_API_URL"])?,
                given(flags.repository, "--repository", &["GITHUB_REPOSITORY"])?,
                flags
                    .request
                    .map_or_else(|| github_request(head), Ok)?
                    .to_string(),
                given(flags.token, "--token", &["GITHUB_TOKEN", "GH_TOKEN"]).map_err(
                    |problem| {
                        problem
                            + " (in a workflow: `env: { GITHUB_TOKEN: \"${{ github.token }}\" }`)"
                    },
                )?,
            ),
            Service::Gitlab => (
                given(flags.api_url, "--api-url", &["CI_API_V4_URL"])?,
                given(
                    flags.repository,
                    "--repository",
                    &["CI_MERGE_REQUEST_PROJECT_ID", "CI_PROJECT_ID"],
                )?,
                given(
                    flags.request.map(|it| it.to_string()),
                    "--request",
                    &["CI_MERGE_REQUEST_IID"],
                )?,
                given(flags.token, "--token", &["GITLAB_TOKEN"]).map_err(|problem| {
                    problem + " to an access token with the `api` scope; a job token cannot comment"
                })?,
            ),
        };
        if !url.starts_with("https://") && !url.starts_with("http://") || url.contains(['@', '?']) {
            return Err(
                "the API's address must look like https://HOST/PATH, with no credentials in it"
                    .to_owned(),
            );
        }
        if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(
                "the token holds a space or another character that no token has: set it again"
                    .to_owned(),
            );
        }
        let url = url.trim_end_matches('/');
        let (repository, requests) = match service {
            Service::Github => (format!("{url}/repos/{repository}"), "pulls"),
            Service::Gitlab => (
                format!("{url}/projects/{}", repository.replace('/', "%2F")),
                "merge_requests",
            ),
        };
        let address = format!("{repository}/{requests}/{request}");
        let bundle = ["CI_SERVER_TLS_CA_FILE", "SSL_CERT_FILE"]
            .into_iter()
            .find_map(variable)
            .map(|file| {
                std::fs::read(&file)
                    .map_err(|error| format!("cannot read the certificates in {file}: {error}"))
            });
        Ok(Self {
            service,
            client: Client::new(address, token, bundle.transpose()?.as_deref()),
            api: url.to_owned(),
            repository,
            request,
        })
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name)
        .ok()
        .map(|value| value.trim().to_owned())
        .filter(|value| !value.is_empty())
}

fn given(value: Option<String>, flag: &str, variables: &[&str]) -> Result<String, String> {
    let value = value
        .filter(|it| !it.is_empty())
        .or_else(|| variables.iter().find_map(|name| variable(name)));
    value.ok_or_else(|| format!("--post needs {flag}: pass it, or set {}", variables[0]))
}

/// The pull request that started the workflow.
fn github_request(head: &str) -> Result<u64, String> {
    let event = variable("GITHUB_EVENT_PATH").and_then(|file| std::fs::read(file).ok());
    let event: Json = event
        .and_then(|bytes| serde_json::from_slice(&bytes).ok())
        .unwrap_or_default();
    // By default a workflow checks out a trial merge, whose lines are not those of the pull request.
    if event["pull_request"]["head"]["sha"]
        .as_str()
        .is_some_and(|own| own != head)
    {
        return Err(
            "HEAD is not the pull request's last commit: give actions/checkout \
                    `ref: ${{ github.event.pull_request.head.sha }}`"
                .to_owned(),
        );
    }
    let in_ref = || {
        variable("GITHUB_REF")?
            .strip_prefix("refs/pull/")?
            .split('/')
            .next()?
            .parse()
            .ok()
    };
    let number = event["pull_request"]["number"]
        .as_u64()
        .or(event["number"].as_u64())
        .or_else(in_ref);
    number
        .ok_or_else(|| "--post needs --request: pass it, or run on a pull_request event".to_owned())
}
