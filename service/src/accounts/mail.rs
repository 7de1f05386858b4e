//! Sending mail by SMTP.

use std::time::Duration;

use lettre::{
    AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor,
    message::{Mailbox, header::ContentType},
    transport::smtp::client::{Certificate, CertificateStore, Tls, TlsParameters},
};
use url::Url;

use crate::{
    Error, Hopline, Result, Settings, StartError,
    operations::{CallRecorder, Service},
};

/// For a whole message. The transport's own time-out covers only connecting.
const DEADLINE: Duration = Duration::from_secs(60);

pub(crate) struct Mailer {
    transport: AsyncSmtpTransport<Tokio1Executor>,
    from: Mailbox,
    calls: CallRecorder,
}

impl Mailer {
    pub fn from_settings(settings: &Settings) -> Result<Option<Self>, StartError> {
        let Some(url) = settings.smtp_url()? else { return Ok(None) };
        let mut url = Url::parse(&url).map_err(|_| malformed())?;
        let tls = encryption(&url, settings)?;
        // Not a value that the transport knows.
        if matches!(tls, Tls::None) {
            url.set_query(None);
        }
        let transport = AsyncSmtpTransport::<Tokio1Executor>::from_url(url.as_str()).map_err(|_| malformed())?;
        let from = settings
            .mail_from
            .clone()
            .ok_or_else(|| StartError::setting("HOPLINE_MAIL_FROM", "sending mail needs a sender"))?;
        let transport = transport.tls(tls).timeout(Some(DEADLINE / 2)).build();
        Ok(Some(Self { transport, from, calls: CallRecorder::new(Service::Mail) }))
    }

    pub async fn send(&self, hopline: &Hopline, to: &str, subject: &str, text: String) -> Result<()> {
        let message =
            Message::builder().from(self.from.clone()).to(to.parse().map_err(Error::internal)?).message_id(None);
        let message = message.subject(subject).header(ContentType::TEXT_PLAIN).body(text).map_err(Error::internal)?;
        let sent = match tokio::time::timeout(DEADLINE, self.transport.send(message)).await {
            Ok(sent) => sent.map(drop).map_err(|cause| with_advice(cause.to_string())),
            Err(_) => Err("no answer in time".to_owned()),
        };
        self.calls.record(hopline, sent.as_ref().err());
        sent.map_err(Error::Internal)
    }
}

/// The URL may hold a password, so no message repeats it.
fn malformed() -> StartError {
    let expected = "expected smtps://user:password@host or smtp://user:password@host:587, \
        with no parameter but tls=required, tls=opportunistic or tls=off";
    StartError::setting("HOPLINE_SMTP_URL", expected)
}

fn encryption(url: &Url, settings: &Settings) -> Result<Tls, StartError> {
    let mut parameters = TlsParameters::builder(url.host_str().ok_or_else(malformed)?.to_owned());
    let bad_authority = |cause: &dyn std::fmt::Display| StartError::setting("HOPLINE_SMTP_CA_FILE", cause);
    if let Some(path) = &settings.smtp_ca_file {
        let pem = std::fs::read(path).map_err(|cause| bad_authority(&format!("{}: {cause}", path.display())))?;
        let authority = Certificate::from_pem(&pem).map_err(|cause| bad_authority(&cause))?;
        parameters = parameters.certificate_store(CertificateStore::None).add_root_certificate(authority);
    }
    let mode = match (url.scheme(), url.query().filter(|query| !query.is_empty()), url.password()) {
        ("smtps", ..) => Tls::Wrapper,
        // Whoever can read the connection could also hide the server's offer of STARTTLS.
        ("smtp", Some("tls=required"), _) | ("smtp", None, Some(_)) => Tls::Required,
        ("smtp", Some("tls=opportunistic"), _) => Tls::Opportunistic,
        ("smtp", None, None) => {
            // As between mail servers: a relay's certificate is often self-signed, and plain text would be worse.
            parameters = parameters.dangerous_accept_invalid_certs(settings.smtp_ca_file.is_none());
            Tls::Opportunistic
        }
        ("smtp", Some("tls=off"), None) => return Ok(Tls::None),
        ("smtp", Some("tls=off"), Some(_)) => {
            let why = "tls=off would send the password in the clear; for a server without TLS, use tls=opportunistic";
            return Err(StartError::setting("HOPLINE_SMTP_URL", why));
        }
        _ => return Err(malformed()),
    };
    crate::outbound::choose_cryptography();
    parameters.build().map(mode).map_err(|cause| bad_authority(&cause))
}

/// The transport tells these causes apart only in its text.
fn with_advice(cause: String) -> String {
    if cause.contains("STARTTLS is not supported") {
        "the server offers no STARTTLS; to send without it, add ?tls=opportunistic to HOPLINE_SMTP_URL".to_owned()
    } else if cause.contains("UnknownIssuer") {
        "the server's certificate is from an unknown authority; to trust it, set HOPLINE_SMTP_CA_FILE".to_owned()
    } else {
        cause
    }
}
