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
use self::request::{Delivery, Protocol};

/// Given the method and the URL of a request that is not for a model, returns the JSON to answer with.
type OtherAnswer = dyn Fn(&str, &str) -> Option<Value> + Send + Sync;

const JSON: &str = "application/json";

/// Serves until it is dropped.
pub struct StandIn {
    server: Arc<tiny_http::Server>,
}

impl StandIn {
    pub fn start(answer: impl Fn(ModelRequest) -> Reply + Send + Sync + 'static) -> io::Result<StandIn> {
        StandIn::with_endpoints(answer, Arc::new(|_, _| None))
    }

    /// Whatever neither function answers is refused.
    pub fn with_endpoints(
        answer: impl Fn(ModelRequest) -> Reply + Send + Sync + 'static,
        other_answer: Arc<OtherAnswer>,
    ) -> io::Result<StandIn> {
        let server = tiny_http::Server::http("127.0.0.1:0").map_err(io::Error::other)?;
        let server = Arc::new(server);
        let listener = Arc::clone(&server);
        let answer = Arc::new(answer);
        thread::spawn(move || {
            for http_request in listener.incoming_requests() {
                let answer = Arc::clone(&answer);
                let other_answer = Arc::clone(&other_answer);
                // Serving fails if the host has hung up. It then needs no answer, so nobody waits for
                // the thread's result.
                thread::spawn(move || serve(http_request, &*answer, &*other_answer));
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

fn serve(
    mut http_request: tiny_http::Request,
    answer: &dyn Fn(ModelRequest) -> Reply,
    other_answer: &OtherAnswer,
) -> io::Result<()> {
    let mut body = Vec::new();
    http_request.as_reader().read_to_end(&mut body)?;
    let mut headers = BTreeMap::new();
    for header in http_request.headers() {
        headers.insert(header.field.to_string().to_lowercase(), header.value.to_string());
    }
    let Some(request) = ModelRequest::parse(http_request.url(), headers, &body) else {
        return match other_answer(http_request.method().as_str(), http_request.url()) {
            Some(json) => respond(http_request, JSON, &json.to_string()),
            None => http_request.respond(tiny_http::Response::empty(404)),
        };
    };

    let protocol = request.protocol;
    let model = request.model.clone();
    let delivery = request.delivery;
    let reply = answer(request);
    if reply.is_error {
        return http_request.respond(tiny_http::Response::empty(400));
    }
    match delivery {
        Delivery::Whole => respond(http_request, JSON, &reply.whole(protocol, &model).to_string()),
        Delivery::List => {
            respond(http_request, JSON, &Value::from(reply.events(protocol, &model)).to_string())
        }
        Delivery::Events => {
            let mut stream = event_stream(&reply.events(protocol, &model));
            if protocol == Protocol::Chat {
                stream += "data: [DONE]\n\n";
            }
            respond(http_request, "text/event-stream", &stream)
        }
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
