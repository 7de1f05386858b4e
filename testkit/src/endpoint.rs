use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    sync::{Arc, Mutex},
};

use rustls::{ServerConnection, StreamOwned};

use crate::Certificates;

/// An HTTP server on loopback that keeps what it is sent.
#[derive(Clone)]
pub struct Endpoint {
    pub origin: String,
    requests: Arc<Mutex<Vec<Received>>>,
}

#[derive(Clone, Debug)]
pub struct Received {
    /// The request line and the headers.
    pub head: String,
    pub body: String,
}

impl Endpoint {
    /// `answer` gives a status line's end, which further headers may follow, and a body.
    pub fn start(answer: impl Fn(&Received) -> (String, String) + Send + Sync + 'static) -> Self {
        Self::start_with(None, move |request| {
            let (status, body) = answer(request);
            (status, body.into())
        })
    }

    /// The same with any bytes as the body, and with HTTPS if there are certificates.
    pub fn start_with(
        tls: Option<&Certificates>,
        answer: impl Fn(&Received) -> (String, Vec<u8>) + Send + Sync + 'static,
    ) -> Self {
        let (listener, answer) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(answer));
        let origin = format!("{}://{}", tls.map_or("http", |_| "https"), listener.local_addr().unwrap());
        let (endpoint, tls) = (Self { origin, requests: Arc::default() }, tls.map(Certificates::server_config));
        let serving = endpoint.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (serving, answer, tls) = (serving.clone(), answer.clone(), tls.clone());
                std::thread::spawn(move || match tls {
                    Some(tls) => serving.serve(StreamOwned::new(ServerConnection::new(tls).unwrap(), stream), &*answer),
                    None => serving.serve(stream, &*answer),
                });
            }
        });
        endpoint
    }

    fn serve(&self, mut stream: impl Read + Write, answer: impl Fn(&Received) -> (String, Vec<u8>)) -> Option<()> {
        let request = read(&mut stream)?;
        self.requests.lock().unwrap().push(request.clone());
        let (status, body) = answer(&request);
        let head = format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n", body.len());
        stream.write_all(&[head.into_bytes(), body].concat()).and_then(|()| stream.flush()).ok()
    }

    pub fn received(&self) -> Vec<Received> {
        self.requests.lock().unwrap().clone()
    }
}

impl Received {
    /// With its query.
    pub fn path(&self) -> &str {
        self.head.split(' ').nth(1).unwrap_or_default()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.head
            .lines()
            .find_map(|line| line.split_once(": ").filter(|(key, _)| key.eq_ignore_ascii_case(name)))
            .map(|(_, value)| value)
    }
}

fn read(stream: impl Read) -> Option<Received> {
    let mut reader = BufReader::new(stream);
    let head =
        Vec::from_iter(reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty())).join("\n");
    let mut request = Received { head, body: String::new() };
    let length = request.header("content-length").map_or(Some(0), |length| length.parse().ok())?;
    reader.take(length).read_to_string(&mut request.body).ok()?;
    Some(request)
}
