use std::{fs, net::TcpStream};

use tempfile::TempDir;

use crate::{Process, command, eventually, free_port};

/// One worker, and no access log.
pub struct Nginx {
    pub origin: String,
    _process: Process,
    _folder: TempDir,
}

impl Nginx {
    /// `http` and `server` are directives for those blocks.
    pub fn start(core: Option<u8>, http: &str, server: &str) -> Self {
        let (folder, port) = (TempDir::new().unwrap(), free_port());
        let temporary =
            ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|use_| format!("{use_}_temp_path .;")).concat();
        let settings = format!(
            "daemon off; worker_processes 1; pid nginx.pid; events {{ worker_connections 1024; }}
            http {{ access_log off; keepalive_requests 100000000; {temporary} {http}
                server {{ listen 127.0.0.1:{port}; {server} }} }}"
        );
        fs::write(folder.path().join("nginx.conf"), settings).unwrap();
        let process = Process::spawn(
            command("nginx", core).args(["-e", "errors.log", "-c", "nginx.conf", "-p"]).arg(folder.path()),
        );
        eventually("nginx listens", || TcpStream::connect(("127.0.0.1", port)).ok());
        Self { origin: format!("http://127.0.0.1:{port}"), _process: process, _folder: folder }
    }
}
