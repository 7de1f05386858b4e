//! The device, browser and system that a user agent names.
//!
//! Families are all that is shown, so a short ordered table serves where a full parser would cost
//! tens of megabytes. The first marker found wins: everything claims to be Safari too.

pub const OTHER: &str = "Other";

type Table = &'static [(&'static str, &'static [&'static str])];

const BROWSERS: Table = &[
    ("Instagram", &["Instagram"]),
    ("Facebook", &["FBAN/", "FBAV/", "FB_IAB", "MetaIAB"]),
    ("TikTok", &["musical_ly", "BytedanceWebview", "trill_"]),
    ("LinkedIn", &["LinkedInApp"]),
    ("Snapchat", &["Snapchat"]),
    ("Pinterest", &["[Pinterest/"]),
    ("X", &["Twitter for", "TwitterAndroid"]),
    ("WeChat", &["MicroMessenger"]),
    ("LINE", &[" Line/"]),
    ("Telegram", &["Telegram-Android"]),
    ("Google app", &["GSA/"]),
    ("Edge", &["Edg/", "EdgA/", "EdgiOS/", "Edge/"]),
    ("Opera", &["OPR/", "OPiOS/", "OPT/", "OPX/", "Opera"]),
    ("Samsung Internet", &["SamsungBrowser"]),
    ("Yandex Browser", &["YaBrowser"]),
    ("UC Browser", &["UCBrowser"]),
    ("Huawei Browser", &["HuaweiBrowser"]),
    ("Mi Browser", &["MiuiBrowser"]),
    ("QQ Browser", &["QQBrowser"]),
    ("Whale", &["Whale/"]),
    ("Vivaldi", &["Vivaldi"]),
    ("Brave", &["Brave"]),
    ("DuckDuckGo", &["DuckDuckGo/", "Ddg/"]),
    ("Silk", &["Silk/"]),
    ("Firefox", &["Firefox/", "FxiOS/"]),
    ("In-app browser", &["; wv)"]),
    ("Chrome", &["Chrome/", "CriOS/", "Chromium/"]),
    ("Internet Explorer", &["MSIE ", "Trident/"]),
    ("Safari", &["Safari/"]),
    ("In-app browser", &["Mobile/"]),
];

const SYSTEMS: Table = &[
    ("HarmonyOS", &["HarmonyOS", "OpenHarmony"]),
    ("Windows", &["Windows"]),
    ("Android", &["Android"]),
    ("iOS", &["iPhone", "iPad", "iPod"]),
    ("ChromeOS", &["CrOS"]),
    ("macOS", &["Macintosh"]),
    ("Linux", &["Linux", "X11"]),
];

const DEVICES: Table = &[
    ("TV", &["SmartTV", "SMART-TV", "Android TV", "; AFT", "PlayStation", "Xbox"]),
    ("Tablet", &["iPad", "Tablet"]),
    ("Mobile", &["Mobi", "iPhone", "Opera Mini"]),
    // Android's phones say Mobile and its tablets do not.
    ("Tablet", &["Android"]),
    ("Desktop", &["Windows", "Macintosh", "X11"]),
];

/// An iPad says `Macintosh`. These give it away in every app but Safari.
const IOS_APPS: [&str; 4] = ["Mobile/", "CriOS/", "FxiOS/", "EdgiOS/"];

