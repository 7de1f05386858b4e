//! Telling bots from people by their user agent.

use std::{ops::Range, sync::LazyLock};

use aho_corasick::{AhoCorasick, MatchKind};
use regex::bytes::Regex;
use regex_syntax::hir::{Hir, HirKind};

/// Tags and a pattern on each line. `crawlers.LICENSE` beside it names the source.
const CRAWLERS: &str = include_str!("../../data/crawlers.tsv");

const UNNAMED: &str = "Other bot";

/// Listed patterns that also match an app's built-in browser or a phone's model.
const ALSO_PEOPLE: [&str; 9] =
    ["MetaIAB Facebook", "WhatsApp", "Viber", "Sogou", "Sonic", "Fluid", r"Notion\/", r"Tumblr\/", "Mastodon"];

static LISTED: LazyLock<Patterns> = LazyLock::new(|| {
    let patterns = CRAWLERS.lines().filter_map(|line| Some(line.split_once('\t')?.1));
    Patterns::new(patterns.filter(|pattern| !ALSO_PEOPLE.contains(pattern)))
});

/// What the list has yet to learn. Cubot makes phones.
static UNLISTED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("(?i-u)[^u]bot[/;)]|crawler|spider|https?://").expect("it compiles"));

/// Most are plain text. As one regular expression, they would all take five megabytes.
struct Patterns {
    plain: AhoCorasick,
    others: Regex,
}

impl Patterns {
    fn new<'a>(patterns: impl Iterator<Item = &'a str>) -> Self {
        let (mut plain, mut others) = (Vec::new(), Vec::new());
        for pattern in patterns {
            match regex_syntax::parse(pattern).map(Hir::into_kind) {
                Ok(HirKind::Literal(text)) => plain.push(text.0),
                _ => others.push(pattern),
            }
        }
        Self {
            plain: AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(plain).expect("the list compiles"),
            others: Regex::new(&format!("(?-u){}", others.join("|"))).expect("the list compiles"),
        }
    }

    /// The match that starts first.
    fn find(&self, text: &[u8]) -> Option<Range<usize>> {
        let found =
            [self.plain.find(text).map(|found| found.range()), self.others.find(text).map(|found| found.range())];
        found.into_iter().flatten().min_by_key(|range| range.start)
    }
}

/// `None` for a person. Names come from the list, so that visitors cannot make up new ones.
pub(super) fn name(user_agent: &str) -> Option<&str> {
    if let Some(found) = LISTED.find(user_agent.as_bytes()) {
        let text = user_agent.get(found).unwrap_or_default().trim_start();
        let name = text.split(|c: char| !c.is_ascii_alphanumeric() && !"-_.!".contains(c)).next();
        return Some(name.filter(|name| (2..40).contains(&name.len())).unwrap_or(UNNAMED));
    }
    let is_browser_shaped = user_agent.starts_with("Mozilla/") || user_agent.starts_with("Opera/");
    let name = || ALSO_PEOPLE.into_iter().find(|name| user_agent.starts_with(name)).unwrap_or(UNNAMED);
    (!is_browser_shaped || UNLISTED.is_match(user_agent.as_bytes())).then(name)
}

/// A bot that looks at links unasked, and not a script that someone runs to follow one.
pub(crate) fn is_previewer(user_agent: &str) -> bool {
    static SCRIPTS: LazyLock<Regex> = LazyLock::new(|| {
        let libraries = Vec::from_iter(CRAWLERS.lines().filter_map(|line| line.strip_prefix("http-library\t")));
        Regex::new(&format!("(?-u){}", libraries.join("|"))).expect("the list compiles")
    });
    static FETCHERS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new("(?i-u)preview|unfurl|cardyb|microsoft office|ms-office|linkcheck").expect("it compiles")
    });
    let agent = &user_agent.as_bytes()[..user_agent.len().min(512)];
    let is_listed = LISTED.find(agent).is_some() && (!SCRIPTS.is_match(agent) || user_agent.contains("opengraph"));
    is_listed
        || UNLISTED.is_match(agent)
        || FETCHERS.is_match(agent)
        || ALSO_PEOPLE.iter().any(|name| user_agent.starts_with(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    const ANDROID: &str = "AppleWebKit/537.36 (KHTML, like Gecko) Version/4.0 Chrome/140.0.0.0 Mobile Safari/537.36";

    #[test]
    fn previewers_crawlers_and_scripts_are_bots() {
        for agent in [
            "",
            "curl/8.5.0",
            "WhatsApp/2.23.20.0 A",
            "Slackbot-LinkExpanding 1.0 (+https://api.slack.com/robots)",
            "Mozilla/5.0 (compatible; Discordbot/2.0; +https://discordapp.com)",
            "Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko; compatible; GPTBot/1.2)",
            "Mozilla/5.0 (Macintosh) Version/9.0.1 Safari/601.2.4 facebookexternalhit/1.1 Facebot Twitterbot/1.0",
            "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) HeadlessChrome/140.0.0.0",
            "Mozilla/5.0 (compatible; BrandNewBot/0.1)",
        ] {
            assert!(name(agent).is_some(), "{agent}");
        }
        let names = ["WhatsApp/2.23", "Mozilla/5.0 (compatible; Googlebot/2.1)", "curl/8", "=made up"].map(name);
        assert_eq!(names, ["WhatsApp", "Googlebot", "curl", UNNAMED].map(Some));
    }

    #[test]
    fn scripts_and_people_are_no_previewers() {
        assert_eq!(
            ["", "curl/8.5.0", "Wget/1.21", "python-requests/2.32", "node", "Go-http-client/1.1", ANDROID]
                .map(is_previewer),
            [false; 7]
        );
        assert_eq!(
            [
                "WhatsApp/2.25",
                "TelegramBot (like TwitterBot)",
                "facebookexternalhit/1.1",
                "Slackbot-LinkExpanding 1.0",
                "Googlebot/2.1",
                "Bluesky Cardyb/1.1",
                "Microsoft Office Existence Discovery"
            ]
            .map(is_previewer),
            [true; 7]
        );
    }

    #[test]
    fn phones_and_in_app_browsers_are_people() {
        for (model, app) in [
            ("CUBOT; wv", ""),
            ("CUBOT_X30", ""),
            ("Pixel 9; wv", "[FB_IAB/FB4A;FBAV/500.0;] MetaIAB Facebook"),
            ("Pixel 9; wv", "Instagram 350.0 Android"),
            ("Pixel 9; wv", "WhatsApp/2.25"),
            ("Pixel 9; wv", "Viber/23.0"),
            ("Pixel 9; wv", "[Pinterest/Android]"),
            ("Pixel 9; wv", "MicroMessenger/8.0.50"),
            ("Pixel 9; wv", "Telegram-Android/11.2"),
            ("Pixel 9", "SogouMobileBrowser/5.28"),
            ("Pixel 9", "DuckDuckGo/5"),
        ] {
            let agent = format!("Mozilla/5.0 (Linux; Android 14; {model}) {ANDROID} {app}");
            assert_eq!(name(&agent), None, "{agent}");
        }
    }
}
