use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
};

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
        let (listener, answer) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(answer));
        let endpoint = Self { origin: format!("http://{}", listener.local_addr().unwrap()), requests: Arc::default() };
        let requests = endpoint.requests.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let (requests, answer) = (requests.clone(), answer.clone());
                std::thread::spawn(move || {
                    let request = read(&stream)?;
                    requests.lock().unwrap().push(request.clone());
                    let (status, body) = answer(&request);
                    write!(
                        stream,
                        "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
                        body.len()
                    )
                    .ok()
                });
            }
        });
        endpoint
    }

    pub fn received(&self) -> Vec<Received> {
        self.requests.lock().unwrap().clone()
    }
}

impl Received {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.head
            .lines()
            .find_map(|line| line.split_once(": ").filter(|(key, _)| key.eq_ignore_ascii_case(name)))
            .map(|(_, value)| value)
    }
}

fn read(stream: &TcpStream) -> Option<Received> {
    let mut reader = BufReader::new(stream);
    let head =
        Vec::from_iter(reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty())).join("\n");
    let mut request = Received { head, body: String::new() };
    let length = request.header("content-length").map_or(Some(0), |length| length.parse().ok())?;
    reader.take(length).read_to_string(&mut request.body).ok()?;
    Some(request)
}