/// Every device, then every system, then every browser that can be told apart.
pub fn names() -> [Vec<&'static str>; 3] {
    [DEVICES, SYSTEMS, BROWSERS].map(|table| {
        let mut names: Vec<_> = table.iter().map(|(name, _)| *name).chain([OTHER]).collect();
        names.sort_unstable();
        names.dedup();
        names
    })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Platform {
    pub device: &'static str,
    pub browser: &'static str,
    pub system: &'static str,
    /// HarmonyOS did until its version 5, which calls itself OpenHarmony.
    pub runs_android_apps: bool,
}

impl Platform {
    pub fn of(user_agent: &str) -> Self {
        let first = |table: Table| {
            let found = table.iter().find(|(_, markers)| markers.iter().any(|marker| user_agent.contains(marker)));
            found.map_or(OTHER, |(name, _)| name)
        };
        let (device, system) = match first(SYSTEMS) {
            "macOS" if IOS_APPS.iter().any(|marker| user_agent.contains(marker)) => ("Tablet", "iOS"),
            system => (first(DEVICES), system),
        };
        let runs_android_apps = system == "Android" || (system == "HarmonyOS" && !user_agent.contains("OpenHarmony"));
        Self { device, browser: first(BROWSERS), system, runs_android_apps }
    }

    /// Whether a rule for the system `name` is meant for this visitor.
    pub fn fits_system(&self, name: &str) -> bool {
        name == self.system || (self.runs_android_apps && name == "Android")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn android_rules_fit_harmonyos_while_it_runs_android_apps() {
        let fits = |agent| ["Android", "HarmonyOS"].map(|name| Platform::of(agent).fits_system(name));
        assert_eq!(fits("Mozilla/5.0 (Linux; Android 12; HarmonyOS; NOH-AN00) Mobile Safari/537.36"), [true, true]);
        assert_eq!(fits("Mozilla/5.0 (Phone; OpenHarmony 5.0) ArkWeb/4.1.6.1 Mobile"), [false, true]);
        assert_eq!(fits("Mozilla/5.0 (Linux; Android 10; K) Mobile Safari/537.36"), [true, false]);
    }

    #[test]
    fn the_most_specific_name_wins() {
        const IPHONE: &str = "(iPhone; CPU iPhone OS 18_1 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko)";
        const MAC: &str = "(Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/605.1.15 (KHTML, like Gecko)";
        const BLINK: &str = "AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0";
        for (agent, expected) in [
            (format!("{IPHONE} Version/18.0 Mobile/15E148 Safari/604.1"), ["Mobile", "Safari", "iOS"]),
            (format!("{IPHONE} CriOS/140.0 Mobile/15E148 Safari/604.1"), ["Mobile", "Chrome", "iOS"]),
            (format!("{IPHONE} Mobile/15E148 Instagram 350.0"), ["Mobile", "Instagram", "iOS"]),
            (format!("{IPHONE} Mobile/15E148"), ["Mobile", "In-app browser", "iOS"]),
            (
                "(iPad; CPU OS 17_0 like Mac OS X) Version/17.0 Mobile/15E148 Safari/604.1".into(),
                ["Tablet", "Safari", "iOS"],
            ),
            (format!("(Windows NT 10.0; Win64; x64) {BLINK} Safari/537.36 Edg/140.0"), ["Desktop", "Edge", "Windows"]),
            (format!("(Linux; Android 10; K) {BLINK} Mobile Safari/537.36"), ["Mobile", "Chrome", "Android"]),
            (
                format!("(Linux; Android 14; SM-X710) SamsungBrowser/27.0 {BLINK} Safari/537.36"),
                ["Tablet", "Samsung Internet", "Android"],
            ),
            (format!("(X11; CrOS x86_64 14541.0.0) {BLINK} Safari/537.36"), ["Desktop", "Chrome", "ChromeOS"]),
            (
                "(Macintosh; Intel Mac OS X 10.15; rv:140.0) Gecko/20100101 Firefox/140.0".into(),
                ["Desktop", "Firefox", "macOS"],
            ),
            (format!("{MAC} Mobile/15E148"), ["Tablet", "In-app browser", "iOS"]),
            (format!("{MAC} CriOS/140 Version/11.1.1 Safari/605.1.15"), ["Tablet", "Chrome", "iOS"]),
            (format!("{MAC} Version/18.0 Safari/605.1.15"), ["Desktop", "Safari", "macOS"]),
            (String::new(), [OTHER; 3]),
        ] {
            let Platform { device, browser, system, .. } = Platform::of(&format!("Mozilla/5.0 {agent}"));
            assert_eq!([device, browser, system], expected, "{agent}");
        }
    }
}
