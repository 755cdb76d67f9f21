//! The entry points of the targets in `fuzz/`. Each reads arbitrary bytes, and must not panic.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use crate::codemod::{Catalogue, Choice, RuleSet};
use crate::engine::{self, Job};
use crate::model::{Settings, Sources};
use crate::syntax::{Dialect, SourceFile};

static CATALOGUE: LazyLock<Catalogue> =
    LazyLock::new(|| Catalogue::shipped().expect("shipped codemods load"));
static DEFAULTS: LazyLock<RuleSet> = LazyLock::new(|| {
    CATALOGUE
        .select(&Choice::default())
        .expect("default codemods need no parameter")
});
static POOL: LazyLock<rayon::ThreadPool> = LazyLock::new(|| {
    rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .stack_size(256 << 20)
        .build()
        .expect("a thread")
});

fn fix(files: &[(&str, &str)]) {
    let files: BTreeMap<String, String> = files
        .iter()
        .map(|&(path, text)| (path.into(), text.into()))
        .collect();
    let job = Job {
        sources: Sources::in_memory(files),
        settings: Settings::default(),
        paths: Vec::new(),
    };
    let outcome = POOL
        .install(|| engine::fix(&job, &DEFAULTS))
        .expect("the default codemods come to rest");
    assert!(
        outcome
            .changes
            .iter()
            .all(|change| change.new.error().is_none())
    );
}

/// Lowering and masking in each grammar, and then every default codemod.
pub fn configuration(bytes: &[u8]) {
    for dialect in [Dialect::Hcl, Dialect::Template, Dialect::JsonValues] {
        let file = SourceFile::decode("main.tf", bytes.to_vec(), dialect);
        assert!(
            file.root()
                .descendants()
                .all(|node| node.text().len() <= file.text().len())
        );
        let _line = file.error().map(|error| file.locate(error.span).column());
    }
    if let Ok(text) = str::from_utf8(bytes) {
        fix(&[(
            if text.starts_with('{') {
                "main.tf.json"
            } else {
                "main.tf"
            },
            text,
        )]);
    }
}

pub fn expression(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let parsed = SourceFile::expression(text.split("  =>  ").next().unwrap_or_default());
    let _code = crate::eval::constant(parsed.root()).map(|value| crate::eval::to_code(&value));
}

/// Loads a codemod, and runs its own examples.
pub fn codemod(bytes: &[u8]) {
    let mut catalogue = CATALOGUE.clone();
    if catalogue
        .add("fuzzed.hcl", String::from_utf8_lossy(bytes).into_owned())
        .is_ok()
    {
        let codemod = catalogue.get("fuzzed").expect("it was just added");
        for example in &codemod.examples {
            let _verdict = POOL.install(|| engine::run_example(&catalogue, codemod, example));
        }
    }
}

/// Takes the keys of some counted blocks from a state.
pub fn state(bytes: &[u8]) {
    let block = |name| {
        format!(
            "resource \"terraform_data\" \"{name}\" {{\n count = length(var.all)\n input = var.all[count.index]\n}}\n"
        )
    };
    let blocks: String = ["schema", "queue", "volume", "disk", "port"]
        .map(block)
        .concat();
    let main = format!("variable \"all\" {{ type = list(string) }}\n{blocks}");
    fix(&[
        ("main.tf", &main),
        ("terraform.tfstate", &String::from_utf8_lossy(bytes)),
    ]);
}
