use std::{
    env, fs,
    net::TcpStream,
    os::unix::process::CommandExt,
    path::PathBuf,
    process::{Command, Stdio},
};

use tempfile::TempDir;

use crate::{Process, command, eventually, free_port};

const POSTGRES_VARIABLE: &str = "HOPLINE_TEST_POSTGRES";
const REDIS_VARIABLE: &str = "HOPLINE_TEST_REDIS";
const NOBODY: u32 = 65534;

/// The servers that an instance may use. With neither, it is the embedded stack.
#[derive(Clone, Default)]
pub struct Stack {
    pub postgres: Option<String>,
    pub redis: Option<String>,
}

impl Stack {
    pub fn of(postgres: &Postgres, redis: &Redis) -> Self {
        Self { postgres: Some(postgres.url()), redis: Some(redis.url()) }
    }

    /// What `with-stores` started, if the tests run under it.
    pub fn from_env() -> Self {
        Self { postgres: env::var(POSTGRES_VARIABLE).ok(), redis: env::var(REDIS_VARIABLE).ok() }
    }

    pub fn pass_to(&self, command: &mut Command) {
        command.envs(self.postgres.iter().map(|url| (POSTGRES_VARIABLE, url)));
        command.envs(self.redis.iter().map(|url| (REDIS_VARIABLE, url)));
    }

    /// Flags for a new, empty instance.
    pub(crate) fn new_instance(&self) -> Vec<String> {
        let database = self.postgres.iter().map(|server| {
            let name = format!("hopline_{}", rand::random::<u64>());
            let made = Command::new(postgres_program("createdb"))
                .arg(format!("--maintenance-db={server}/postgres"))
                .arg(&name)
                .status();
            assert!(made.unwrap().success(), "cannot make a database");
            format!("--database-url={server}/{name}")
        });
        database.chain(self.redis.iter().map(|url| format!("--redis-url={url}"))).collect()
    }
}

pub struct Postgres {
    process: Option<Process>,
    folder: TempDir,
    port: u16,
    core: Option<u8>,
}

impl Postgres {
    pub fn start(core: Option<u8>) -> Self {
        let mut postgres = Self { process: None, folder: TempDir::new().unwrap(), port: free_port(), core };
        if rustix::process::geteuid().is_root() {
            std::os::unix::fs::chown(postgres.folder.path(), Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let options = ["--username=hopline", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"];
        let made = postgres.command("initdb").args(options).stderr(Stdio::inherit()).status();
        assert!(made.expect("PostgreSQL is installed").success(), "initdb failed");
        postgres.resume();
        postgres
    }

    pub fn url(&self) -> String {
        format!("postgres://hopline@127.0.0.1:{}", self.port)
    }

    pub fn stop(&mut self) {
        self.process = None;
    }

    pub fn resume(&mut self) {
        let port = self.port.to_string();
        let options = ["-h", "127.0.0.1", "-p", &port, "-k", "", "-c", "max_connections=300"];
        self.process = Some(Process::spawn(self.command("postgres").args(options)).stopped_by_interrupt());
        let mut is_ready = Command::new(postgres_program("pg_isready"));
        is_ready.args(["--quiet", "--host=127.0.0.1", "--port", &port]);
        eventually("PostgreSQL is ready", || is_ready.status().unwrap().success().then_some(()));
    }

    fn command(&self, program: &str) -> Command {
        let mut command = command(postgres_program(program), self.core);
        command
            .arg("-D")
            .arg(self.folder.path())
            .current_dir(self.folder.path())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        // PostgreSQL refuses to run as root.
        if rustix::process::geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }
}

/// Debian keeps the server's programs off the PATH, in a folder for each version.
pub(crate) fn postgres_program(name: &str) -> PathBuf {
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let folders = versions.map(|version| version.path().join("bin")).filter(|folder| folder.join("initdb").exists());
    folders.max().unwrap_or_default().join(name)
}

pub struct Redis {
    process: Option<Process>,
    folder: TempDir,
    port: u16,
    core: Option<u8>,
}

impl Redis {
    pub fn start(core: Option<u8>) -> Self {
        let mut redis = Self { process: None, folder: TempDir::new().unwrap(), port: free_port(), core };
        redis.resume();
        redis
    }

    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    /// It comes back with what `SAVE` last wrote, or empty.
    pub fn stop(&mut self) {
        self.process = None;
    }

    pub fn resume(&mut self) {
        let mut server = command("redis-server", self.core);
        server.args(["--bind", "127.0.0.1", "--port", &self.port.to_string(), "--save", ""]);
        self.process = Some(Process::spawn(server.current_dir(self.folder.path()).stdout(Stdio::null())));
        eventually("Redis is ready", || TcpStream::connect(("127.0.0.1", self.port)).ok());
    }

    /// Runs a command, and returns what `redis-cli` prints.
    pub fn ask(&self, words: &[&str]) -> String {
        let output = Command::new("redis-cli").args(["-p", &self.port.to_string()]).args(words).output().unwrap();
        String::from_utf8_lossy(&output.stdout).trim().to_owned()
    }
}
