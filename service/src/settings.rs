//! Every setting, declared once. `docs/settings.md` is generated from this file.

use std::{net::SocketAddr, path::PathBuf};

use clap::{Arg, ArgAction, Args, builder::BoolishValueParser};
use hopline_domain::{
    domains::{Alphabet, CodeKind, CodeStyle},
    links::Site,
    network::parse_range,
    proxies::Proxy,
};
use ipnet::IpNet;
use lettre::message::Mailbox;

use crate::StartError;

#[derive(Args, Clone)]
#[command(next_help_heading = "Settings")]
pub struct Settings {
    /// The address and port to listen on.
    #[arg(long, env = "HOPLINE_LISTEN", default_value = "127.0.0.1:3000", value_name = "ADDRESS")]
    pub listen: SocketAddr,

    /// Where people reach Hopline, such as `https://go.example.com`. Short links are built from it.
    /// Without it, `http://localhost:` and the listening port.
    #[arg(long, env = "HOPLINE_BASE_URL", value_name = "URL")]
    pub base_url: Option<Site>,

    /// The address and port for built-in HTTPS, such as `0.0.0.0:443`. Setting it accepts the terms of the
    /// certificate authority, which must reach `HOPLINE_LISTEN` on port 80.
    #[arg(long, env = "HOPLINE_HTTPS_LISTEN", value_name = "ADDRESS")]
    pub https_listen: Option<SocketAddr>,

