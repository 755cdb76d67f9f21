use std::fs;

use super::*;

fn outline(node: Node<'_>) -> String {
    let children: Vec<String> = node.children().map(outline).collect();
    if children.is_empty() {
        node.code().into_owned()
    } else {
        format!("{:?}({})", node.kind(), children.join(" "))
    }
}

fn with_stack(test: fn()) {
    std::thread::Builder::new()
        .stack_size(64 << 20)
        .spawn(test)
        .unwrap()
        .join()
        .unwrap();
}

#[test]
fn every_troublesome_valid_file_is_read() {
    with_stack(|| {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/syntax");
        let mut paths: Vec<_> = fs::read_dir(folder)
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .collect();
        paths.sort();
        let mut outlines = String::new();
        for path in paths {
            let name = path.file_name().unwrap().to_str().unwrap();
            let file = SourceFile::decode(name, fs::read(&path).unwrap(), Dialect::Hcl);
            assert_eq!(file.error(), None, "{name}");
            for node in file.root().descendants().skip(1) {
                assert!(
                    node.parent().unwrap().span().contains(node.span()),
                    "{name}: {node:?}"
                );
            }
            let shown: String = outline(file.root()).escape_debug().take(160).collect();
            outlines += &format!("{name}: {shown}\n");
        }
        insta::assert_snapshot!(outlines);
    });
}

#[test]
fn invalid_files_are_rejected_with_a_line() {
    let cases = [
        ("a = 1\nb = \"x\ny\"\n", 2),
        ("a = 1\na = 2\n", 2),
        ("a = [1 2]\n", 1),
        ("a = {\n  b = 1 c = 2\n}\n", 2),
        ("a = 1\nb = \"rt-\"each.key\n", 2),
        ("a = \"é${\n", 1),
    ];
    for (text, line) in cases {
        let file = SourceFile::parse("a.tf", text, Dialect::Hcl);
        assert_eq!(
            file.error().map(|error| file.line(error.span.start)),
            Some(line),
            "{text}"
        );
    }
}

#[test]
fn nesting_past_the_limit_is_an_error() {
    with_stack(|| {
        for (open, close) in [
            ("[", "]"),
            ("f(", ")"),
            ("{a=", "}"),
            ("\"${", "}\""),
            ("c ? 1 : ", ""),
            ("!", ""),
        ] {
            let text = format!("a = {}1{}\n", open.repeat(5000), close.repeat(5000));
            assert!(
                SourceFile::parse("a.tf", text, Dialect::Hcl)
                    .error()
                    .is_some(),
                "{open}"
            );
        }
    });
}

#[test]
fn other_encodings_are_named() {
    let utf16: Vec<u8> = "\u{FEFF}a = b\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for (bytes, encoding) in [
        (utf16, "UTF-16"),
        (b"a = b # caf\xe9\n".to_vec(), "Latin-1"),
    ] {
        let file = SourceFile::decode("a.tf", bytes, Dialect::Hcl);
        assert!(file.error().unwrap().message.contains(encoding));
        assert!(file.mention("b").is_some());
    }
}

#[test]
fn a_broken_file_mentions_names_outside_comments_only() {
    let file = SourceFile::parse("a.tf", "# old\nx {\n  a = f(web.id\n}\n", Dialect::Hcl);
    assert!(file.mention("web").is_some());
    assert_eq!((file.mention("old"), file.mention("we")), (None, None));
}

#[test]
fn json_strings_hold_code_with_true_spans() {
    static SCHEMA: JsonSchema = JsonSchema {
        labels: |block, _| block.is_empty().then_some(1),
        strings: |_, _| Some(Dialect::Template),
        holds_values: false,
    };
    let text = r#"{"output": {"o": {"value": "\u00e9 ${f(a[\"k\"])}"}}}"#;
    let file = SourceFile::parse("a.tf.json", text, Dialect::JsonBlocks(&SCHEMA));
    let index = file
        .root()
        .descendants()
        .find(|node| node.kind() == Kind::Index)
        .unwrap();
    assert_eq!((index.text(), &*index.code()), (r#"a[\"k\"]"#, r#"a["k"]"#));
    assert_eq!(index.step_name().as_deref(), Some("k"));
    assert_eq!(index.top_block().unwrap().label(0), Some("o"));
}

#[test]
fn quoted_text_reads_back_the_same() {
    for text in [
        "a\"b\\",
        "${x} %{y}",
        "$${x}",
        "line\nbreak\t\u{1}",
        "é東",
        "",
    ] {
        assert_eq!(
            SourceFile::expression(quote(text))
                .root()
                .string()
                .as_deref(),
            Some(text)
        );
    }
}
