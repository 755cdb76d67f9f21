//! A server on loopback that answers like GitHub and GitLab, and rejects what they reject.

use std::collections::{BTreeMap, VecDeque};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value as Json, json};

use crate::support::repository::Repository;

pub const TOKEN: &str = "token-5ecret";

const OWN_ID: u64 = 41;

/// Far fewer than are asked for, so that every list has pages.
const PAGE_SIZE: usize = 2;

/// The status, any more header lines, and the body.
type Answer = (u16, String, Json);

/// What happens to the next write.
#[derive(Clone, Copy)]
pub enum Fault {
    Refuse(u16, &'static str),
    /// The write takes effect, and the answer is an error all the same.
    LoseAnswer,
}

#[derive(Default)]
pub struct State {
    head: String,
    /// For each line that a file's diff shows: its hunk, and its old number if it is unchanged.
    pub lines: BTreeMap<(String, u64), (usize, Option<u64>)>,
    pub lists: BTreeMap<&'static str, Vec<Json>>,
    pub faults: VecDeque<Fault>,
    /// Those of reviews and threads.
    pub writes: usize,
    pub rewrites: usize,
}

pub struct Service {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Service {
    pub fn start(repository: &Repository) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let service = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            state: Arc::default(),
        };
        service.push(repository);
        let state = Arc::clone(&service.state);
        std::thread::spawn(move || {
            listener
                .incoming()
                .for_each(|stream| serve(stream.unwrap(), &state))
        });
        service
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn count(&self, list: &str) -> usize {
        self.state().lists.get(list).map_or(0, Vec::len)
    }

    /// Takes the repository's branch as the pull request.
    pub fn push(&self, repository: &Repository) {
        let mut state = self.state();
        state.head = repository.git("rev-parse HEAD");
        let base = repository.git("merge-base main HEAD");
        let version = json!({ "head_commit_sha": state.head, "base_commit_sha": base, "start_commit_sha": base });
        state
            .lists
            .entry("versions")
            .or_default()
            .insert(0, version);
        state.lines.clear();
        let (patch, mut path, mut hunk, mut old, mut new) =
            (repository.git("diff main...HEAD"), "", 0, 0, 0);
        for line in patch.lines() {
            if let Some(name) = line.strip_prefix("+++ b/") {
                path = name;
            } else if let Some(ranges) = line.strip_prefix("@@ -") {
                let start = |range: &str| {
                    range
                        .split([',', ' '])
                        .next()
                        .unwrap()
                        .parse::<u64>()
                        .unwrap()
                };
                (hunk, old, new) = (
                    hunk + 1,
                    start(ranges),
                    start(ranges.split_once('+').unwrap().1),
                );
            } else if line.starts_with([' ', '+']) {
                state.lines.insert(
                    (path.to_owned(), new),
                    (hunk, line.starts_with(' ').then_some(old)),
                );
                new += 1;
            }
            old += u64::from(line.starts_with([' ', '-']));
        }
    }
}

fn serve(mut stream: TcpStream, state: &Mutex<State>) {
    let mut reader = BufReader::new(&stream);
    let head: Vec<String> = reader
        .by_ref()
        .lines()
        .map(Result::unwrap)
        .take_while(|it| !it.is_empty())
        .collect();
    let header = |name: &str| {
        head.iter()
            .filter_map(|it| it.split_once(": "))
            .find(|it| it.0.eq_ignore_ascii_case(name))
            .map_or("", |it| it.1)
    };
    let mut body = vec![0; header("content-length").parse().unwrap_or(0)];
    reader.read_exact(&mut body).unwrap();
    let request: Vec<&str> = head[0].split(' ').collect();
    let (status, headers, body) = match header("authorization").strip_prefix("Bearer ") {
        Some(TOKEN) => state.lock().unwrap().answer(request[0], request[1], &body),
        other => refusal(401, &format!("Bad credentials: {other:?}")),
    };
    let body = body.to_string();
    let length = body.len();
    write!(
        stream,
        "HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: {length}\r\n{headers}\r\n{body}"
    )
    .unwrap();
}

fn refusal(status: u16, message: &str) -> Answer {
    (status, String::new(), json!({ "message": message }))
}

impl State {
    fn answer(&mut self, method: &str, target: &str, body: &[u8]) -> Answer {
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        if path == "/user" {
            return (200, String::new(), json!({ "id": OWN_ID }));
        }
        if let Some(answer) = self.answer_for_plain_comments(method, path, query, body) {
            return answer;
        }
        let prefixes = [
            "/repos/team/infra/pulls/7/",
            "/projects/team%2Finfra/merge_requests/7/",
        ];
        let Some(list) = prefixes.iter().find_map(|prefix| path.strip_prefix(prefix)) else {
            return refusal(404, "Not Found");
        };
        if method == "GET" {
            return self.page(list, query);
        }
        self.writes += 1;
        let (fault, body) = (
            self.faults.pop_front(),
            serde_json::from_slice(body).unwrap(),
        );
        let answer = match (fault, list) {
            (Some(Fault::Refuse(status, headers)), _) => {
                (status, headers.to_owned(), json!({ "message": "refused" }))
            }
            (_, "reviews") => self.create_review(body),
            (_, "discussions") => self.create_thread(body),
            _ => refusal(404, "Not Found"),
        };
        if let Some(Fault::LoseAnswer) = fault {
            refusal(502, "Bad Gateway")
        } else {
            answer
        }
    }

