//! Masks what looks like a secret, by the name that it follows or by its form.

use regex_lite::{Captures, Regex};
use std::sync::LazyLock;

pub const MASK: &str = "REDACTED";

/// The end of a name whose value is secret: `--api-key` and `DB_PASSWORD_2`, but not `--tokenizer`.
const NAME: &str = r"(?i:(?:pass(?:word|wd|phrase)?|pwd|secrets?|token|key|auth|authorization|credentials?|cookie|signature|bearer)(?:[-_.][\w.-]*)?)";
const VALUE: &str = r#"(?:(?i:bearer|basic|token) +)?(?:"[^"]*"|'[^']*'|[^\s&;"']+)"#;
const TOKENS: &str = r"\b(?:(?:hf_|gh[pousr]_|github_pat_|glpat-|[sr]k[-_]|xox[a-z]-|nvapi-|AIza)[\w-]{12,}|A[KS]IA[A-Z0-9]{12,}|eyJ[\w-]+\.[\w.-]+)";

struct Patterns {
    option: Regex,
    assignment: Regex,
    embedded: Regex,
    known_form: Regex,
    long_word: Regex,
}

static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| {
    let compile = |pattern: &str| Regex::new(pattern).expect("the pattern is valid");
    Patterns {
        option: compile(&format!(r"^-[\w.-]*{NAME}$")),
        assignment: compile(&format!(r"(?s)^([\w.-]*{NAME}=).+")),
        embedded: compile(&format!(r#"({NAME}["']?\s*[=:]\s*|-{NAME} +|\b[Bb]earer +){VALUE}"#)),
        known_form: compile(&format!(r"(?s)(://)[^/\s]+(@)|{TOKENS}|-----BEGIN .*")),
        long_word: compile(r"^[A-Za-z0-9+][A-Za-z0-9+/]{31,}=*$|[A-Za-z0-9+]{20,}=*"),
    }
});

/// Masks tokens of well-known forms, and the credentials in a URL. Safe for paths and symbols.
pub fn mask_known_forms(text: &str) -> String {
    PATTERNS.known_form.replace_all(text, format!("${{1}}{MASK}${{2}}")).into_owned()
}

pub fn mask_arguments(command: &mut [String]) {
    let mut previous = String::new();
    for argument in command.iter_mut().skip(1) {
        let is_login = ["-u", "--user"].contains(&&*previous) && argument.contains(':');
        let is_value = PATTERNS.option.is_match(&previous) && !argument.starts_with("--");
        let masked = if is_login || is_value { MASK.to_owned() } else { mask_inside(argument) };
        previous = std::mem::replace(argument, masked);
    }
}

fn mask_inside(argument: &str) -> String {
    let after_name = format!("${{1}}{MASK}");
    let text = mask_known_forms(argument);
    let text = PATTERNS.assignment.replace(&text, &after_name);
    let text = PATTERNS.embedded.replace_all(&text, &after_name);
    let mask_random =
        |word: &Captures| if is_random(&word[0]) { MASK } else { &word[0] }.to_owned();
    PATTERNS.long_word.replace_all(&text, mask_random).into_owned()
}

/// Names are made of words: runs of small letters, with few numbers between them.
fn is_random(text: &str) -> bool {
    let words = text.split(|c: char| !c.is_ascii_lowercase()).filter(|word| word.len() >= 3);
    let numbers = text.split(|c: char| !c.is_ascii_digit()).filter(|number| !number.is_empty());
    let (in_words, numbers) = (words.map(str::len).sum::<usize>(), numbers.count());
    numbers >= 4 || numbers >= 1 && in_words * 2 < text.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masked(arguments: &[&str]) -> String {
        let mut command: Vec<String> =
            ["app"].iter().chain(arguments).map(|&word| word.into()).collect();
        mask_arguments(&mut command);
        command[1..].join(" ")
    }

    #[test]
    fn secrets_are_masked() {
        assert_eq!(
            masked(&["--api-key", "a", "--password=b c"]),
            "--api-key REDACTED --password=REDACTED"
        );
        assert_eq!(masked(&["-c", "T_TOKEN=a"]), "-c T_TOKEN=REDACTED");
        assert_eq!(masked(&["run --token a -v"]), "run --token REDACTED -v");
        assert_eq!(masked(&["Authorization: Bearer a"]), "Authorization: REDACTED");
        assert_eq!(masked(&[r#"{"secret": "a b", "n": 1}"#]), r#"{"secret": REDACTED, "n": 1}"#);
        assert_eq!(
            masked(&["db://me:p@ss@db/x?token=a&n=1"]),
            "db://REDACTED@db/x?token=REDACTED&n=1"
        );
        assert_eq!(masked(&["hf_abcdefghijklmnop", "q7Zk2LmP9xW4vB8nT1cY5"]), "REDACTED REDACTED");
    }

    #[test]
    fn ordinary_arguments_stay() {
        let line = "--tokenizer gpt2 --max-tokens 64 -n 200 data/imagenet2012/train/part1/images \
                    --model=ResNet50WideBottleneckLarge --no-auth --size 8";
        assert_eq!(masked(&line.split(' ').collect::<Vec<_>>()), line);
    }
}
