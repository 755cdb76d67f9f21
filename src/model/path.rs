//! Paths inside a workspace: relative, with forward slashes. The workspace's own folder is empty.

pub fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// A folder and those above it, nearest first.
pub fn upwards(start: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(start), |current| {
        (!current.is_empty()).then(|| folder(current))
    })
}

/// A file in a folder.
pub fn child(folder: &str, name: &str) -> String {
    if folder.is_empty() {
        name.to_owned()
    } else {
        format!("{folder}/{name}")
    }
}

/// Follows `relative` from `base`. `None` if it is absolute or leaves the workspace.
pub fn join(base: &str, relative: &str) -> Option<String> {
    if relative.starts_with(['/', '\\', '~']) || relative.contains(':') {
        return None;
    }
    let mut parts: Vec<&str> = components(base).collect();
    for part in relative.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

/// A relative path without its needless steps. It may start by going up.
pub fn clean(relative: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for part in relative.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    if parts.is_empty() {
        ".".to_owned()
    } else {
        parts.join("/")
    }
}

/// The way from the folder `base` to `path`, which is `.` if they are the same.
pub fn relative(base: &str, path: &str) -> String {
    let shared = components(base)
        .zip(components(path))
        .take_while(|(a, b)| a == b)
        .count();
    let up = components(base).skip(shared).map(|_| "..");
    let parts: Vec<&str> = up.chain(components(path).skip(shared)).collect();
    if parts.is_empty() {
        ".".to_owned()
    } else {
        parts.join("/")
    }
}

/// Whether `path` is `folder` or lies below it.
pub fn is_within(path: &str, folder: &str) -> bool {
    folder.is_empty()
        || path
            .strip_prefix(folder)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// A folder as messages show it.
pub fn display(folder: &str) -> &str {
    if folder.is_empty() { "." } else { folder }
}

fn components(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|part| !part.is_empty())
}
