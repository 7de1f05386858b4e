use std::{
    fs,
    net::TcpStream,
    process::{Command, Stdio},
};

use tempfile::TempDir;

use crate::{Certificates, Process, command, eventually, free_port};

pub struct Redis {
    pub process: Option<Process>,
    folder: TempDir,
    pub port: u16,
    core: Option<u8>,
    is_sentinel: bool,
}

impl Redis {
    pub fn start(core: Option<u8>) -> Self {
        Self::with(core, |port| format!("port {port}\nsave ''"))
    }

    pub fn replica(&self) -> Self {
        let replica = Self::with(None, |port| format!("port {port}\nsave ''\nreplicaof 127.0.0.1 {}", self.port));
        self.ask(&["CONFIG", "SET", "repl-diskless-sync-delay", "0"]);
        eventually("the replica is in step", || replica.ask(&["ROLE"]).contains("connected").then_some(()));
        replica
    }

    /// Watches this server under the name `main`, and acts alone.
    pub fn sentinel(&self) -> Self {
        let watch = format!(
            "sentinel monitor main 127.0.0.1 {} 1\nsentinel down-after-milliseconds main 2000\nsentinel failover-timeout main 3000",
            self.port
        );
        Self::with(None, |port| format!("port {port}\n{watch}"))
    }

    /// Speaks TLS only.
    pub fn with_tls(certificates: &Certificates) -> Self {
        let (certificate, key) = (certificates.certificate(), certificates.key());
        let files = format!("tls-cert-file {}\ntls-key-file {}", certificate.display(), key.display());
        Self::with(None, |port| format!("port 0\nsave ''\ntls-port {port}\ntls-auth-clients no\n{files}"))
    }

    fn with(core: Option<u8>, settings: impl FnOnce(u16) -> String) -> Self {
        let (folder, port) = (TempDir::new().unwrap(), free_port());
        let settings = settings(port);
        fs::write(folder.path().join("redis.conf"), format!("bind 127.0.0.1\n{settings}\n")).unwrap();
        let mut redis = Self { process: None, folder, port, core, is_sentinel: settings.contains("sentinel") };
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
        server.arg("redis.conf").args(self.is_sentinel.then_some("--sentinel"));
        self.process = Some(Process::spawn(server.current_dir(self.folder.path()).stdout(Stdio::null())));
        eventually("Redis is ready", || TcpStream::connect(("127.0.0.1", self.port)).ok());
    }

    /// Runs a command, and returns what `redis-cli` prints.
    pub fn ask(&self, words: &[&str]) -> String {
        let output = Command::new("redis-cli").args(["-p", &self.port.to_string()]).args(words).output().unwrap();
        String::from_utf8_lossy(&output.stdout).trim().to_owned()
    }
}