    /// The comments that belong to no line, which both services keep under `plain`.
    fn answer_for_plain_comments(
        &mut self,
        method: &str,
        path: &str,
        query: &str,
        body: &[u8],
    ) -> Option<Answer> {
        let notes = "/projects/team%2Finfra/merge_requests/7/notes";
        let text = || serde_json::from_slice::<Json>(body).unwrap()["body"].take();
        let id = match (method, path) {
            ("GET", _) if path == notes || path == "/repos/team/infra/issues/7/comments" => {
                return Some(self.page("plain", query));
            }
            ("POST", _) if path == notes || path == "/repos/team/infra/issues/7/comments" => {
                let plain = self.lists.entry("plain").or_default();
                let author = json!({ "id": OWN_ID });
                plain.push(
                    json!({ "id": plain.len(), "body": text(), "user": author, "author": author }),
                );
                return Some((201, String::new(), json!({})));
            }
            ("PATCH", _) => path.strip_prefix("/repos/team/infra/issues/comments/")?,
            ("PUT", _) => path.strip_prefix(notes)?.strip_prefix('/')?,
            _ => return None,
        };
        self.rewrites += 1;
        self.lists.get_mut("plain")?[id.parse::<usize>().ok()?]["body"] = text();
        Some((200, String::new(), json!({})))
    }

    fn page(&self, list: &str, query: &str) -> Answer {
        let page: usize = query
            .split('&')
            .find_map(|it| it.strip_prefix("page="))
            .map_or(1, |it| it.parse().unwrap());
        let mut pages = self
            .lists
            .get(list)
            .into_iter()
            .flat_map(|items| items.chunks(PAGE_SIZE))
            .skip(page - 1);
        let items = json!(pages.next().unwrap_or_default());
        let next = match (pages.next(), list) {
            (None, _) => String::new(),
            (_, "comments" | "reviews" | "plain") => {
                format!("Link: </{list}?page={}>; rel=\"next\"\r\n", page + 1)
            }
            _ => format!("X-Next-Page: {}\r\n", page + 1),
        };
        (200, next, items)
    }

    fn line(&self, path: &Json, line: &Json) -> Option<&(usize, Option<u64>)> {
        self.lines.get(&(path.as_str()?.to_owned(), line.as_u64()?))
    }

    fn create_review(&mut self, review: Json) -> Answer {
        let comments = review["comments"].as_array().unwrap().clone();
        let is_anchored = |comment: &Json| {
            let hunk = |field: &str| {
                self.line(&comment["path"], &comment[field])
                    .map(|line| line.0)
            };
            let is_range = comment["start_line"].as_u64() < comment["line"].as_u64()
                && hunk("start_line") == hunk("line");
            hunk("line").is_some()
                && comment["side"] == "RIGHT"
                && (comment["start_line"].is_null() || is_range)
        };
        let has_body = |it: &Json| {
            (1..=65_536).contains(&it["body"].as_str().unwrap_or_default().chars().count())
        };
        if review["commit_id"] != *self.head || review["event"] != "COMMENT" {
            return refusal(422, "The commit is not part of the pull request");
        } else if !comments.iter().chain([&review]).all(has_body) {
            return refusal(422, "Body is too long");
        } else if !comments.iter().all(is_anchored) {
            return refusal(422, "Line could not be resolved");
        }
        self.lists.entry("comments").or_default().extend(comments);
        self.lists.entry("reviews").or_default().push(review);
        (200, String::new(), json!({}))
    }

    fn create_thread(&mut self, note: Json) -> Answer {
        let position = &note["position"];
        let line = self.line(&position["new_path"], &position["new_line"]);
        let is_placed = line.is_some_and(|line| line.1 == position["old_line"].as_u64())
            && position["head_sha"] == *self.head
            && ["base_sha", "start_sha", "old_path"]
                .iter()
                .all(|field| position[field].is_string());
        if !position.is_null() && !is_placed {
            return refusal(400, "line_code must be a valid line code");
        }
        self.lists
            .entry("discussions")
            .or_default()
            .push(json!({ "notes": [note] }));
        (201, String::new(), json!({}))
    }
}
