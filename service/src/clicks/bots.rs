//! Telling bots from people by their user agent.

use std::{ops::Range, sync::LazyLock};

use aho_corasick::{AhoCorasick, MatchKind};
use regex::bytes::Regex;
use regex_syntax::hir::{Hir, HirKind};

use super::MAX_USER_AGENT_BYTES;

/// Tags and a pattern on each line. `crawlers.LICENSE` beside it names the source.
const CRAWLERS: &str = include_str!("../../data/crawlers.tsv");

const UNNAMED: &str = "Other bot";

/// Listed patterns that also match an app's built-in browser or a phone's model.
const ALSO_PEOPLE: [&str; 14] = [
    "MetaIAB Facebook",
    "WhatsApp",
    "Viber",
    "Sogou",
    "Sonic",
    "Fluid",
    r"Notion\/",
    r"Tumblr\/",
    "Mastodon",
    "Butterfly",
    "Fever",
    "Expanse",
    r"AP3A\.240617\.008",
    r"008\/",
];

static LISTED: LazyLock<Patterns> = LazyLock::new(|| {
    let patterns = CRAWLERS.lines().filter_map(|line| Some(line.split_once('\t')?.1));
    Patterns::new(patterns.filter(|pattern| !ALSO_PEOPLE.contains(pattern)))
});

/// What the list has yet to learn: the words of the trade, a way to reach the owner, and Google's many fetchers.
/// Cubot makes phones.
static UNLISTED: LazyLock<Regex> = LazyLock::new(|| {
    any_case(&[
        r"[^u]bot(?:[/;)-]|$)|crawl|spider|scrap(?:e|ing)|headless|transcoder|cloudflare",
        r"https?://|www\.|mailto:|@[a-z][\w-]+\.[a-z]{2}",
        r"like gecko; (?:compatible|google)|\(compatible; google|-google/",
    ])
});

/// Words that are also in the names of apps, such as Skyscanner, and the marks of an app's built-in browser.
static APP_WORDS: LazyLock<Regex> =
    LazyLock::new(|| any_case(&[r"scan(?:ner|s\b)|monitor(?:ing)?\b|checker|inspector|validator|verifier|fetcher"]));
static WEB_VIEW: LazyLock<Regex> = LazyLock::new(|| any_case(&[r" mobile/|; wv\)"]));

/// What fetches links unasked for an app. Dalvik is Android's HTTP library, which messaging apps use for previews.
static FETCHERS: LazyLock<Regex> = LazyLock::new(|| {
    any_case(&["preview|unfurl|cardyb|microsoft office|ms-office|linkcheck|^dalvik/|^outlook-|^signal-"])
});

/// `Mozilla/5.0 (compatible; Name/1.0)`, and the old browsers that have that shape too.
static COMPATIBLE: LazyLock<Regex> = LazyLock::new(|| any_case(&[r"^mozilla/\S+ \(compatible[^()]*\)$"]));
static OLD_BROWSERS: LazyLock<Regex> = LazyLock::new(|| {
    any_case(&["compatible; ?(?:msie|konqueror|opera|icab|netfront|teleca|polaris|ucweb|android|linux|windows|iphone)"])
});

/// How browsers start, and what an old phone's browser says if it starts otherwise.
static BROWSER_OR_PHONE: LazyLock<Regex> = LazyLock::new(|| {
    any_case(&[
        "^(?:mozilla|opera|safari)/",
        "(?:android|iphone|ipad|symbian|windows (?:ce|phone)).*(?:applewebkit|browser|msie)",
        "mozilla/.*(?:android|iphone|ipad|symbian|windows (?:ce|phone))",
        r"midp|\bmmp/|\bwap|ucbrowser|qqbrowser|up\.browser|netfront|opera m(?:ini|obi)",
        "ucweb|^(?:onebrowser|ibrowser|palmscape|xiino)/",
    ])
});

