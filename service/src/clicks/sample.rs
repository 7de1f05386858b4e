//! Made-up traffic with the skew of real traffic, for the demo, the benchmarks and tests.

use rand::{RngExt, SeedableRng, rngs::SmallRng};

use super::Click;
use crate::clock::{DAY, HOUR};

const COUNTRIES: &str = "US GB DE IN FR BR CA NL JP AU ES IT SE PL MX ID CH KR NG TR ZA AR NO DK FI IE PT AT BE NZ SG NP KE EG CL CO VN TH UA CZ";
const SITES: [&str; 12] = [
    "t.co",
    "linkedin.com",
    "google.com",
    "news.ycombinator.com",
    "reddit.com",
    "l.instagram.com",
    "facebook.com",
    "youtube.com",
    "github.com",
    "duckduckgo.com",
    "bsky.app",
    "mail.google.com",
];
const BLOGS: usize = 3000;
const VERSIONS: usize = 40;
/// `#` is a version.
const PEOPLE: [&str; 10] = [
    "(iPhone; CPU iPhone OS 18_# like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/18.# Mobile/15E148 Safari/604.1",
    "(Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/1#.0.0.0 Safari/537.36",
    "(Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/1#.0.0.0 Mobile Safari/537.36",
    "(Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/18.# Safari/605.1.15",
    "(iPhone; CPU iPhone OS 18_# like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Mobile/15E148 Instagram 350.0",
    "(Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/1#.0.0.0 Safari/537.36 Edg/1#.0.0.0",
    "(X11; Linux x86_64; rv:1#.0) Gecko/20100101 Firefox/1#.0",
    "(iPad; CPU OS 17_# like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/17.# Mobile/15E148 Safari/604.1",
    "(Linux; Android 14; SM-S921B) AppleWebKit/537.36 (KHTML, like Gecko) SamsungBrowser/#.0 Chrome/130.0.0.0 Mobile Safari/537.36",
    "(X11; CrOS x86_64 14541.0.0) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/1#.0.0.0 Safari/537.36",
];
const BOTS: [&str; 5] = ["Slackbot-LinkExpanding 1.0", "WhatsApp/2.25", "Twitterbot/1.0", "GPTBot/1.2", "curl/8.5.0"];

/// Links, countries, referrers and browsers each follow Zipf's law: the second is half as common as the first.
pub struct Traffic {
    link_ids: Vec<i64>,
    countries: Vec<[u8; 2]>,
    referrers: Vec<String>,
    people: Vec<Vec<String>>,
}

impl Traffic {
    /// The first link is the busiest.
    pub fn new(link_ids: Vec<i64>) -> Self {
        let versions = |agent: &str| {
            (0..VERSIONS).map(|n| format!("Mozilla/5.0 {}", agent.replace('#', &(50 - n).to_string()))).collect()
        };
        Self {
            link_ids,
            countries: COUNTRIES.split(' ').filter_map(|code| code.as_bytes().try_into().ok()).collect(),
            referrers: SITES
                .map(str::to_owned)
                .into_iter()
                .chain((1..=BLOGS).map(|n| format!("blog{n}.example")))
                .collect(),
            people: PEOPLE.map(versions).into(),
        }
    }

    /// The same `seed` gives the same clicks. They are most frequent in the UTC afternoon.
    pub fn clicks(&self, seed: u64, times: std::ops::Range<i64>, count: usize) -> Vec<Click<&str>> {
        let random = &mut SmallRng::seed_from_u64(seed);
        let mut clicks: Vec<Click<&str>> = Vec::with_capacity(count);
        while clicks.len() < count {
            let at = random.random_range(times.clone());
            let from_peak = (at - 15 * HOUR).rem_euclid(DAY) as f64 / DAY as f64;
            if !random.random_bool(0.55 + 0.45 * (from_peak * std::f64::consts::TAU).cos()) {
                continue;
            }
            let is_returning = !clicks.is_empty() && random.random_bool(0.2);
            clicks.push(if is_returning {
                Click { at, ..clicks[random.random_range(..clicks.len())] }
            } else {
                self.newcomer(random, at)
            });
        }
        clicks
    }

    fn newcomer(&self, random: &mut SmallRng, at: i64) -> Click<&str> {
        let (is_bot, is_qr) = (random.random_bool(0.08), random.random_bool(0.06));
        Click {
            link_id: *zipf(random, &self.link_ids),
            at,
            visitor: random.random(),
            country: random.random_bool(0.98).then(|| *zipf(random, &self.countries)),
            user_agent: match is_bot {
                true => *zipf::<&str>(random, &BOTS),
                false => {
                    let versions = zipf(random, &self.people);
                    zipf(random, versions).as_str()
                }
            },
            referrer: (!is_bot && !is_qr && random.random_bool(0.65)).then(|| zipf(random, &self.referrers).as_str()),
            is_qr,
            destination: 0,
            bot_reason: None,
        }
    }
}

fn zipf<'a, T>(random: &mut SmallRng, choices: &'a [T]) -> &'a T {
    let rank = (choices.len() as f64 + 1.0).powf(random.random()) as usize;
    &choices[rank.clamp(1, choices.len()) - 1]
}
