use std::{
    ops::Range,
    sync::{Arc, LazyLock},
    time::Duration,
};

use clap::Parser;
use hopline::{Server, cli::Cli};
use hopline_domain::stats::{StatsQuery, Totals};
use hopline_service::{
    Clock, Hopline,
    clicks::Click,
    db::{Query, Sql},
    operations::Role,
    stats::{Question, Reader},
};
use hopline_testkit::{Client, Instance, Reply, Stack, eventually};
use jiff::Timestamp;
use sea_orm::TryGetableMany;
use serde_json::{Value, json};
use tokio::{runtime::Runtime, sync::oneshot, task::JoinHandle};

pub const OWNER: &str = "owner@example.com";
pub const PASSWORD: &str = "correct horse";
pub const URLS: &str = "/api/v1/urls";

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

pub fn instance(stack: &Stack) -> Instance {
    let mut instance = Instance::new(env!("CARGO_BIN_EXE_hopline"), stack);
    // A busy test machine is neither an outage nor an overload.
    instance.settings.extend(["--database-deadline-ms=20000", "--overload-delay-ms=60000"].map(str::to_owned));
    instance
}

/// A server in this process, so that a test can move its clock and read its database.
pub struct TestSite {
    pub hopline: Arc<Hopline>,
    /// Has the key of [`OWNER`].
    pub owner: Client,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
    pub instance: Instance,
}

impl TestSite {
    pub fn start() -> Self {
        Self::with(&[])
    }

    pub fn with(flags: &[&str]) -> Self {
        let instance = instance(&Stack::from_env());
        let own = ["--listen=127.0.0.1:0"].iter().chain(flags).map(|word| word.to_string());
        let settings = Cli::parse_from(["hopline".to_owned()].into_iter().chain(instance.flags()).chain(own)).settings;
        let server = RUNTIME.block_on(Server::start(settings, Clock::default(), Role::Both)).unwrap();
        let hopline = server.hopline.clone();
        let (stop, stopped) = oneshot::channel();
        let running = Some((stop, RUNTIME.spawn(server.run(async { _ = stopped.await }))));
        let owner = Client::new(&format!("http://{}", hopline.settings.listen)).with_key(&instance.new_key(OWNER));
        Self { hopline, owner, running, instance }
    }

    /// A new browser, without key or cookies.
    pub fn visitor(&self) -> Client {
        Client::new(&self.owner.origin)
    }

    /// Has the key of another workspace.
    pub fn stranger(&self) -> Client {
        self.visitor().with_key(&self.instance.new_key("stranger@example.com"))
    }

    /// Sets an account's password by a reset link, which signs a new browser in.
    pub fn signed_in(&self, email: &str) -> Client {
        let (browser, link) = (self.visitor(), self.instance.run(&["user", "reset-link", email]));
        browser
            .submit(path_of(&link), "reset-password", &[("token", token_of(&link)), ("password", PASSWORD)])
            .expect(303);
        browser
    }

    /// A new admin's browser.
    pub fn admin(&self) -> Client {
        self.instance.run(&["user", "create", "admin@example.com", "--admin"]);
        self.signed_in("admin@example.com")
    }

    pub fn setup_link(&self) -> String {
        RUNTIME.block_on(self.hopline.setup_link()).unwrap().unwrap()
    }

    pub fn id_of(&self, code: &str) -> String {
        self.rows::<i64>(&format!("SELECT id FROM links WHERE code = '{code}'"))[0].to_string()
    }

    /// Invites someone new into the owner's workspace, and returns their browser.
    pub fn colleague(&self, email: &str, role: &str) -> Client {
        let invitation = self.owner.post("/api/v1/workspace/invitations", json!({"role": role})).expect(201).json();
        let (browser, link) = (self.visitor(), text(&invitation["url"]));
        let fields = [("invitation", token_of(link)), ("email", email), ("password", PASSWORD)];
        browser.submit(path_of(link), "register", &fields).expect(303);
        browser
    }

