use std::{
    fs,
    net::TcpStream,
    path::PathBuf,
    process::{Command, Stdio},
};

use serde_json::json;
use tempfile::TempDir;

use crate::{Certificates, Client, Process, eventually, free_port};

/// A DNS server that points every name at this machine.
pub struct Dns {
    pub address: String,
    control: Client,
    _process: Process,
}

impl Dns {
    pub fn start() -> Self {
        let [address, control] = [(); 2].map(|()| format!("127.0.0.1:{}", free_port()));
        let flags =
            ["-dns01", &address, "-management", &control, "-defaultIPv6=", "-http01=", "-https01=", "-tlsalpn01="];
        let process = Process::spawn(Command::new("pebble-challtestsrv").args(flags).stdout(Stdio::null()));
        eventually("DNS answers", || TcpStream::connect(&address).and(TcpStream::connect(&control)).ok());
        Self { address, control: Client::new(&format!("http://{control}")), _process: process }
    }

    pub fn add_txt(&self, name: &str, value: &str) {
        self.control.post("/set-txt", json!({"host": format!("{name}."), "value": value})).expect(200);
    }
}

/// A certificate authority that speaks ACME.
pub struct Pebble {
    /// Point Hopline at it.
    pub flags: Vec<String>,
    /// The PEM file that its certificates chain to.
    pub root: PathBuf,
    folder: TempDir,
    _certificates: Certificates,
    _process: Process,
}

impl Pebble {
    /// It looks for challenges on `http_port`.
    pub fn start(dns: &Dns, http_port: u16) -> Self {
        let (folder, certificates, [address, control]) =
            (TempDir::new().unwrap(), Certificates::generate(), [(); 2].map(|()| format!("127.0.0.1:{}", free_port())));
        let settings = json!({"pebble": {
            "listenAddress": address, "managementListenAddress": control, "httpPort": http_port, "tlsPort": free_port(),
            "certificate": certificates.certificate(), "privateKey": certificates.key(),
        }});
        fs::write(folder.path().join("pebble.json"), settings.to_string()).unwrap();
        let mut pebble = Command::new("pebble");
        pebble
            .args(["-config=pebble.json", "-dnsserver", &dns.address])
            .envs([("PEBBLE_VA_NOSLEEP", "1"), ("PEBBLE_WFE_NONCEREJECT", "0")]);
        let process = Process::spawn(
            pebble.current_dir(folder.path()).stdout(fs::File::create(folder.path().join("log")).unwrap()),
        );
        let (root, mut curl) = (folder.path().join("root.pem"), Command::new("curl"));
        curl.args(["--silent", "--fail", "--noproxy", "*", &format!("https://{control}/roots/0"), "--output"])
            .arg(&root)
            .arg("--cacert")
            .arg(certificates.authority());
        eventually("pebble answers", || curl.status().unwrap().success().then(|| TcpStream::connect(&address).ok())?);
        let flags = vec![
            format!("--acme-directory=https://{address}/dir"),
            format!("--acme-ca-file={}", certificates.authority().display()),
        ];
        Self { flags, root, folder, _certificates: certificates, _process: process }
    }

    pub fn orders(&self) -> usize {
        fs::read_to_string(self.folder.path().join("log")).unwrap().matches("Added order").count()
    }
}
