//! The exporter's HTTP server. Each connection gets one answer, and has limited time and memory.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::io;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use http_body_util::Full;
use hyper::body::{Bytes, Incoming};
use hyper::header::{ALLOW, CONTENT_TYPE, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use rustix::net::{self, AddressFamily, SocketFlags, SocketType, sockopt};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

/// Beyond this number the oldest connection is closed, so that idle clients cannot block a scrape.
const MAX_CONNECTIONS: usize = 128;
/// A connection may last three times Prometheus's default `scrape_timeout`.
const CONNECTION_LIFETIME: Duration = Duration::from_secs(30);
const MAX_REQUEST_BYTES: usize = 16 << 10;
const BACKLOG: i32 = 1024;
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(10);

const PLAIN_TEXT: &str = "text/plain; charset=utf-8";
const PROMETHEUS_TEXT: &str = "text/plain; version=0.0.4; charset=utf-8";

/// Gives the body of `/metrics`. It must not wait for an adapter.
pub type Scrape = Arc<dyn Fn() -> io::Result<Bytes> + Send + Sync>;

pub fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let family = if address.is_ipv6() { AddressFamily::INET6 } else { AddressFamily::INET };
    let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
    let socket = net::socket_with(family, SocketType::STREAM, flags, None)?;
    // A restart must not wait for the last run's connections to time out.
    sockopt::set_socket_reuseaddr(&socket, true)?;
    if address.is_ipv6() {
        // Without this option, `[::]` would listen on every IPv4 address too.
        sockopt::set_ipv6_v6only(&socket, true)?;
    }
    net::bind(&socket, &address)?;
    net::listen(&socket, BACKLOG)?;
    Ok(socket.into())
}

/// Serves on a thread of its own, for as long as the process lives.
pub fn spawn(listener: TcpListener, scrape: Scrape) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let listener = {
        let _inside = runtime.enter();
        tokio::net::TcpListener::from_std(listener)?
    };
    let serve = move || runtime.block_on(accept(listener, scrape));
    std::thread::Builder::new().name("http".to_owned()).spawn(serve).map(drop)
}

async fn accept(listener: tokio::net::TcpListener, scrape: Scrape) {
    let mut open: VecDeque<JoinHandle<()>> = VecDeque::new();
    loop {
        let accepted = listener.accept().await;
        open.retain(|connection| !connection.is_finished());
        // The usual cause of a failure is that no descriptor is left.
        if accepted.is_err() || open.len() >= MAX_CONNECTIONS {
            open.pop_front().inspect(|oldest| oldest.abort());
        }
        match accepted {
            Ok((stream, _)) => {
                open.push_back(tokio::spawn(serve_client(stream, Arc::clone(&scrape))));
                // Yielding lets a waiting request be answered before newer connections push it out.
                tokio::task::yield_now().await;
            }
            Err(error) => {
                log::warn!("cannot accept a connection: {error}");
                sleep(PAUSE_AFTER_FAILURE).await;
            }
        }
    }
}

async fn serve_client(stream: tokio::net::TcpStream, scrape: Scrape) {
    let service =
        service_fn(|request| std::future::ready(Ok::<_, Infallible>(respond(&request, &scrape))));
    let connection = http1::Builder::new()
        .keep_alive(false)
        // `nc` closes its side as soon as it has sent the request.
        .half_close(true)
        .max_buf_size(MAX_REQUEST_BYTES)
        .serve_connection(TokioIo::new(stream), service);
    // A failure here concerns only this client, so it is ignored.
    let _ = timeout(CONNECTION_LIFETIME, connection).await;
}

fn respond(request: &Request<Incoming>, scrape: &Scrape) -> Response<Full<Bytes>> {
    let plain_response = |status, words: &'static str| response(status, PLAIN_TEXT, words.into());
    match (request.uri().path(), request.method()) {
        ("/metrics", &Method::GET | &Method::HEAD) => match scrape() {
            Ok(page) => response(StatusCode::OK, PROMETHEUS_TEXT, page),
            Err(_) => plain_response(
                StatusCode::INTERNAL_SERVER_ERROR,
                "The metrics cannot be written.\n",
            ),
        },
        ("/", &Method::GET | &Method::HEAD) => {
            plain_response(StatusCode::OK, "This is hcatop. The metrics are at /metrics.\n")
        }
        ("/" | "/metrics", _) => {
            let mut refusal = plain_response(StatusCode::METHOD_NOT_ALLOWED, "Use GET.\n");
            refusal.headers_mut().insert(ALLOW, HeaderValue::from_static("GET, HEAD"));
            refusal
        }
        _ => plain_response(
            StatusCode::NOT_FOUND,
            "There is no such page. The metrics are at /metrics.\n",
        ),
    }
}

fn response(status: StatusCode, content_type: &'static str, body: Bytes) -> Response<Full<Bytes>> {
    let mut response = Response::new(Full::new(body));
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}
