use std::time::Duration;

use lettre::{
    AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor,
    message::{Mailbox, header::ContentType},
};

use crate::{Error, Result, Settings, StartError};

pub(crate) struct Mailer {
    transport: AsyncSmtpTransport<Tokio1Executor>,
    from: Mailbox,
}

impl Mailer {
    pub fn from_settings(settings: &Settings) -> Result<Option<Self>, StartError> {
        let Some(url) = settings.smtp_url()? else { return Ok(None) };
        let transport = AsyncSmtpTransport::<Tokio1Executor>::from_url(&url).map_err(|_| {
            StartError::setting("HOPLINE_SMTP_URL", "expected smtps://user:password@host or smtp://host:port")
        })?;
        let from = settings
            .mail_from
            .clone()
            .ok_or_else(|| StartError::setting("HOPLINE_MAIL_FROM", "sending mail needs a sender"))?;
        Ok(Some(Self { transport: transport.timeout(Some(Duration::from_secs(30))).build(), from }))
    }

    pub async fn send(&self, to: &str, subject: &str, text: String) -> Result<()> {
        let message =
            Message::builder().from(self.from.clone()).to(to.parse().map_err(Error::internal)?).message_id(None);
        let message = message.subject(subject).header(ContentType::TEXT_PLAIN).body(text).map_err(Error::internal)?;
        self.transport.send(message).await.map(drop).map_err(Error::internal)
    }
}