    /// The ACME directory that certificates are ordered from.
    #[arg(
        long,
        env = "HOPLINE_ACME_DIRECTORY",
        default_value = "https://acme-v02.api.letsencrypt.org/directory",
        value_name = "URL"
    )]
    pub acme_directory: String,

    /// An address at which that authority can reach you.
    #[arg(long, env = "HOPLINE_ACME_EMAIL", value_name = "ADDRESS")]
    pub acme_email: Option<String>,

    /// The PEM certificate to trust for a private ACME directory.
    #[arg(long, env = "HOPLINE_ACME_CA_FILE", value_name = "FILE")]
    pub acme_ca_file: Option<PathBuf>,

    /// The DNS server, with its port, that is asked for a domain's proof of ownership. Without it, the system's.
    #[arg(long, env = "HOPLINE_DNS_SERVER", value_name = "ADDRESS")]
    pub dns_server: Option<SocketAddr>,

    /// The folder for the click journal and the SQLite database. It must outlast restarts.
    #[arg(long, env = "HOPLINE_DATA_DIR", default_value = "./data", value_name = "FOLDER")]
    pub data_dir: PathBuf,

    /// `postgres://user:password@host/name`, or `sqlite:` and a path. Without it, SQLite in the data folder.
    #[arg(long, env = "HOPLINE_DATABASE_URL", hide_env_values = true, value_name = "URL")]
    pub database_url: Option<String>,

    /// A file that holds the database URL.
    #[arg(long, env = "HOPLINE_DATABASE_URL_FILE", value_name = "FILE")]
    pub database_url_file: Option<PathBuf>,

    /// A PostgreSQL read replica, which takes the queries for figures while it is at most a second or two behind.
    #[arg(long, env = "HOPLINE_REPLICA_URL", hide_env_values = true, value_name = "URL")]
    pub replica_url: Option<String>,

    /// A file that holds the replica's URL.
    #[arg(long, env = "HOPLINE_REPLICA_URL_FILE", value_name = "FILE")]
    pub replica_url_file: Option<PathBuf>,

    /// `redis://host:port`, or `rediss://` for TLS, to share the link cache, rate limits and jobs between nodes.
    #[arg(long, env = "HOPLINE_REDIS_URL", hide_env_values = true, value_name = "URL")]
    pub redis_url: Option<String>,

    /// A file that holds the Redis URL.
    #[arg(long, env = "HOPLINE_REDIS_URL_FILE", value_name = "FILE")]
    pub redis_url_file: Option<PathBuf>,

    /// Sentinels' URLs, comma-separated. With them, the host in the Redis URL is the name of their master.
    #[arg(long, env = "HOPLINE_REDIS_SENTINELS", hide_env_values = true, value_name = "URLS")]
    pub redis_sentinels: Option<String>,

    /// A file that holds the Sentinels' URLs.
    #[arg(long, env = "HOPLINE_REDIS_SENTINELS_FILE", value_name = "FILE")]
    pub redis_sentinels_file: Option<PathBuf>,

    /// The PEM certificate of the authority that `rediss://` trusts. Without it, the system's authorities.
    #[arg(long, env = "HOPLINE_REDIS_CA_FILE", value_name = "FILE")]
    pub redis_ca_file: Option<PathBuf>,

    /// The server that sends password resets: `smtps://user:password@host`, or `smtp://user:password@host:587`
    /// for STARTTLS. Without it, an admin hands out reset links.
    #[arg(long, env = "HOPLINE_SMTP_URL", hide_env_values = true, value_name = "URL")]
    pub smtp_url: Option<String>,

    /// A file that holds the SMTP URL.
    #[arg(long, env = "HOPLINE_SMTP_URL_FILE", value_name = "FILE")]
    pub smtp_url_file: Option<PathBuf>,

    /// The PEM certificate of the authority that mail trusts. Without it, the system's authorities.
    #[arg(long, env = "HOPLINE_SMTP_CA_FILE", value_name = "FILE")]
    pub smtp_ca_file: Option<PathBuf>,

    /// The sender of mail, such as `Hopline <links@example.com>`. Needed with an SMTP URL.
    #[arg(long, env = "HOPLINE_MAIL_FROM", value_name = "ADDRESS")]
    pub mail_from: Option<Mailbox>,

    /// The proxies that may name the visitor, comma-separated: addresses, CIDR ranges, `private` and `cloudflare`.
    #[arg(long, env = "HOPLINE_TRUSTED_PROXIES", value_delimiter = ',', value_name = "RANGES")]
    pub trusted_proxies: Vec<Proxy>,

    /// The header that a trusted proxy names the visitor in. The proxy must set it or add to it on every request.
    #[arg(long, env = "HOPLINE_CLIENT_ADDRESS_HEADER", default_value = "X-Forwarded-For", value_name = "NAME")]
    pub client_address_header: http::HeaderName,

    /// Private addresses or CIDR ranges, comma-separated, that webhooks and imports may reach. Without it, only public ones.
    #[arg(long, env = "HOPLINE_OUTBOUND_RANGES", value_parser = parse_range, value_delimiter = ',', value_name = "RANGES")]
    pub outbound_ranges: Vec<IpNet>,

    /// Files or URLs, comma-separated, that list hosts and addresses which no link may lead to.
    #[arg(long, env = "HOPLINE_BLOCKLISTS", hide_env_values = true, value_delimiter = ',', value_name = "SOURCES")]
    pub blocklists: Vec<String>,

    /// A key for Google Safe Browsing. With it, destinations are sent to Google, without their queries.
    #[arg(long, env = "HOPLINE_SAFE_BROWSING_KEY", hide_env_values = true, value_name = "KEY")]
    pub safe_browsing_key: Option<String>,

    /// A file that holds that key.
    #[arg(long, env = "HOPLINE_SAFE_BROWSING_KEY_FILE", value_name = "FILE")]
    pub safe_browsing_key_file: Option<PathBuf>,

    /// Where Safe Browsing is asked.
    #[arg(
        long,
        env = "HOPLINE_SAFE_BROWSING_URL",
        default_value = "https://safebrowsing.googleapis.com",
        value_name = "URL"
    )]
    pub safe_browsing_url: url::Url,

    /// The OpenID Connect provider for single sign-on, spelled as its own `issuer`.
    #[arg(long, env = "HOPLINE_OIDC_ISSUER", value_name = "URL")]
    pub oidc_issuer: Option<String>,

    /// Hopline's client id there. Register the base URL and `/app/sso/back` as its redirect URI.
    #[arg(long, env = "HOPLINE_OIDC_CLIENT_ID", value_name = "ID")]
    pub oidc_client_id: Option<String>,

    /// Its client secret, unless it is a public client.
    #[arg(long, env = "HOPLINE_OIDC_CLIENT_SECRET", hide_env_values = true, value_name = "SECRET")]
    pub oidc_client_secret: Option<String>,

    /// A file that holds the client secret.
    #[arg(long, env = "HOPLINE_OIDC_CLIENT_SECRET_FILE", value_name = "FILE")]
    pub oidc_client_secret_file: Option<PathBuf>,

    /// Whether everyone whom that provider knows gets an account, even while sign-up is off.
    #[arg(long, env = "HOPLINE_OIDC_SIGN_UP", on_off = "off")]
    pub oidc_sign_up: bool,

    /// Whether to take that provider's e-mail addresses even where it does not call them verified. Turn it on only if
    /// its users cannot choose their own. Such an address never joins an account that has another way in.
    #[arg(long, env = "HOPLINE_OIDC_TRUST_ADDRESSES", on_off = "off")]
    pub oidc_trust_addresses: bool,

    /// Whether anyone may shorten links without an account, unless an admin has chosen in the console.
    #[arg(long, env = "HOPLINE_ANONYMOUS_LINKS", on_off = "off")]
    pub anonymous_links: bool,

    /// Whether anyone may make an account, unless an admin has chosen in the console. An invitation works even while this is off.
    #[arg(long, env = "HOPLINE_SIGN_UP", on_off = "off")]
    pub sign_up: bool,

    /// Whether a visitor on Hopline's own machine may do those two while they are off, until there is an admin. This
    /// needs a loopback listening address and base URL. Turn it off behind a proxy on the same machine.
    #[arg(long, env = "HOPLINE_TRUST_LOCAL_VISITORS", on_off = "on")]
    pub trust_local_visitors: bool,

    /// `off` lifts every rate limit.
    #[arg(long, env = "HOPLINE_RATE_LIMITS", on_off = "on")]
    pub rate_limits: bool,

    /// Links a minute from one address without an account. An IPv6 address counts as its /64.
    #[arg(long, env = "HOPLINE_ANONYMOUS_LINKS_PER_MINUTE", default_value_t = 20, value_name = "N")]
    pub anonymous_links_per_minute: u32,

    /// Links an hour from one address without an account.
    #[arg(long, env = "HOPLINE_ANONYMOUS_LINKS_PER_HOUR", default_value_t = 100, value_name = "N")]
    pub anonymous_links_per_hour: u32,

    /// Links a minute in a self-made workspace: one from sign-up, or that someone who is no admin added.
    #[arg(long, env = "HOPLINE_SELF_REGISTERED_LINKS_PER_MINUTE", default_value_t = 600, value_name = "N")]
    pub self_registered_links_per_minute: u32,

    /// Links a minute in a workspace that an admin or the command line made.
    #[arg(long, env = "HOPLINE_LINKS_PER_MINUTE", default_value_t = 100_000, value_name = "N")]
    pub links_per_minute: u32,

    /// Unknown codes that one public address may ask a node for in a minute. Past it, all its visits wait a second.
    #[arg(long, env = "HOPLINE_MISSES_PER_MINUTE", default_value_t = 1000, value_parser = clap::value_parser!(u16).range(1..), value_name = "N")]
    pub misses_per_minute: u16,

    /// `random`, or `compact` for codes as short as the number of links allows, which are easy to guess.
    #[arg(long, env = "HOPLINE_CODE_KIND", default_value = "random", value_name = "KIND")]
    pub code_kind: CodeKind,

    /// The least length of a code. Without it, 7 for random codes and 1 for compact ones.
    #[arg(long, env = "HOPLINE_CODE_LENGTH", value_parser = clap::value_parser!(u8).range(1..=i64::from(hopline_domain::domains::MAX_CODE_LENGTH)), value_name = "N")]
    pub code_length: Option<u8>,

    /// `base62`, `lowercase`, `clear`, which has no look-alikes, or ten or more letters and digits of your own.
    #[arg(long, env = "HOPLINE_CODE_ALPHABET", default_value = "base62", value_name = "ALPHABET")]
    pub code_alphabet: Alphabet,

    /// Days that single clicks are kept. Totals and charts outlive them. Without it, they are kept for ever.
    #[arg(long, env = "HOPLINE_KEEP_CLICKS_DAYS", value_name = "DAYS")]
    pub keep_clicks_days: Option<u16>,

    /// Days that an expired link is kept before it is purged.
    #[arg(long, env = "HOPLINE_PURGE_AFTER_DAYS", default_value_t = 90, value_name = "DAYS")]
    pub purge_after_days: u16,

    /// A MaxMind-format country or city database, to use instead of the built-in one. It is read at start.
    #[arg(long, env = "HOPLINE_COUNTRY_FILE", value_name = "FILE")]
    pub country_file: Option<PathBuf>,

    /// Megabytes of memory for cached links.
    #[arg(
        long,
        env = "HOPLINE_CACHE_MB",
        default_value_t = 64,
        value_parser = clap::value_parser!(u32).range(1..),
        value_name = "MB",
    )]
    pub cache_mb: u32,

    /// Megabytes of disk for clicks that wait to be stored, at about 30 bytes each. Past it,
    /// redirects go on and clicks are dropped.
    #[arg(
        long,
        env = "HOPLINE_JOURNAL_MB",
        default_value_t = 4096,
        value_parser = clap::value_parser!(u32).range(1..),
        value_name = "MB",
    )]
    pub journal_mb: u32,

    /// A private address and port that serves `/metrics` and `/api/ready`. Without it, there are no metrics.
    #[arg(long, env = "HOPLINE_METRICS_LISTEN", value_name = "ADDRESS")]
    pub metrics_listen: Option<SocketAddr>,

    /// `text`, or `json` for one object a line.
    #[arg(long, env = "HOPLINE_LOG_FORMAT", default_value = "text", value_name = "FORMAT")]
    pub log_format: LogFormat,

    /// Seconds that a stopping node goes on answering while `/api/ready` turns the load balancer away.
    #[arg(long, env = "HOPLINE_DRAIN_SECONDS", default_value_t = 0, value_name = "SECONDS")]
    pub drain_seconds: u16,

    /// Seconds after which a connection that sends or reads nothing is closed. Keep it above the proxy's own.
    #[arg(long, env = "HOPLINE_IDLE_SECONDS", default_value_t = 75, value_parser = clap::value_parser!(u16).range(1..), value_name = "SECONDS")]
    pub idle_seconds: u16,

    /// Milliseconds that a visitor waits for the database before getting 503. Without it, 200 for PostgreSQL and
    /// 2,000 for SQLite.
    #[arg(long, env = "HOPLINE_DATABASE_DEADLINE_MS", value_name = "MS")]
    pub database_deadline_ms: Option<u32>,

    /// Once redirects have to queue for this many milliseconds, figures and creates get 503.
    #[arg(long, env = "HOPLINE_OVERLOAD_DELAY_MS", default_value_t = 100, value_name = "MS")]
    pub overload_delay_ms: u32,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

