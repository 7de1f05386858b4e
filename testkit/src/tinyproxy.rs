use std::{fs, net::TcpStream, process::Command};

use tempfile::TempDir;

use crate::{Process, eventually, free_port};

/// A forward proxy that asks for a password, and reaches only this machine.
pub struct Tinyproxy {
    pub url: String,
    folder: TempDir,
    _process: Process,
}

impl Tinyproxy {
    pub fn start() -> Self {
        let (folder, port) = (TempDir::new().unwrap(), free_port());
        let settings = format!(
            "Listen 127.0.0.1\nPort {port}\nTimeout 600\nLogLevel Connect\nLogFile \"log\"\nBasicAuth hopline secret\n\
            Filter \"hosts\"\nFilterDefaultDeny Yes\n"
        );
        fs::write(folder.path().join("tinyproxy.conf"), settings).unwrap();
        fs::write(folder.path().join("hosts"), "^localhost$\n^127\\.0\\.0\\.1$\n").unwrap();
        let process =
            Process::spawn(Command::new("tinyproxy").args(["-d", "-c", "tinyproxy.conf"]).current_dir(folder.path()));
        eventually("Tinyproxy listens", || TcpStream::connect(("127.0.0.1", port)).ok());
        Self { url: format!("http://hopline:secret@127.0.0.1:{port}"), folder, _process: process }
    }

    /// Whether it was asked for the port of this origin.
    pub fn was_asked_for(&self, origin: &str) -> bool {
        let (log, port) =
            (fs::read_to_string(self.folder.path().join("log")).unwrap(), origin.rsplit(':').next().unwrap());
        log.contains(&format!(":{port} HTTP/")) || log.contains(&format!(":{port}/"))
    }
}
