//! Rate limits: windows that open at their first use. Counted in Redis when it answers, else here.

use std::{net::IpAddr, sync::LazyLock};

use hopline_domain::{
    Allowance, Problem, ProblemCode,
    format::{grouped, span},
};
use parking_lot::Mutex;
use quick_cache::unsync::Cache;
use redis::Script;

use crate::{Hopline, redis_store::COMMAND_DEADLINE, secret};

const REMEMBERED_WINDOWS: usize = 100_000;

static SPEND: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("spend.lua")));

/// At most `limit` in `length` milliseconds for `subject`.
pub(crate) struct Rule {
    pub subject: String,
    pub limit: u32,
    pub length: i64,
}

pub(crate) struct Limiter {
    address_key: Vec<u8>,
    /// Use so far, and the window's end.
    windows: Mutex<Cache<String, (u32, i64)>>,
}

/// Whether the cost was spent, and each rule's use and milliseconds left.
type Verdict = (bool, Vec<(u32, i64)>);

impl Rule {
    fn key(&self) -> String {
        format!("{}:{}", self.subject, self.length)
    }
}

impl Limiter {
    pub fn new(address_key: Vec<u8>) -> Self {
        Self { address_key, windows: Mutex::new(Cache::new(REMEMBERED_WINDOWS)) }
    }

    /// Stands in for an address.
    pub fn address(&self, address: IpAddr) -> String {
        self.pseudonym(&hopline_domain::network::customer(address))
    }

    pub fn pseudonym(&self, identity: &[u8]) -> String {
        hex::encode(&secret::hash([&self.address_key, identity].concat())[..12])
    }

    fn spend(&self, rules: &[Rule], cost: i32, now: i64) -> Verdict {
        let mut windows = self.windows.lock();
        let open = |rule: &Rule| windows.get(&rule.key()).copied().filter(|(_, end)| *end > now);
        let mut states: Vec<_> = rules.iter().map(|rule| open(rule).unwrap_or((0, now + rule.length))).collect();
        let is_admitted =
            rules.iter().zip(&states).all(|(rule, (used, _))| used.saturating_add_signed(cost) <= rule.limit);
        for (rule, state) in rules.iter().zip(&mut states).filter(|_| is_admitted) {
            state.0 = state.0.saturating_add_signed(cost);
            windows.insert(rule.key(), *state);
        }
        (is_admitted, states.into_iter().map(|(used, end)| (used, end - now)).collect())
    }
}

impl Hopline {
    /// Spends `cost` under every rule or under none. `things` names what is counted, in the plural.
    pub(crate) async fn spend(&self, rules: &[Rule], cost: usize, things: &str) -> Result<Option<Allowance>, Problem> {
        if !self.settings.rate_limits || rules.is_empty() {
            return Ok(None);
        }
        let stated = |rule: &Rule| {
            format!("The limit is {} {things} in {}.", grouped(rule.limit.into()), span(rule.length / 1000))
        };
        if let Some(rule) = rules.iter().find(|rule| cost > rule.limit as usize) {
            return Err(ProblemCode::TooLarge.because(format!("{} Send fewer at a time.", stated(rule))));
        }
        let (is_admitted, windows) = self.count(rules, cost as i32).await;
        let allowances = rules.iter().zip(windows).map(|(rule, (used, left))| {
            let resets_in_seconds = (left as u64).div_ceil(1000) as u32;
            (rule, Allowance { limit: rule.limit, remaining: rule.limit.saturating_sub(used), resets_in_seconds })
        });
        if is_admitted {
            return Ok(allowances.map(|(_, allowance)| allowance).min_by_key(|allowance| allowance.remaining));
        }
        let spent = allowances.filter(|(_, allowance)| (allowance.remaining as usize) < cost);
        let Some((rule, allowance)) = spent.max_by_key(|(_, allowance)| allowance.resets_in_seconds) else {
            return Ok(None);
        };
        let wait = allowance.resets_in_seconds;
        let problem = ProblemCode::RateLimited.because(format!("{} Try again in {}.", stated(rule), span(wait.into())));
        Err(Problem { retry_after: Some(wait), allowance: Some(allowance), ..problem })
    }

    /// Gives back one that turned out not to count, such as a sign-in that succeeded.
    pub(crate) async fn refund(&self, rules: &[Rule]) {
        self.count(rules, -1).await;
    }

    async fn count(&self, rules: &[Rule], cost: i32) -> Verdict {
        self.count_shared(rules, cost).await.unwrap_or_else(|| self.limiter.spend(rules, cost, self.clock.now()))
    }

    async fn count_shared(&self, rules: &[Rule], cost: i32) -> Option<Verdict> {
        let redis = self.redis.as_ref()?;
        let mut call = SPEND.arg(cost);
        for rule in rules {
            call.key(redis.key("limit", rule.key())).arg(rule.limit).arg(rule.length);
        }
        redis.attempt(COMMAND_DEADLINE, |mut redis| async move { call.invoke_async(&mut redis).await }).await
    }
}
