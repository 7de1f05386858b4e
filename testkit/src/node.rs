use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::Command,
};

use tempfile::{NamedTempFile, TempDir};

use crate::{Client, Process, Stack, command, eventually, stores::postgres_program};

/// An empty instance's data, and the binary that works on it.
pub struct Instance {
    binary: PathBuf,
    folder: TempDir,
    store_flags: Vec<String>,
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
        Self { binary: binary.into(), folder: TempDir::new().unwrap(), store_flags: stack.new_instance(), core: None }
    }

    pub fn data_dir(&self) -> &Path {
        self.folder.path()
    }

    /// The flags that name this instance's stores.
    pub fn flags(&self) -> Vec<String> {
        [format!("--data-dir={}", self.data_dir().display())].into_iter().chain(self.store_flags.clone()).collect()
    }

    /// The same database, as another node would have it: with a journal of its own.
    pub fn sibling(&self) -> Self {
        let mut store_flags = self.store_flags.clone();
        if !store_flags.iter().any(|flag| flag.starts_with("--database-url")) {
            store_flags.push(format!("--database-url=sqlite:{}/hopline.db", self.data_dir().display()));
        }
        Self { binary: self.binary.clone(), folder: TempDir::new().unwrap(), store_flags, core: self.core }
    }

    /// Gathers the statistics that PostgreSQL would gather by itself within a minute.
    pub fn analyze(&self) {
        if let Some(url) = self.store_flags.iter().find_map(|flag| flag.strip_prefix("--database-url=postgres")) {
            let mut psql = Command::new(postgres_program("psql"));
            assert!(
                psql.args([&format!("postgres{url}"), "--quiet", "--command=VACUUM ANALYZE"])
                    .status()
                    .unwrap()
                    .success()
            );
        }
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
        let log = NamedTempFile::new().unwrap();
        let mut serve = self.command(&["serve", "--listen=127.0.0.1:0"]);
        let mut process = Process::spawn(serve.args(flags).stderr(File::create(log.path()).unwrap()));
        let address = eventually("Hopline is listening", || {
            let text = fs::read_to_string(log.path()).unwrap();
            assert!(!process.has_ended(), "Hopline ended: {text}");
            Some(text.split_once("listening on ")?.1.split_once('\n')?.0.to_owned())
        });
        Node { process, client: Client::new(&format!("http://{address}")), log }
    }
}

impl Node {
    pub fn log(&self) -> String {
        fs::read_to_string(self.log.path()).unwrap()
    }
}
