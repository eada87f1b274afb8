//! A model server on loopback that answers from a function, so that a real host runs with no key.

mod reply;
mod request;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::Arc;
use std::thread;

use serde_json::Value;

pub use self::reply::{Call, Reply, TokenUsage};
pub use self::request::ModelRequest;

/// Serves until it is dropped.
pub struct StandIn {
    server: Arc<tiny_http::Server>,
}

impl StandIn {
    pub fn start(answer: impl Fn(ModelRequest) -> Reply + Send + Sync + 'static) -> io::Result<StandIn> {
        let server = tiny_http::Server::http("127.0.0.1:0").map_err(io::Error::other)?;
        let server = Arc::new(server);
        let listener = Arc::clone(&server);
        let answer = Arc::new(answer);
        thread::spawn(move || {
            for http_request in listener.incoming_requests() {
                let answer = Arc::clone(&answer);
                // Serving fails if the host has hung up. It then needs no answer, so nobody waits for
                // the thread's result.
                thread::spawn(move || serve(http_request, &*answer));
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

fn serve(mut http_request: tiny_http::Request, answer: &dyn Fn(ModelRequest) -> Reply) -> io::Result<()> {
    let mut body = Vec::new();
    http_request.as_reader().read_to_end(&mut body)?;
    let mut headers = BTreeMap::new();
    for header in http_request.headers() {
        headers.insert(header.field.to_string().to_lowercase(), header.value.to_string());
    }
    let Some(request) = ModelRequest::parse(http_request.url(), headers, &body) else {
        return http_request.respond(tiny_http::Response::empty(404));
    };

    let protocol = request.protocol;
    let model = request.model.clone();
    let streams = request.streams;
    let events = answer(request).events(protocol, &model);
    if streams {
        respond(http_request, "text/event-stream", &event_stream(&events))
    } else {
        respond(http_request, "application/json", &events[0].to_string())
    }
}

/// The events in the format of server-sent events.
fn event_stream(events: &[Value]) -> String {
    let mut stream = String::new();
    for event in events {
        if let Some(name) = event["type"].as_str() {
            stream += &format!("event: {name}\n");
        }
        stream += &format!("data: {event}\n\n");
    }
    stream
}

/// The response is written by hand, because the library will not send `Connection: close`. An idle
/// connection would keep one of the server's threads, and a burst of children could then wait behind it.
fn respond(http_request: tiny_http::Request, content_type: &str, body: &str) -> io::Result<()> {
    let response = format!(
        "HTTP/1.1 200 OK\r\n\
         Content-Type: {content_type}\r\n\
         Content-Length: {}\r\n\
         Connection: close\r\n\
         \r\n\
         {body}",
        body.len()
    );
    let mut writer = http_request.into_writer();
    writer.write_all(response.as_bytes())?;
    writer.flush()
}
