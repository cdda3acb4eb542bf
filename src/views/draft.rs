//! Writes Markdown in which any text stays text.

use gputrack_report::text::printable;

#[derive(Default)]
pub struct Draft(String);

fn escape(text: &str) -> String {
    let text = printable(text.trim());
    let mut escaped = String::new();
    let mut previous = None;
    for c in text.chars() {
        let is_markup = match c {
            '_' => !previous.is_some_and(char::is_alphanumeric),
            '+' | '-' | '=' => previous.is_none() && !text[1..].starts_with(char::is_numeric),
            _ => "\\`*[]|#~$".contains(c),
        };
        match c {
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '&' => escaped += "&amp;",
            _ => escaped.extend(is_markup.then_some('\\').into_iter().chain([c])),
        }
        previous = Some(c);
    }
    escaped
}

impl Draft {
    fn block(&mut self, markup: &str) {
        self.0 += if self.0.is_empty() { "" } else { "\n" };
        self.0 += markup;
        self.0 += "\n";
    }

    pub fn heading(&mut self, level: usize, text: &str) {
        self.block(&format!("{} {}", "#".repeat(level), escape(text)));
    }

    pub fn paragraph(&mut self, text: &str) {
        self.block(&escape(text));
    }

    pub fn notice(&mut self, lead: &str, text: &str) {
        self.block(&format!("> **{}** {}", escape(lead), escape(text)));
    }

    pub fn list(&mut self, items: &[String]) {
        if !items.is_empty() {
            let items: Vec<String> =
                items.iter().map(|item| format!("- {}", escape(item))).collect();
            self.block(&items.join("\n"));
        }
    }

    /// The fence is longer than any run of backticks inside it.
    pub fn code(&mut self, lines: impl IntoIterator<Item = impl AsRef<str>>) {
        let body: String =
            lines.into_iter().map(|line| printable(line.as_ref()).into_owned() + "\n").collect();
        let longest = body.split(|c| c != '`').map(str::len).max().unwrap_or(0);
        let fence = "`".repeat(longest.max(2) + 1);
        self.block(&format!("{fence}text\n{body}{fence}"));
    }

    /// Writes nothing where there are no rows.
    pub fn table<const N: usize>(
        &mut self,
        titles: [&str; N],
        rows: impl Iterator<Item = [String; N]>,
    ) {
        let rows: String = rows
            .map(|row| format!("\n| {} |", row.map(|cell| escape(&cell)).join(" | ")))
            .collect();
        if !rows.is_empty() {
            self.block(&format!("| {} |\n|{}{rows}", titles.join(" | "), "---|".repeat(N)));
        }
    }

    pub fn finish(self) -> String {
        self.0
    }
}
