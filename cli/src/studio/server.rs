//! HTTP on the loopback address, for the studio's own page alone.

use std::io::Read;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::OnceLock;

use shapefit::{Error, Obstacle, Result};
use tiny_http::{Header, Method, Request, Response};

use super::reply::Reply;
use super::routes::{Answers, Route};
use super::tracker::Tracker;
use super::{Opening, assets};
use crate::terminal::spelled;

/// Far more than the largest outline or landmark file takes.
const MOST_BYTES: u64 = 16 << 20;
const HEADERS: [(&str, &str); 5] = [
    (
        "Content-Security-Policy",
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    ("Cross-Origin-Resource-Policy", "same-origin"),
    ("X-Content-Type-Options", "nosniff"),
    ("Referrer-Policy", "same-origin"),
    // Scans must not end up in the browser's cache on disk.
    ("Cache-Control", "no-store"),
];

/// A status, and the reason in words.
type Refusal = (u16, String);

pub struct Server {
    http: tiny_http::Server,
    /// How the path of the printed address starts. Other accounts can reach the port, but do not know this.
    secret: String,
    opening: Opening,
    session: OnceLock<Result<Box<dyn Answers>>>,
    tracker: Tracker,
    threads: usize,
}

impl Server {
    pub fn listen(port: u16, opening: Opening) -> Result<Self> {
        let http = tiny_http::Server::http(SocketAddr::from((Ipv4Addr::LOCALHOST, port)))
            .map_err(|cause| Error::invalid(format!("cannot listen on port {port}: {cause}")))?;
        let mut random = [0; 16];
        getrandom::fill(&mut random).map_err(Error::invalid)?;
        let (secret, threads) =
            (format!("/{:032x}", u128::from_le_bytes(random)), rayon::current_num_threads());
        Ok(Self { http, secret, opening, session: OnceLock::new(), tracker: Tracker::default(), threads })
    }

    pub fn url(&self) -> String {
        format!("http://{}{}/", self.http.server_addr(), self.secret)
    }

    /// Answers until the process is stopped.
    pub fn serve(self) {
        std::thread::scope(|scope| {
            for request in self.http.incoming_requests() {
                scope.spawn(|| self.respond(request));
            }
        });
    }

    fn respond(&self, mut request: Request) {
        let (status, media, body) = match self.answer(&mut request) {
            Ok((media, body)) => (200, media, body),
            Err((status, reason)) => (status, "text/plain; charset=utf-8", reason.into_bytes()),
        };
        let mut response =
            Response::from_data(body).with_status_code(status).with_chunked_threshold(usize::MAX);
        for (name, value) in HEADERS.into_iter().chain([("Content-Type", media)]) {
            response.add_header(Header::from_bytes(name, value).expect("it is ASCII"));
        }
        // A page that has been closed needs no answer.
        _ = request.respond(response);
    }

    fn answer(&self, request: &mut Request) -> Result<(&'static str, Vec<u8>), Refusal> {
        admit(request)?;
        let whole = request.url().split('?').next().unwrap_or_default().to_owned();
        let (is_invited, path) =
            whole.strip_prefix(&self.secret).map_or((false, &*whole), |rest| (true, rest));
        if whole == self.secret {
            // The page asks for everything relative to its folder.
            let onward = format!("<meta http-equiv=refresh content='0;url={whole}/'>");
            return Ok(("text/html; charset=utf-8", onward.into_bytes()));
        }
        match (request.method(), assets::find(path), path.strip_prefix("/api/")) {
            // The page's own files hold no data.
            (Method::Get | Method::Head, Some((media, text)), _) => Ok((media, text.into())),
            _ if !is_invited => Err((
                403,
                "open the whole address that the studio printed, which is new at every start".into(),
            )),
            (Method::Post, _, Some(name)) => {
                let reply = self
                    .call(route(name, request)?)
                    .map_err(|error| (status(&error), spelled(&error.message())))?;
                Ok(("application/octet-stream", reply.into_bytes()))
            }
            _ => Err((404, "there is no such page".into())),
        }
    }

    fn call(&self, route: Route) -> Result<Reply> {
        if let Route::Progress {} = route {
            return Ok(Reply::of(self.tracker.state()));
        }
        // With threads of its own, a request neither waits behind a long build nor is run in the middle of one.
        let pool =
            rayon::ThreadPoolBuilder::new().num_threads(self.threads).build().map_err(Error::invalid)?;
        pool.install(|| {
            let progress = self.tracker.watch();
            let session = self.session.get_or_init(|| self.opening.open(&progress));
            session.as_ref().map_err(Error::invalid)?.answer(route, &progress)
        })
    }
}

/// By this the page tells an edit that is outdated or wrong from one that it should keep and send again.
fn status(error: &Error) -> u16 {
    match error.causes()[..] {
        [Error::Stale(_)] => 409,
        [Error::Unwritable(_) | Error::InTheWay(Obstacle::ReadOnly), ..] => 507,
        _ => 422,
    }
}

fn header<'a>(request: &'a Request, name: &'static str) -> Option<&'a str> {
    request.headers().iter().find(|header| header.field.equiv(name)).map(|header| header.value.as_str())
}

/// Refuses what another site's page sends, also under a name of that site's that resolves to this computer.
fn admit(request: &Request) -> Result<(), Refusal> {
    let host = header(request, "Host").unwrap_or_default();
    // Any port will do, since a tunnel may have changed it.
    let name =
        host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
    if !["127.0.0.1", "localhost"].iter().any(|own| own.eq_ignore_ascii_case(name)) {
        return Err((403, "the studio answers only at 127.0.0.1 or localhost".into()));
    }
    match header(request, "Origin") {
        Some(origin) if origin.strip_prefix("http://") != Some(host) => {
            Err((403, "the studio answers only its own page".into()))
        }
        _ => Ok(()),
    }
}

fn route(name: &str, request: &mut Request) -> Result<Route, Refusal> {
    // A form on another site cannot send this type.
    if header(request, "Content-Type").is_none_or(|media| !media.starts_with("application/json")) {
        return Err((415, "a request must be JSON".into()));
    }
    if request.body_length().is_some_and(|length| length as u64 > MOST_BYTES) {
        return Err((413, format!("a request can have at most {} MB", MOST_BYTES >> 20)));
    }
    let fields: serde_json::Value =
        serde_json::from_reader(std::io::BufReader::new(request.as_reader().take(MOST_BYTES)))
            .map_err(|cause| (400, format!("the request is not JSON: {cause}")))?;
    serde_json::from_value(serde_json::json!({ name: fields }))
        .map_err(|cause| (400, format!("the request is not understood: {cause}")))
}