fn any_case(patterns: &[&str]) -> Regex {
    Regex::new(&format!("(?i-u){}", patterns.join("|"))).expect("it compiles")
}

fn is_unlisted_bot(agent: &[u8]) -> bool {
    UNLISTED.is_match(agent)
        || FETCHERS.is_match(agent)
        || (APP_WORDS.is_match(agent) && !WEB_VIEW.is_match(agent))
        || (COMPATIBLE.is_match(agent) && !OLD_BROWSERS.is_match(agent))
}

/// An app whose name comes first is fetching a preview. Its built-in browser has the name last.
fn previewing_app(user_agent: &str) -> Option<&'static str> {
    ALSO_PEOPLE.into_iter().find(|name| user_agent.starts_with(name))
}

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
    let agent = user_agent.as_bytes();
    previewing_app(user_agent)
        // It alone among script libraries starts as a browser does.
        .or_else(|| user_agent.contains("PowerShell/").then_some("PowerShell"))
        .or_else(|| (!BROWSER_OR_PHONE.is_match(agent) || is_unlisted_bot(agent)).then_some(UNNAMED))
}

/// Whether a user agent claims to be a person's.
pub(crate) fn is_browser(user_agent: &str) -> bool {
    name(&user_agent[..user_agent.floor_char_boundary(MAX_USER_AGENT_BYTES)]).is_none()
}

/// A bot that looks at links unasked, and not a script that someone runs to follow one.
pub(crate) fn is_previewer(user_agent: &str) -> bool {
    static SCRIPTS: LazyLock<Regex> = LazyLock::new(|| {
        let libraries = Vec::from_iter(CRAWLERS.lines().filter_map(|line| line.strip_prefix("http-library\t")));
        Regex::new(&format!("(?-u){}", libraries.join("|"))).expect("the list compiles")
    });
    let agent = &user_agent.as_bytes()[..user_agent.len().min(MAX_USER_AGENT_BYTES)];
    let is_listed = LISTED.find(agent).is_some() && (!SCRIPTS.is_match(agent) || user_agent.contains("opengraph"));
    is_listed || is_unlisted_bot(agent) || previewing_app(user_agent).is_some()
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
            "Mozilla/5.0 (compatible; Name/1.0)",
            "Mozilla/5.0 (X11; Linux x86_64) Firefox/140.0 (research; team@example.org)",
            "Mozilla/5.0 (Macintosh; Butterfly/1.0; +http://labs.example.com/butterfly/) Firefox/3.0.8",
            "Mozilla/5.0 (Windows NT 10.0; Microsoft Windows 10.0.26100; en-US) PowerShell/7.5.0",
            "WhatsApp/2.17.427 Android/6.0",
            "Fever/1.38",
            "Dalvik/2.1.0 (Linux; U; Android 14; Pixel 8 Build/AP2A.240805.005)",
            "Microsoft Office/16.0 (iPhone; Outlook)",
            "Outlook-Android/2.0",
            "Outlook-iOS/709.2226530.prod.iphone (3.24.1)",
            "Signal-Android/7.1 Android/34",
            "SomeApp/3.0 (Android 14)",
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
            ("CPH2629 Build/AP3A.240617.008; wv", "Instagram 400.0.0.0 Android"),
            ("HTC Butterfly s", ""),
            ("Fever", ""),
            ("Pixel 9; wv", "Barcode Scanner/4.7"),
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
            assert!(!is_previewer(&agent), "{agent}");
        }
        for agent in [
            "Mozilla/5.0 (compatible; MSIE 10.0; Windows Phone 8.0; Trident/6.0; IEMobile/10.0; ARM; Touch)",
            "Mozilla/5.0 (iPhone; CPU iPhone OS 18_6 like Mac OS X) Mobile/15E148 Skyscanner/7.1",
            "UCWEB/2.0 (Linux; U; Adr 9; en-US) U2/1.0.0 UCBrowser/10.9 Mobile",
        ] {
            assert_eq!(name(agent), None, "{agent}");
        }
    }
}