/// Clap calls an attribute that it does not know as a method of the argument.
trait Switch {
    fn on_off(self, default: &'static str) -> Self;
}

impl Switch for Arg {
    fn on_off(self, default: &'static str) -> Self {
        let switch = self.action(ArgAction::Set).value_parser(BoolishValueParser::new()).hide_possible_values(true);
        switch.value_name("on|off").required(false).default_value(default)
    }
}

impl Settings {
    pub(crate) fn site(&self) -> Result<Site, StartError> {
        let default = || format!("http://localhost:{}", self.listen.port()).parse();
        let site = self.base_url.clone().map_or_else(default, Ok);
        let site = site.and_then(|site| {
            if self.https_listen.is_some() && !site.is_https() {
                Err("with HOPLINE_HTTPS_LISTEN it must start with https://")
            } else {
                Ok(site)
            }
        });
        site.map_err(|why| StartError::setting("HOPLINE_BASE_URL", why))
    }

    pub(crate) fn code_style(&self) -> CodeStyle {
        CodeStyle { kind: self.code_kind, length: self.code_length, alphabet: self.code_alphabet.clone() }
    }

    pub(crate) fn database_url(&self) -> Result<Option<String>, StartError> {
        secret(&self.database_url, &self.database_url_file, "HOPLINE_DATABASE_URL_FILE")
    }

