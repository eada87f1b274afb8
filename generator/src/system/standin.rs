//! A model server on loopback that answers from a function, so that a real host runs with no key.

mod reply;
mod request;

use std::io::{self, Write as _};
use std::sync::Arc;
use std::thread;

pub use self::reply::{Call, Reply, Usage};
pub use self::request::{Request, Wire};

/// Serves until it is dropped.
pub struct StandIn {
    server: Arc<tiny_http::Server>,
}

impl StandIn {
    pub fn start(answer: impl Fn(Request) -> Reply + Send + Sync + 'static) -> io::Result<StandIn> {
        let server = Arc::new(tiny_http::Server::http("127.0.0.1:0").map_err(io::Error::other)?);
        let (listener, answer) = (Arc::clone(&server), Arc::new(answer));
        thread::spawn(move || {
            for http in listener.incoming_requests() {
                let answer = Arc::clone(&answer);
                // A host that hangs up needs no answer.
                thread::spawn(move || serve(http, &*answer).ok());
            }
        });
        Ok(StandIn { server })
    }

    /// `http://127.0.0.1:PORT`
    pub fn url(&self) -> String {
        format!("http://{}", self.server.server_addr())
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

fn serve(mut http: tiny_http::Request, answer: &dyn Fn(Request) -> Reply) -> io::Result<()> {
    let mut body = Vec::new();
    http.as_reader().read_to_end(&mut body)?;
    let headers = http.headers().iter();
    let headers = headers.map(|header| (header.field.to_string().to_lowercase(), header.value.to_string()));
    let Some(request) = Request::parse(http.url(), headers.collect(), &body) else {
        return http.respond(tiny_http::Response::empty(404));
    };
    let (wire, model, streams) = (request.wire, request.model.clone(), request.streams);
    let events = answer(request).events(wire, &model);
    let (kind, text) = if streams {
        let event = |event: &serde_json::Value| match event["type"].as_str() {
            Some(name) => format!("event: {name}\ndata: {event}\n\n"),
            None => format!("data: {event}\n\n"),
        };
        ("text/event-stream", events.iter().map(event).collect())
    } else {
        ("application/json", events[0].to_string())
    };
    // Written by hand for `Connection: close`: an idle connection would keep one of the server's
    // threads, and a burst of children can then wait behind it.
    let mut writer = http.into_writer();
    let head = format!("Content-Type: {kind}\r\nContent-Length: {}\r\nConnection: close", text.len());
    writer.write_all(format!("HTTP/1.1 200 OK\r\n{head}\r\n\r\n{text}").as_bytes())?;
    writer.flush()
}
