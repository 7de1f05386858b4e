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
    pub address: String,
    /// The PEM file that its certificates chain to.
    root: PathBuf,
    folder: TempDir,
    pub(crate) certificates: Certificates,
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
        Self { flags, address, root, folder, certificates, _process: process }
    }

    /// A request for a host's page on a port of this machine. It trusts this authority, and keeps cookies.
    pub fn curl(&self, host: &str, port: u16, path: &str) -> Command {
        let (mut curl, cookies) = (Command::new("curl"), self.folder.path().join("cookies"));
        curl.args(["--silent", "--noproxy", "*", "--connect-to", &format!("::127.0.0.1:{port}")]);
        curl.arg("--cacert").arg(&self.root).arg("--cookie").arg(&cookies).arg("--cookie-jar").arg(&cookies);
        curl.arg(format!("https://{host}{path}"));
        curl
    }

    /// The status of `/a`, and the certificate's serial number.
    pub fn visit(&self, host: &str, port: u16) -> (String, Option<String>) {
        let output = self
            .curl(host, port, "/a")
            .args(["--output", "/dev/null", "--write-out", "%{http_code}\n%{certs}"])
            .output();
        let printed = String::from_utf8(output.unwrap().stdout).unwrap();
        (printed[..3].to_owned(), printed.lines().find(|line| line.starts_with("Serial Number")).map(str::to_owned))
    }

    pub fn orders(&self) -> usize {
        fs::read_to_string(self.folder.path().join("log")).unwrap().matches("Added order").count()
    }
}