    /// Has a key that `browser` made in its workspace.
    pub fn key_of(&self, browser: &Client, scope: &str, days: &str) -> Client {
        let page =
            browser.submit("/app/settings/keys", "create-key", &[("name", "test"), ("scope", scope), ("days", days)]);
        self.visitor().with_key(&shown(page.expect(200)))
    }

    /// Makes `/alias`, leading to `https://example.com/alias`.
    pub fn link(&self, alias: &str) -> Value {
        self.create(json!({"long_url": format!("https://example.com/{alias}"), "custom_alias": alias}))
    }

    #[track_caller]
    pub fn create(&self, link: Value) -> Value {
        self.owner.post(URLS, link).expect(201).json()
    }

    /// Where a path redirects, or else its status.
    pub fn visit(&self, path: &str) -> String {
        let reply = self.visitor().get(path);
        if reply.status == 302 { reply.header("location").to_owned() } else { reply.status.to_string() }
    }

    /// Waits until every click so far is in the database.
    pub fn settle(&self) {
        settle(&self.owner);
    }

    pub fn advance(&self, seconds: u64) {
        self.hopline.clock.advance(Duration::from_secs(seconds));
    }

    pub fn tidy(&self) {
        RUNTIME.block_on(self.hopline.tidy()).unwrap();
    }

    /// Stores a batch of past clicks, as a node would. A `number` that was given before changes nothing.
    pub fn add_clicks(&self, number: i64, clicks: Vec<Click<&str>>) {
        RUNTIME.block_on(self.hopline.add_clicks(&self.hopline.operator(), "test", number, clicks)).unwrap();
    }

    /// What the owner's dashboard would compare with, if this were the period before.
    pub fn totals_before(&self, times: Range<Timestamp>) -> Totals {
        let question = Question { query: StatsQuery::default(), before: Some(times) };
        let owner = Reader::Actor(RUNTIME.block_on(self.hopline.operator_as(Some(OWNER))).unwrap());
        RUNTIME.block_on(self.hopline.overview(&owner, &question)).unwrap().before.unwrap()
    }

    pub fn rows<T: TryGetableMany>(&self, sql: &str) -> Vec<T> {
        RUNTIME.block_on(self.hopline.db.write().all(Query { text: sql.to_owned(), values: Vec::new() })).unwrap()
    }

    pub fn count(&self, from: &str) -> i64 {
        self.rows(&format!("SELECT count(*) FROM {from}"))[0]
    }
}

impl Drop for TestSite {
    fn drop(&mut self) {
        let (stop, running) = self.running.take().unwrap();
        let _ = stop.send(());
        let _ = RUNTIME.block_on(running);
    }
}

pub fn settle(node: &Client) {
    eventually("the journal is empty", || (node.get("/api/ready").json()["journal_bytes"] == 0).then_some(()));
}

/// Sends a form of the console that must succeed.
#[track_caller]
pub fn act(admin: &Client, action: &str, fields: &[(&str, &str)]) {
    admin.submit("/app/admin", action, fields).expect(303);
}

pub fn path_of(link: &str) -> &str {
    &link[link.find("/app/").unwrap()..]
}

pub fn token_of(link: &str) -> &str {
    link.split_once("token=").unwrap().1
}

/// The secret that a page shows once.
pub fn shown(page: Reply) -> String {
    page.text().split_once("<code>").unwrap().1.split_once('<').unwrap().0.to_owned()
}

pub fn is_signed_in(browser: &Client) -> bool {
    browser.get("/app/settings/account").status == 200
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text"))
}

/// Runs `call` on `threads` threads at the same moment.
pub fn at_once<T: Send>(threads: usize, call: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let (barrier, call) = (&std::sync::Barrier::new(threads), &call);
    std::thread::scope(|scope| {
        let running: Vec<_> =
            (0..threads).map(|number| scope.spawn(move || (barrier.wait(), call(number)).1)).collect();
        running.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}
