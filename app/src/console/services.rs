//! How the outside services fare: the certificate authority, Safe Browsing and the mail server.

use hopline_domain::format::counted;
use hopline_service::{
    domains::CertificateStatus,
    operations::{LastCalls, Service},
};
use leptos::{prelude::*, server_fn::ServerFn};

use crate::{
    failure::Failure,
    ui::{Act, Section},
    web::{Caller, Done, caller},
};

/// An instance may have thousands of domains.
const CERTIFICATES_SHOWN: usize = 50;

pub(super) struct Services {
    safe_browsing: Option<LastCalls>,
    mail: Option<LastCalls>,
    /// Those with a problem first.
    certificates: Vec<CertificateStatus>,
}

impl Services {
    pub async fn load(Caller { hopline, actor, .. }: &Caller) -> hopline_service::Result<Self> {
        let mut certificates = hopline.certificates(actor).await?;
        certificates.sort_by_key(|status| (status.problem.is_none(), status.host != hopline.site.host()));
        Ok(Self {
            safe_browsing: hopline.last_calls(actor, Service::SafeBrowsing).await?,
            mail: hopline.last_calls(actor, Service::Mail).await?,
            certificates,
        })
    }

    /// A banner for each that is failing.
    pub fn warnings(self) -> AnyView {
        let is_failing = |calls: &Option<LastCalls>| calls.as_ref().is_some_and(LastCalls::is_failing);
        let failing = Vec::from_iter(self.certificates.iter().filter(|status| status.problem.is_some()));
        let certificates = failing.split_first().map(|(first, others)| {
            let own = match first.expires_at {
                Some(_) => format!("The certificate for {} cannot be renewed. {}.", first.host, expiry(first)),
                None => format!("{} cannot get a certificate.", first.host),
            };
            match others.len() {
                0 => own,
                count => format!("{own} Orders also fail for {}.", counted(count as i64, "other host")),
            }
        });
        let safe_browsing = "Safe Browsing is failing, so new links wait to be checked.";
        let warnings = [
            (certificates, "/app/admin/jobs"),
            (is_failing(&self.safe_browsing).then(|| safe_browsing.to_owned()), "/app/admin/screening"),
            (is_failing(&self.mail).then(|| "The last mail could not be sent.".to_owned()), "/app/admin/jobs"),
        ];
        let banner = |(text, page): (Option<String>, &'static str)| {
            text.map(|text| view! { <p class="banner bad" role="alert"><a href=page>{text}</a></p> })
        };
        warnings.map(banner).into_any()
    }

    pub fn safe_browsing(self) -> AnyView {
        let lead = match &self.safe_browsing {
            None => "It is off. HOPLINE_SAFE_BROWSING_KEY turns it on.",
            Some(calls) if calls.is_failing() => "It is failing. Links are saved, and checked once it answers.",
            Some(LastCalls { succeeded_at: None, .. }) => "It has a key, and has not been asked yet.",
            Some(_) => "It is on.",
        };
        let calls = self.safe_browsing.map(last_calls);
        view! { <Section title="Google Safe Browsing" lead>{calls}</Section> }.into_any()
    }

    /// Nothing for one that is not set up.
    pub fn certificates_and_mail(self) -> AnyView {
        let lead = match self.certificates.len() {
            ..=CERTIFICATES_SHOWN => "A failed order is tried again, after a longer pause each time.".to_owned(),
            count => format!("The {CERTIFICATES_SHOWN} most urgent of {}.", counted(count as i64, "certificate")),
        };
        let entries = Vec::from_iter(self.certificates.into_iter().take(CERTIFICATES_SHOWN).map(certificate));
        view! {
            {(!entries.is_empty()).then(|| view! { <Section title="Certificates" lead><ul class="entries">{entries}</ul></Section> })}
            {self.mail.map(last_calls).map(|calls| view! { <Section title="Mail" lead="Password resets go out through HOPLINE_SMTP_URL. To try it, ask for one on the sign-in page.">{calls}</Section> })}
        }
        .into_any()
    }
}

fn last_calls(calls: LastCalls) -> AnyView {
    let (caller, class) = (caller(), if calls.is_failing() { "bad" } else { "note" });
    let success = calls.succeeded_at.map_or("None yet".to_owned(), |at| caller.when(at));
    let failure = calls.failed.map_or("None".to_owned(), |(at, cause)| format!("{}: {cause}", caller.when(at)));
    view! {
        <ul class="entries">
            <li><div><b>"Last success"</b> <p class="note">{success}</p></div></li>
            <li><div><b>"Last failure"</b> <p class=class>{failure}</p></div></li>
        </ul>
    }
    .into_any()
}

fn expiry(status: &CertificateStatus) -> String {
    let caller = caller();
    match status.expires_at {
        Some(at) if at > caller.hopline.clock.now() => format!("It expires {}", caller.when(at)),
        Some(at) => format!("It expired {}", caller.when(at)),
        None => "It has none yet".to_owned(),
    }
}

fn certificate(status: CertificateStatus) -> AnyView {
    let detail = format!("{} · next order {}", expiry(&status), caller().when(status.next_order_at));
    let retry = status.problem.is_some().then(|| vec![("host", status.host.clone())]);
    view! {
        <li>
            <div>
                <b>{status.host}</b>
                <p class="note">{detail}</p>
                {status.problem.map(|why| view! { <p class="bad">"Failing: " {why}</p> })}
            </div>
            {retry.map(|with| view! { <Act action=RetryCertificate::PATH with>"Try now"</Act> })}
        </li>
    }
    .into_any()
}

#[server(prefix = "/app/do", endpoint = "retry-certificate")]
async fn retry_certificate(host: String) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    hopline.retry_certificate(&actor, &host).await?;
    Ok(Done::stay().saying("A worker will order it within seconds."))
}
