//! Translates Terraform's regular expressions for the regex crate. The two look alike, but differ in
//! `\d`, `\w`, `\s` and `\b`, in stray braces, and in what is special inside a class.

use regex::{Regex, RegexBuilder};

use crate::eval::value::{Computed, Stop, invalid, unsupported};

const MAX_REPEATS: u32 = 1000;
const MAX_NESTING: usize = 50;
const MAX_COMPILED_BYTES: usize = 4 << 20;
const NAMED_CLASSES: &str =
    "alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit";

pub(super) struct Pattern {
    pub regex: Regex,
    /// The name, if any, of each capturing group.
    pub groups: Vec<Option<String>>,
}

impl Pattern {
    pub fn compile(source: &str) -> Computed<Self> {
        let mut translator = Translator {
            rest: source,
            output: String::new(),
            groups: Vec::new(),
        };
        translator.alternatives(0)?;
        if !translator.rest.is_empty() {
            return Err(malformed());
        }
        let regex = RegexBuilder::new(&translator.output)
            .size_limit(MAX_COMPILED_BYTES)
            .build();
        Ok(Self {
            regex: regex.map_err(|_| untranslated())?,
            groups: translator.groups,
        })
    }
}

fn malformed() -> Stop {
    invalid("the pattern is not a regular expression")
}

fn untranslated() -> Stop {
    unsupported("this regular expression")
}

/// What decides whether a part of a pattern may be repeated.
#[derive(Clone, Copy)]
struct Extent {
    may_be_empty: bool,
    /// The largest product of nested counts.
    repeats: u32,
}

impl Extent {
    const CHARACTER: Self = Self {
        may_be_empty: false,
        repeats: 1,
    };
    const NOTHING: Self = Self {
        may_be_empty: true,
        repeats: 1,
    };
}

struct Quantifier {
    least: u32,
    most: Option<u32>,
    /// Of its text.
    length: usize,
}

struct Translator<'t> {
    rest: &'t str,
    output: String,
    groups: Vec<Option<String>>,
}

