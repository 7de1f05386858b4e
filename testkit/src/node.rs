use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::Command,
};

use tempfile::{NamedTempFile, TempDir};

use crate::{Client, Process, Stack, command, eventually, postgres::psql};

/// An empty instance's data, and the binary that works on it.
pub struct Instance {
    binary: PathBuf,
    folder: TempDir,
    /// For every command, before its own.
    pub settings: Vec<String>,
    pub core: Option<u8>,
}

/// A real `hopline serve`.
pub struct Node {
    pub process: Process,
    pub client: Client,
    log: NamedTempFile,
}

impl Instance {
    pub fn new(binary: impl Into<PathBuf>, stack: &Stack) -> Self {
        Self { binary: binary.into(), folder: TempDir::new().unwrap(), settings: stack.new_instance(), core: None }
    }

    pub fn data_dir(&self) -> &Path {
        self.folder.path()
    }

    /// The flags that name this instance's stores.
    pub fn flags(&self) -> Vec<String> {
        [format!("--data-dir={}", self.data_dir().display())].into_iter().chain(self.settings.clone()).collect()
    }

    /// The same database, as another node would have it: with a journal of its own.
    pub fn sibling(&self) -> Self {
        let mut settings = self.settings.clone();
        if !settings.iter().any(|flag| flag.starts_with("--database-url")) {
            settings.push(format!("--database-url=sqlite:{}/hopline.db", self.data_dir().display()));
        }
        Self { binary: self.binary.clone(), folder: TempDir::new().unwrap(), settings, core: self.core }
    }

    /// Gathers the statistics that PostgreSQL would gather by itself within a minute.
    pub fn analyze(&self) {
        if self.postgres_url().is_some() {
            self.psql("VACUUM ANALYZE");
        }
    }

    pub fn postgres_url(&self) -> Option<&str> {
        self.settings
            .iter()
            .find_map(|flag| flag.strip_prefix("--database-url="))
            .filter(|url| url.starts_with("postgres"))
    }

    pub fn psql(&self, sql: &str) -> String {
        psql(self.postgres_url().unwrap(), sql)
    }

    pub fn command(&self, words: &[&str]) -> Command {
        let mut command = command(&self.binary, self.core);
        command.args(words).args(self.flags()).env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command
    }

    /// Runs a command that must succeed, and returns its standard output.
    pub fn run(&self, words: &[&str]) -> String {
        let output = self.command(words).output().unwrap();
        assert!(output.status.success(), "{words:?} failed: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
    }

    /// Makes an account, and returns a key of its own.
    pub fn new_key(&self, email: &str) -> String {
        self.run(&["user", "create", email]);
        self.run(&["key", "create", "--user", email, "--name", "tests"])
    }

    pub fn serve(&self, flags: &[&str]) -> Node {
        Node::start(self.command(&["serve", "--listen=127.0.0.1:0"]).args(flags))
    }

    /// Its client reaches its metrics.
    pub fn work(&self) -> Node {
        Node::start(&mut self.command(&["worker", "--metrics-listen=127.0.0.1:0"]))
    }
}

impl Node {
    /// Waits until it says where it listens.
    pub fn start(command: &mut Command) -> Self {
        let (log, is_worker) = (NamedTempFile::new().unwrap(), command.get_args().any(|word| word == "worker"));
        let mut process = Process::spawn(command.stderr(File::create(log.path()).unwrap()));
        let address = eventually("Hopline is listening", || {
            let text = fs::read_to_string(log.path()).unwrap();
            assert!(!process.has_ended(), "Hopline ended: {text}");
            let rest = text.split_once(if is_worker { "metrics are at http://" } else { "listening on " })?.1;
            Some(rest.split_once(['\n', '/', '"'])?.0.to_owned())
        });
        Self { process, client: Client::new(&format!("http://{address}")), log }
    }

    /// A sample's value, by its name and labels, if this process serves metrics.
    pub fn metric(&self, sample: &str) -> f64 {
        let log = self.log();
        let origin = log.split_once("metrics are at ").unwrap().1.split_once("/metrics").unwrap().0;
        let text = Client::new(origin).get("/metrics").expect(200).text();
        text.lines()
            .find_map(|line| line.strip_prefix(sample)?.strip_prefix(' ')?.parse().ok())
            .unwrap_or_else(|| panic!("no {sample} in {text}"))
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.log.path()).unwrap()
    }
}
