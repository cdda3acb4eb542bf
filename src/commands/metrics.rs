//! `gputrack metrics`.

use crate::monitor::Monitor;
use crate::output;
use crate::views::metrics::{self, OfEnded};
use anyhow::{Context, Result, anyhow};
use signal_hook::consts::{SIGINT, SIGTERM};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, ToSocketAddrs};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};
use tiny_http::{Header, Method, Response, Server};

/// However many ask, the files are read no more often than this.
const FRESH_FOR: Duration = Duration::from_secs(1);

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The folder that a job writes to, or one process's ledger or report
    path: PathBuf,
    /// Serve them at /metrics instead of printing them; a port alone is on 127.0.0.1
    #[arg(long, value_name = "ADDRESS", value_parser = address)]
    listen: Option<SocketAddr>,
}

fn address(text: &str) -> Result<SocketAddr, String> {
    let on_loopback = text.parse::<u16>().ok().map(|port| (Ipv4Addr::LOCALHOST, port).into());
    on_loopback.or_else(|| text.to_socket_addrs().ok()?.next()).ok_or_else(|| {
        "expected a port such as 9464, or an address with one, such as 0.0.0.0:9464".to_owned()
    })
}

pub fn execute(args: &Args) -> Result<ExitCode> {
    let mut monitor = Monitor::new(&args.path)?;
    match args.listen {
        Some(address) => serve(monitor, address)?,
        None => {
            let overview = monitor.refresh();
            overview.unreadable.iter().for_each(|error| output::note(error));
            output::print(metrics::render(&overview, OfEnded::LastFigures)?.as_bytes())?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn serve(mut monitor: Monitor, address: SocketAddr) -> Result<()> {
    // The first process of a container gets only the signals that it handles.
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_shutdown(signal, 0, Arc::new(true.into()))?;
    }
    let listener =
        TcpListener::bind(address).with_context(|| format!("cannot listen on {address}"))?;
    output::note(&format!("serving http://{}/metrics", listener.local_addr()?));
    let server = Server::from_listener(listener, None).map_err(|error| anyhow!(error))?;
    let content_type = Header::from_bytes("Content-Type", metrics::CONTENT_TYPE)
        .map_err(|()| anyhow!("the content type is no valid header"))?;
    let (mut text, mut read_at, mut unreadable) = (String::new(), None::<Instant>, Vec::new());
    loop {
        let request = server.recv().context("cannot accept connections")?;
        let response = match (request.method(), request.url().split('?').next()) {
            (Method::Get | Method::Head, Some("/metrics")) => {
                if read_at.is_none_or(|time| time.elapsed() >= FRESH_FOR) {
                    let overview = monitor.refresh();
                    text = metrics::render(&overview, OfEnded::OnlyFailures)?;
                    let new = overview.unreadable.iter().filter(|it| !unreadable.contains(*it));
                    new.for_each(|error| output::note(error));
                    (read_at, unreadable) = (Some(Instant::now()), overview.unreadable);
                }
                Response::from_data(text.as_bytes()).with_header(content_type.clone())
            }
            _ => Response::from_string("The metrics are at GET /metrics.\n").with_status_code(404),
        };
        // A client that reads slowly, or has gone, is no concern of the others.
        let _ = thread::Builder::new().spawn(move || request.respond(response));
    }
}