impl Translator<'_> {
    fn take(&mut self, prefix: &str) -> bool {
        self.rest
            .strip_prefix(prefix)
            .inspect(|rest| self.rest = rest)
            .is_some()
    }

    /// Takes text that both dialects read alike.
    fn copy(&mut self, prefix: &str) -> bool {
        self.take(prefix)
            .then(|| self.output.push_str(prefix))
            .is_some()
    }

    fn next(&mut self) -> Computed<char> {
        let character = self.rest.chars().next().ok_or_else(malformed)?;
        self.rest = &self.rest[character.len_utf8()..];
        Ok(character)
    }

    fn emit(&mut self, character: char) {
        self.output
            .push_str(&regex::escape(character.encode_utf8(&mut [0; 4])));
    }

    fn alternatives(&mut self, depth: usize) -> Computed<Extent> {
        if depth > MAX_NESTING {
            return Err(untranslated());
        }
        let mut whole = Extent::CHARACTER;
        loop {
            let mut may_be_empty = true;
            while !self.rest.is_empty() && !self.rest.starts_with(['|', ')']) {
                let atom = self.atom(depth)?;
                let term = self.repetition(atom)?;
                may_be_empty &= term.may_be_empty;
                whole.repeats = whole.repeats.max(term.repeats);
            }
            whole.may_be_empty |= may_be_empty;
            if !self.copy("|") {
                return Ok(whole);
            }
        }
    }

    fn atom(&mut self, depth: usize) -> Computed<Extent> {
        if self.quantifier().is_some() {
            return Err(malformed());
        }
        if ["^", "$", r"\A", r"\z"]
            .iter()
            .any(|anchor| self.copy(anchor))
        {
            return Ok(Extent::NOTHING);
        }
        if self.take(r"\b") {
            self.output.push_str(r"(?-u:\b)");
            return Ok(Extent::NOTHING);
        }
        if self.copy("(") {
            return self.group(depth);
        }
        if self.copy("[") {
            self.class()?;
        } else if !self.copy(".") && !self.shorthand() {
            let character = self.character()?;
            self.emit(character);
        }
        Ok(Extent::CHARACTER)
    }

    /// The quantifier that comes next. A brace that opens none is an ordinary character.
    fn quantifier(&self) -> Option<Quantifier> {
        let short = |least, most| {
            Some(Quantifier {
                least,
                most,
                length: 1,
            })
        };
        let inside = match self.rest.chars().next()? {
            '*' => return short(0, None),
            '+' => return short(1, None),
            '?' => return short(0, Some(1)),
            '{' => &self.rest[1..],
            _ => return None,
        };
        let end = inside.find(|next: char| !next.is_ascii_digit() && next != ',')?;
        let (least, most) = inside[..end]
            .split_once(',')
            .unwrap_or((&inside[..end], &inside[..end]));
        let count = |digits: &str| {
            let is_count = digits == "0"
                || !(digits.is_empty() || digits.starts_with('0') || digits.contains(','));
            is_count.then(|| digits.parse().unwrap_or(u32::MAX))
        };
        let most = if most.is_empty() {
            None
        } else {
            Some(count(most)?)
        };
        inside[end..].starts_with('}').then_some(Quantifier {
            least: count(least)?,
            most,
            length: end + 2,
        })
    }

    fn repetition(&mut self, atom: Extent) -> Computed<Extent> {
        let Some(Quantifier {
            least,
            most,
            length,
        }) = self.quantifier()
        else {
            return Ok(atom);
        };
        let count = most.unwrap_or(least);
        if count < least || count > MAX_REPEATS {
            return Err(malformed());
        }
        let repeats = atom.repeats * count.max(1);
        // Engines differ on what a loop captures in a round that matches nothing.
        if repeats > MAX_REPEATS || (atom.may_be_empty && most != Some(1)) {
            return Err(untranslated());
        }
        self.output.push_str(&self.rest[..length]);
        self.rest = &self.rest[length..];
        self.copy("?");
        Ok(Extent {
            may_be_empty: atom.may_be_empty || least == 0,
            repeats,
        })
    }

    fn group(&mut self, depth: usize) -> Computed<Extent> {
        if ["?=", "?!", "?<=", "?<!"]
            .iter()
            .any(|lookaround| self.rest.starts_with(lookaround))
        {
            return Err(malformed());
        }
        if self.take("?P<") || self.take("?<") {
            self.group_name()?;
        } else if self.copy("?") {
            while ["i", "m", "s", "U", "-"].iter().any(|flag| self.copy(flag)) {}
            if self.copy(")") {
                return if self.quantifier().is_some() {
                    Err(untranslated())
                } else {
                    Ok(Extent::NOTHING)
                };
            }
            if !self.copy(":") {
                return Err(malformed());
            }
        } else {
            self.groups.push(None);
        }
        let inside = self.alternatives(depth + 1)?;
        if self.copy(")") {
            Ok(inside)
        } else {
            Err(malformed())
        }
    }

    fn group_name(&mut self) -> Computed<()> {
        let (name, rest) = self.rest.split_once('>').ok_or_else(malformed)?;
        if name.is_empty()
            || !name
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        {
            return Err(malformed());
        }
        if self.groups.iter().flatten().any(|earlier| earlier == name) {
            return Err(untranslated());
        }
        self.groups.push(Some(name.to_owned()));
        self.rest = rest;
        Ok(())
    }

    fn class(&mut self) -> Computed<()> {
        self.copy("^");
        loop {
            if !self.named_class()? && !self.shorthand() {
                self.range()?;
            }
            if self.copy("]") {
                return Ok(());
            }
        }
    }

    fn named_class(&mut self) -> Computed<bool> {
        let Some((name, _)) = self
            .rest
            .strip_prefix("[:")
            .and_then(|rest| rest.split_once(":]"))
        else {
            return Ok(false);
        };
        let is_known = NAMED_CLASSES
            .split(' ')
            .any(|known| known == name.strip_prefix('^').unwrap_or(name));
        if is_known {
            Ok(self.copy(&format!("[:{name}:]")))
        } else {
            Err(malformed())
        }
    }

    fn range(&mut self) -> Computed<()> {
        let first = self.character()?;
        self.emit(first);
        if !self.rest.starts_with("-]") && self.copy("-") {
            let last = self.character()?;
            if last < first {
                return Err(malformed());
            }
            self.emit(last);
        }
        Ok(())
    }

    /// Translates `\d` and its like, which cover only ASCII in Terraform.
    fn shorthand(&mut self) -> bool {
        let classes = [
            (r"\d", "[0-9]"),
            (r"\D", "[^0-9]"),
            (r"\s", r"[\t\n\f\r ]"),
            (r"\S", r"[^\t\n\f\r ]"),
            (r"\w", "[0-9A-Za-z_]"),
            (r"\W", "[^0-9A-Za-z_]"),
        ];
        let found = classes
            .into_iter()
            .find(|(shorthand, _)| self.take(shorthand));
        found
            .map(|(_, class)| self.output.push_str(class))
            .is_some()
    }

    fn character(&mut self) -> Computed<char> {
        if !self.take("\\") {
            return self.next();
        }
        match self.next()? {
            'a' => Ok('\u{7}'),
            'f' => Ok('\u{C}'),
            'n' => Ok('\n'),
            'r' => Ok('\r'),
            't' => Ok('\t'),
            'v' => Ok('\u{B}'),
            'x' => self.code_point().ok_or_else(untranslated),
            symbol if symbol.is_ascii() && !symbol.is_ascii_alphanumeric() => Ok(symbol),
            _ => Err(untranslated()),
        }
    }

    fn code_point(&mut self) -> Option<char> {
        let (digits, rest) = if self.take("{") {
            self.rest.split_once('}')?
        } else {
            self.rest.split_at_checked(2)?
        };
        self.rest = rest;
        char::from_u32(
            u32::from_str_radix(digits, 16)
                .ok()
                .filter(|_| !digits.starts_with('+'))?,
        )
    }
}
