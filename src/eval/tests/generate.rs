//! Draws expressions from `grammar.txt`, the same ones for the same seed.

use std::collections::BTreeMap;

use super::world::{Sight, answer};

/// Past this depth only closing rules are drawn.
const MAX_DEPTH: usize = 3;

pub struct Generator {
    state: u64,
    /// For each symbol, its closing rules and then all its rules.
    rules: BTreeMap<&'static str, [Vec<&'static str>; 2]>,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        let mut rules = BTreeMap::<_, [Vec<_>; 2]>::new();
        for line in include_str!("grammar.txt")
            .lines()
            .filter(|line| !line.is_empty() && !line.starts_with('#'))
        {
            let (symbol, rest) = line.split_once(' ').expect(line);
            let (arrow, choices) = rest.split_once(' ').expect(line);
            let [closing, all] = rules.entry(symbol).or_default();
            all.extend(choices.split(" ¦ "));
            closing.extend(choices.split(" ¦ ").filter(|_| arrow == "="));
        }
        Self { state: seed, rules }
    }

    fn below(&mut self, bound: usize) -> usize {
        self.state = self
            .state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1_442_695_040_888_963_407);
        (self.state >> 33) as usize % bound
    }

    pub fn draw(&mut self, symbol: &str) -> String {
        let mut code = String::new();
        self.expand(symbol, 0, &mut code);
        code.replace('¶', "\n").replace('·', " ").replace('ε', "")
    }

    fn expand(&mut self, symbol: &str, depth: usize, code: &mut String) {
        if let Some(repeated) = symbol.strip_suffix('*') {
            return (0..self.below(7)).for_each(|_| self.expand(repeated, depth, code));
        }
        let kind = usize::from(depth <= self.below(MAX_DEPTH + 1) + 1);
        let pick = self.below(self.rules[symbol][kind].len());
        let mut rest = self.rules[symbol][kind][pick];
        while let Some((before, after)) = rest.split_once('‹') {
            let (inner, after) = after.split_once('›').expect(rest);
            code.push_str(before);
            self.expand(inner, depth + 1, code);
            rest = after;
        }
        code.push_str(rest);
    }
}

pub const TOPICS: [&str; 6] = ["Any", "Collection", "Text", "Pattern", "Document", "Yaml"];

#[test]
fn generated_expressions_never_panic() {
    let mut generator = Generator::new(0);
    for topic in TOPICS.repeat(300) {
        let code = generator.draw(topic);
        for sight in [Sight::Values, Sight::Types, Sight::Nothing] {
            let _ = answer(&code, sight);
        }
    }
}
