use std::{
    fs::{self, Permissions},
    net::TcpStream,
    os::unix::fs::PermissionsExt,
    process::{Command, Stdio},
};

use tempfile::TempDir;

use crate::{Postgres, Process, eventually, free_port, postgres::without_root};

/// A connection pooler before one PostgreSQL server. It asks for a password, by SCRAM.
pub struct PgBouncer {
    port: u16,
    _process: Process,
    _folder: TempDir,
}

impl PgBouncer {
    /// `settings` are lines of its main section. All else is as it is installed.
    pub fn start(postgres: &Postgres, settings: &str) -> Self {
        let (folder, port) = (TempDir::new().unwrap(), free_port());
        let settings = format!(
            "[databases]\n* = host=127.0.0.1 port={}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\n\
            unix_socket_dir =\nauth_type = scram-sha-256\nauth_file = users.txt\n{settings}\n",
            postgres.port
        );
        for (name, text) in [("pgbouncer.ini", &*settings), ("users.txt", "\"hopline\" \"secret\"\n")] {
            fs::write(folder.path().join(name), text).unwrap();
            fs::set_permissions(folder.path().join(name), Permissions::from_mode(0o644)).unwrap();
        }
        fs::set_permissions(folder.path(), Permissions::from_mode(0o755)).unwrap();
        let mut command = Command::new("pgbouncer");
        command.arg("pgbouncer.ini").current_dir(folder.path()).stderr(Stdio::null());
        let process = Process::spawn(without_root(&mut command));
        eventually("PgBouncer listens", || TcpStream::connect(("127.0.0.1", port)).ok());
        Self { port, _process: process, _folder: folder }
    }

    pub fn url(&self) -> String {
        format!("postgres://hopline:secret@127.0.0.1:{}", self.port)
    }
}