    pub(crate) fn replica_url(&self) -> Result<Option<String>, StartError> {
        secret(&self.replica_url, &self.replica_url_file, "HOPLINE_REPLICA_URL_FILE")
    }

    pub(crate) fn redis_sentinels(&self) -> Result<Option<String>, StartError> {
        secret(&self.redis_sentinels, &self.redis_sentinels_file, "HOPLINE_REDIS_SENTINELS_FILE")
    }

    /// The same settings on SQLite in another folder, with none of the operator's stores.
    pub fn apart(mut self, data_dir: PathBuf) -> Self {
        (self.database_url, self.database_url_file, self.replica_url, self.replica_url_file) = Default::default();
        (self.redis_url, self.redis_url_file, self.redis_sentinels, self.redis_sentinels_file) = Default::default();
        Self { data_dir, ..self }
    }

    pub(crate) fn safe_browsing_key(&self) -> Result<Option<String>, StartError> {
        secret(&self.safe_browsing_key, &self.safe_browsing_key_file, "HOPLINE_SAFE_BROWSING_KEY_FILE")
    }

    pub(crate) fn oidc_client_secret(&self) -> Result<Option<String>, StartError> {
        secret(&self.oidc_client_secret, &self.oidc_client_secret_file, "HOPLINE_OIDC_CLIENT_SECRET_FILE")
    }

    pub(crate) fn smtp_url(&self) -> Result<Option<String>, StartError> {
        secret(&self.smtp_url, &self.smtp_url_file, "HOPLINE_SMTP_URL_FILE")
    }

    pub(crate) fn redis_url(&self) -> Result<Option<String>, StartError> {
        secret(&self.redis_url, &self.redis_url_file, "HOPLINE_REDIS_URL_FILE")
    }
}

fn secret(value: &Option<String>, file: &Option<PathBuf>, name: &'static str) -> Result<Option<String>, StartError> {
    match (value, file) {
        (Some(_), Some(_)) => Err(StartError::setting(name, "the value is also set directly; keep one of the two")),
        (None, Some(path)) => match std::fs::read_to_string(path) {
            Ok(text) => Ok(Some(text.trim().to_owned())),
            Err(cause) => Err(StartError::setting(name, format!("cannot read {}: {cause}", path.display()))),
        },
        (value, None) => Ok(value.clone()),
    }
}
