//! The comment at the top of a piglit program, which describes its tests.

/// The `key: value` lines of one section.
#[derive(Clone, Default)]
pub struct Section(Vec<(String, String)>);

impl Section {
    pub fn all(&self, key: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(name, _)| name == key).map(|(_, value)| value.as_str())
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.all(key).last()
    }
}

#[derive(Default)]
pub struct Config {
    pub defaults: Section,
    /// Each starts with the defaults.
    pub tests: Vec<Section>,
}

impl Config {
    pub fn parse(program: &str) -> Self {
        let comment = program.split_once("/*!").and_then(|(_, rest)| rest.split_once("!*/")).unwrap_or_default().0;
        let lines: Vec<_> = comment.lines().map(|line| line.split('#').next().unwrap_or("").trim()).collect();
        let mut config = Self::default();
        for line in lines.join("\n").replace("\\\n", " ").lines() {
            if line == "[test]" {
                config.tests.push(config.defaults.clone());
            } else if let Some((key, value)) = line.split_once(':') {
                let section = config.tests.last_mut().unwrap_or(&mut config.defaults);
                section.0.push((key.trim().to_owned(), value.trim().to_owned()));
            }
        }
        config
    }
}
