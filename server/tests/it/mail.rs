//! What reaches a mail server in the clear, and what does not.

use hopline_testkit::{Certificates, Smtp, SmtpTls, Stack, eventually};

use crate::{command_line::complaint, support::*};

const FROM: &str = "--mail-from=links@example.com";

/// Mails one reset link. Returns what the server heard, and the failure that the console shows.
fn send(offer: SmtpTls, url: &str, server: &Certificates, trusted: Option<&Certificates>) -> (Vec<String>, String) {
    let smtp = Smtp::start(offer, server);
    let url = format!("--smtp-url={}", url.replace("HOST", &format!("127.0.0.1:{}", smtp.port)));
    let authority = trusted.map(|trusted| format!("--smtp-ca-file={}", trusted.authority().display()));
    let site = TestSite::with(&Vec::from_iter([FROM, &url].into_iter().chain(authority.as_deref())));
    site.visitor().submit("/app/reset", "mail-reset-link", &[("email", OWNER)]);
    let failure = eventually("it was tried", || site.rows::<Option<String>>("SELECT failure FROM service_calls").pop());
    if let Some(failure) = &failure {
        let admin = site.admin();
        assert!(admin.get("/app/admin").text().contains("mail could not be sent"));
        assert!(admin.get("/app/admin/jobs").text().contains(failure));
    }
    (smtp.heard(), failure.unwrap_or_default())
}

#[test]
fn a_password_is_sent_encrypted_to_a_server_of_a_private_authority() {
    let own = Certificates::generate();
    for (offer, url) in [
        (SmtpTls::StartTls, "smtp://me:p%40ss@HOST"),
        (SmtpTls::StartTls, "smtp://me:p%40ss@HOST?tls=required"),
        (SmtpTls::StartTls, "smtp://me:p%40ss@HOST?tls=opportunistic"),
        (SmtpTls::Implicit, "smtps://me:p%40ss@HOST"),
    ] {
        let (heard, failure) = send(offer, url, &own, Some(&own));
        assert_eq!(heard, ["encrypted login me:p@ss", "encrypted message"], "{url}: {failure}");
    }
}

#[test]
fn no_password_is_sent_without_encryption_or_to_an_unknown_authority() {
    let (own, other) = (Certificates::generate(), Certificates::generate());
    for (offer, url, trusted, advice) in [
        (SmtpTls::None, "smtp://me:pass@HOST", Some(&own), "tls=opportunistic"),
        (SmtpTls::StartTls, "smtp://me:pass@HOST", None, "HOPLINE_SMTP_CA_FILE"),
        (SmtpTls::StartTls, "smtp://me:pass@HOST?tls=opportunistic", None, "HOPLINE_SMTP_CA_FILE"),
        (SmtpTls::Implicit, "smtps://me:pass@HOST", Some(&other), "certificate"),
        (SmtpTls::StartTls, "smtp://HOST", Some(&other), "certificate"),
    ] {
        let (heard, failure) = send(offer, url, &own, trusted);
        assert!(heard.is_empty() && failure.contains(advice), "{url}: {heard:?}, {failure}");
    }
}

#[test]
fn a_relay_gets_encryption_if_it_offers_any_and_plain_text_is_the_operators_choice() {
    let own = Certificates::generate();
    for (offer, url, expected) in [
        (SmtpTls::StartTls, "smtp://HOST", &["encrypted message"][..]),
        (SmtpTls::None, "smtp://HOST", &["plain message"]),
        (SmtpTls::StartTls, "smtp://HOST?tls=off", &["plain message"]),
        (SmtpTls::None, "smtp://me:pass@HOST?tls=opportunistic", &["plain login me:pass", "plain message"]),
    ] {
        assert_eq!(send(offer, url, &own, None).0, expected, "{url}");
    }
}

#[test]
fn mail_settings_that_cannot_work_stop_the_start_and_show_no_password() {
    let instance = instance(&Stack::default());
    for (url, authority, words) in [
        ("smtp://me:s3cret@127.0.0.1?tls=off", None, "in the clear"),
        ("smtp://me:s3cret@127.0.0.1?starttls=yes", None, "tls=required"),
        ("me:s3cret@127.0.0.1", None, "HOPLINE_SMTP_URL"),
        ("smtps://me:s3cret@127.0.0.1", Some("--smtp-ca-file=missing.pem"), "missing.pem"),
        ("smtps://me:s3cret@127.0.0.1", Some("--smtp-ca-file=Cargo.toml"), "HOPLINE_SMTP_CA_FILE"),
    ] {
        let said =
            complaint(instance.command(&["serve", "--listen=127.0.0.1:0", FROM, "--smtp-url", url]).args(authority));
        assert!(said.contains(words) && !said.contains("s3cret"), "{said}");
    }
}
