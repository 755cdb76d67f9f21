//! The files and locals that test expressions may read, and a scope over them.

use crate::eval::{
    Budget, Cause, EvalResult, Invalid, Marks, Origin, Scope, Trust, Type, Value, constant,
    evaluate, to_code,
};
use crate::syntax::{Node, SourceFile};

pub const FILES: &[(&str, &[u8])] = &[
    ("data/a.txt", b"hello\n"),
    ("data/.hidden", b""),
    ("data/binary", b"\xFF\x00\x01"),
    (
        "data/teams.json",
        br#"{"teams": [{"name": "a", "size": 1.50}, {"name": "b", "size": null}]}"#,
    ),
    (
        "data/teams.yaml",
        b"---\n# Teams\nbase: &base\n  on: yes\nteams:\n- name: a\n  <<: *base\n- name: 'no'\n",
    ),
    (
        "data/users.csv",
        b"name,role\r\nann,\"dev, ops\"\r\nbob,\r\n",
    ),
    ("data/env/dev.yaml", b"size: 1\n"),
    ("data/env/prod.yml", b"size: 3\n"),
    ("data/env/eu/prod.yaml", b"size: 5\n"),
    (
        "templates/list.tftpl",
        b"%{ for i, x in items ~}\n${i}=${upper(x)} \\n $${a}\n%{ endfor ~}\n",
    ),
    (
        "templates/branch.tftpl",
        b"%{ if true }a%{ else }${other}%{ endif }",
    ),
    ("templates/lone.tftpl", b"${items}"),
    (
        "templates/nested.tftpl",
        b"${templatefile(\"data/a.txt\", {})}",
    ),
    ("templates/reads.tftpl", b"${file(\"data/a.txt\")}!"),
];

pub const LOCALS: &[(&str, &str)] = &[
    ("name", r#""web""#),
    ("count", "2"),
    ("flag", "true"),
    ("zones", r#"tolist(["a", "b"])"#),
    ("ports", "toset([443, 80])"),
    ("tags", r#"tomap({ a = "x", b = "y" })"#),
    ("pair", r#"["a", 1]"#),
    ("team", r#"{ a = "x", b = [1] }"#),
    ("greeting", r#""Hello, $${name}!""#),
    ("lone", r#""$${name}""#),
    (
        "networks",
        r#"{ a = { cidr = "10.0.0.0/16", zones = "x1,y2", size = 2 }, b = { cidr = "10.1.0.0/16", zones = "z3", size = 1 } }"#,
    ),
];

/// How much the evaluator is told of the locals.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sight {
    Values,
    Types,
    Nothing,
}

struct World {
    sight: Sight,
    budget: Budget,
}

fn origin(place: &str) -> Marks {
    Origin {
        place: place.to_owned(),
        subject: place.to_owned(),
        trust: Trust::Evidence,
    }
    .into()
}

impl<'a> Scope<'a> for World {
    fn reference(&self, root: Node<'a>) -> (Node<'a>, EvalResult) {
        let node = root.next_step().unwrap_or(root);
        let Some((name, code)) = LOCALS.iter().find(|local| local.0 == node.name()) else {
            return (node, Err(Invalid("there is no such local".to_owned())));
        };
        let (value, cause) = (
            constant(SourceFile::expression(*code).root()).unwrap(),
            Cause::NoValue((*name).into()),
        );
        let seen = match self.sight {
            Sight::Values => value,
            Sight::Types => Value::unknown_of(cause, value.ty()),
            Sight::Nothing => Value::unknown(cause),
        };
        (node, Ok(seen.marked(&origin(name))))
    }

    fn read_file(&self, path: &str) -> Result<Option<(Vec<u8>, Marks)>, Cause> {
        if path.starts_with('/') {
            return Err(Cause::Outside(format!("the file {path}")));
        }
        Ok(FILES
            .iter()
            .find(|file| file.0 == path)
            .map(|(_, bytes)| (bytes.to_vec(), origin(path))))
    }

    fn list_files(&self, folder: &str) -> Result<Vec<String>, Cause> {
        if folder.starts_with(['.', '/']) {
            return Err(Cause::Outside(format!("the folder {folder}")));
        }
        let prefix = format!("{folder}/");
        Ok(FILES
            .iter()
            .filter_map(|file| file.0.strip_prefix(&prefix))
            .map(str::to_owned)
            .collect())
    }

    fn may_lack_files(&self) -> bool {
        false
    }

    fn budget(&self) -> &Budget {
        &self.budget
    }
}

pub fn answer(code: &str, sight: Sight) -> EvalResult {
    let file = SourceFile::expression(code);
    assert_eq!(file.error(), None, "{code}");
    evaluate(
        file.root(),
        &World {
            sight,
            budget: Budget::default(),
        },
        &[],
    )
}

/// An answer as the tables write it. The type is given where the literal has another.
pub fn describe(outcome: &EvalResult) -> String {
    let Ok(value) = outcome else {
        return "error".to_owned();
    };
    let prefix = if value.all_marks().sensitive {
        "sensitive "
    } else {
        ""
    };
    let (code, implied) = match to_code(value) {
        Some(code) => (code.clone(), answer(&code, Sight::Values).unwrap().ty()),
        None => ("unknown".to_owned(), Type::Any),
    };
    if implied == value.ty() {
        format!("{prefix}{code}")
    } else {
        format!("{prefix}{code} :: {}", value.ty())
    }
}
