//! A web server on loopback, to stand in for a hub or a model's endpoint.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

#[derive(Clone)]
pub struct Call {
    pub path: String,
    /// The request line and the headers.
    pub head: String,
    pub body: serde_json::Value,
}

/// A status, header lines that each end in CRLF, and a body.
pub type Reply = (u16, String, Vec<u8>);

pub struct Mock {
    pub address: String,
    calls: Arc<Mutex<Vec<Call>>>,
}

impl Mock {
    /// `answer` gets each call and the number of calls before it.
    pub fn start(answer: impl Fn(&Call, usize) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self {
            address: format!("http://{}", listener.local_addr().unwrap()),
            calls: Arc::default(),
        };
        let (calls, answer) = (Arc::clone(&mock.calls), Arc::new(answer));
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (calls, answer) = (Arc::clone(&calls), Arc::clone(&answer));
                std::thread::spawn(move || serve(&stream, &calls, &*answer));
            }
        });
        mock
    }

    pub fn calls(&self) -> Vec<Call> {
        self.calls.lock().unwrap().clone()
    }
}

fn serve(
    mut stream: &TcpStream,
    calls: &Mutex<Vec<Call>>,
    answer: &impl Fn(&Call, usize) -> Reply,
) -> Option<()> {
    let mut reader = BufReader::new(stream);
    let head: Vec<String> = (&mut reader)
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let length = head.iter().find_map(|line| {
        line.to_lowercase()
            .strip_prefix("content-length: ")?
            .parse()
            .ok()
    });
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body).ok()?;
    let path = head.first()?.split(' ').nth(1)?.to_owned();
    let call = Call {
        path,
        head: head.join("\n"),
        body: serde_json::from_slice(&body).unwrap_or_default(),
    };
    let earlier = {
        let mut calls = calls.lock().unwrap();
        calls.push(call.clone());
        calls.len() - 1
    };
    let (status, headers, body) = answer(&call, earlier);
    write!(
        stream,
        "HTTP/1.1 {status} X\r\n{headers}content-length: {}\r\nconnection: close\r\n\r\n",
        body.len()
    )
    .ok()?;
    stream
        .write_all(if call.head.starts_with("HEAD") {
            &[]
        } else {
            &body
        })
        .ok()
}
