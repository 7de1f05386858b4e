use std::{
    fs,
    os::unix::process::CommandExt,
    path::PathBuf,
    process::{Command, Stdio},
};

use tempfile::TempDir;

use crate::{Certificates, Process, command, eventually, free_port};

const NOBODY: u32 = 65534;

pub struct Postgres {
    process: Option<Process>,
    folder: TempDir,
    pub port: u16,
    core: Option<u8>,
}

impl Postgres {
    pub fn start(core: Option<u8>) -> Self {
        Self::made_by(
            "initdb",
            &["--username=hopline", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"],
            core,
        )
    }

    /// A streaming standby.
    pub fn replica(&self) -> Self {
        Self::made_by(
            "pg_basebackup",
            &["--dbname", &self.url(), "--write-recovery-conf", "--checkpoint=fast", "--no-sync"],
            None,
        )
    }

    fn made_by(program: &str, options: &[&str], core: Option<u8>) -> Self {
        let mut postgres = Self { process: None, folder: TempDir::new().unwrap(), port: free_port(), core };
        fs::set_permissions(postgres.folder.path(), std::os::unix::fs::PermissionsExt::from_mode(0o700)).unwrap();
        postgres.hand_over("");
        let made = postgres.command(program).args(options).stderr(Stdio::inherit()).status();
        assert!(made.expect("PostgreSQL is installed").success(), "{program} failed");
        postgres.resume();
        postgres
    }

    /// A standby that was stopped becomes the primary, at the old one's port.
    pub fn take_over(&mut self, port: u16) {
        fs::remove_file(self.folder.path().join("standby.signal")).unwrap();
        self.port = port;
        self.resume();
    }

    /// From now on it refuses a client without TLS.
    pub fn require_tls(&mut self, certificates: &Certificates) {
        self.stop();
        for (name, source) in [("server.crt", certificates.certificate()), ("server.key", certificates.key())] {
            fs::copy(source, self.folder.path().join(name)).unwrap();
            self.hand_over(name);
        }
        fs::write(self.folder.path().join("postgresql.auto.conf"), "ssl = on").unwrap();
        fs::write(self.folder.path().join("pg_hba.conf"), "hostssl all all 127.0.0.1/32 trust").unwrap();
        self.resume();
    }

    fn hand_over(&self, name: &str) {
        if rustix::process::geteuid().is_root() {
            std::os::unix::fs::chown(self.folder.path().join(name), Some(NOBODY), Some(NOBODY)).unwrap();
        }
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
        without_root(&mut command);
        command
    }
}

/// PostgreSQL and PgBouncer refuse to run as root.
pub(crate) fn without_root(command: &mut Command) -> &mut Command {
    if rustix::process::geteuid().is_root() { command.uid(NOBODY).gid(NOBODY) } else { command }
}

/// Debian keeps the server's programs off the PATH, in a folder for each version.
fn postgres_program(name: &str) -> PathBuf {
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let folders = versions.map(|version| version.path().join("bin")).filter(|folder| folder.join("initdb").exists());
    folders.max().unwrap_or_default().join(name)
}

/// Returns what it prints.
pub fn psql(url: &str, sql: &str) -> String {
    let output = Command::new(postgres_program("psql"))
        .args([url, "--quiet", "--tuples-only", "--no-align", "--command", sql])
        .output()
        .unwrap();
    assert!(output.status.success(), "{sql}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}
