//! A mail server on loopback that keeps what it is told, and whether that was encrypted.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
};

use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use crate::Certificates;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum SmtpTls {
    None,
    StartTls,
    /// From the first byte.
    Implicit,
}

#[derive(Clone)]
pub struct Smtp {
    pub port: u16,
    heard: Arc<Mutex<Vec<String>>>,
}

impl Smtp {
    /// It offers to take a password even in the clear, as a careless server does.
    pub fn start(tls: SmtpTls, certificates: &Certificates) -> Self {
        let (listener, config) = (TcpListener::bind("127.0.0.1:0").unwrap(), certificates.server_config());
        let server = Self { port: listener.local_addr().unwrap().port(), heard: Arc::default() };
        let serving = server.clone();
        std::thread::spawn(move || {
            listener.incoming().flatten().for_each(|stream| _ = serving.serve(stream, tls, &config))
        });
        server
    }

    /// Such as `encrypted login user:password` and `plain message`.
    pub fn heard(&self) -> Vec<String> {
        self.heard.lock().unwrap().clone()
    }

    fn serve(&self, mut stream: TcpStream, tls: SmtpTls, config: &Arc<ServerConfig>) -> io::Result<()> {
        const GREETING: &[u8] = b"220 localhost ESMTP\r\n";
        if tls != SmtpTls::Implicit {
            stream.write_all(GREETING)?;
            if !self.converse(&mut stream, "plain", tls == SmtpTls::StartTls)? {
                return Ok(());
            }
        }
        let mut stream = StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), stream);
        if tls == SmtpTls::Implicit {
            stream.write_all(GREETING)?;
        }
        self.converse(stream, "encrypted", false).map(drop)
    }

    /// Says whether it ended with STARTTLS. The order of commands is that of RFC 5321, begun anew after STARTTLS.
    fn converse(&self, stream: impl Read + Write, how: &str, offers_tls: bool) -> io::Result<bool> {
        let (mut stream, mut last) = (BufReader::new(stream), String::new());
        let hear = |what: &str| self.heard.lock().unwrap().push(format!("{how} {what}"));
        while let Some(line) = stream.by_ref().lines().next().transpose()? {
            let verb = line.split(' ').next().unwrap_or_default().to_ascii_uppercase();
            let reply = match (&*last, &*verb) {
                (_, "EHLO") if offers_tls => "250-localhost\r\n250-STARTTLS\r\n250 AUTH PLAIN",
                (_, "EHLO") => "250-localhost\r\n250 AUTH PLAIN",
                ("EHLO", "STARTTLS") if offers_tls => {
                    return stream.get_mut().write_all(b"220 Go on\r\n").map(|()| true);
                }
                (_, "AUTH") => {
                    let login = BASE64_STANDARD.decode(line.trim_start_matches("AUTH PLAIN ")).unwrap();
                    hear(&format!("login {}", String::from_utf8_lossy(&login[1..]).replace('\0', ":")));
                    if last == "EHLO" { "235 Accepted" } else { "503 Bad sequence" }
                }
                ("EHLO" | "AUTH", "MAIL") | ("MAIL" | "RCPT", "RCPT") => "250 OK",
                ("RCPT", "DATA") => {
                    stream.get_mut().write_all(b"354 Go on\r\n")?;
                    stream.by_ref().lines().map_while(Result::ok).find(|line| line == ".");
                    hear("message");
                    "250 Queued"
                }
                (_, "QUIT") => "221 Bye",
                _ => "503 Bad sequence",
            };
            stream.get_mut().write_all(format!("{reply}\r\n").as_bytes())?;
            last = verb;
        }
        Ok(false)
    }
}
