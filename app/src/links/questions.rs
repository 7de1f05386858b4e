//! What a page asks before it saves something that is allowed, but seldom meant.

use hopline_domain::{Problem, format::counted, links::trim_address};
use jiff::Timestamp;
use url::Url;

use crate::{failure::Failure, web::Caller};

impl Caller {
    /// An app may have any scheme, so one like `htps` cannot be refused.
    pub(crate) fn ask_about_address(&self, field: &str, address: &str) -> Result<(), Problem> {
        let Some(url) = Url::parse(trim_address(address)).ok().filter(|_| self.actor.member().is_ok()) else {
            return Ok(());
        };
        match (url.scheme(), url.host_str()) {
            (scheme, _) if resembles_web(scheme) => {
                self.ask(field, format!("Did you mean https? Browsers open “{scheme}:” only if an app claims it."))
            }
            (_, Some(host @ ("http" | "https"))) => {
                self.ask(field, format!("This leads to a machine named “{host}”. Does it start twice?"))
            }
            _ => Ok(()),
        }
    }

    /// A form never holds the password, so only the link's history can tell of another's change.
    pub(super) async fn ask_about_password(&self, link: &str, opened_at: Option<i64>) -> Result<(), Failure> {
        let history = self.hopline.link_history(&self.actor, link.into()).await?;
        let mut since =
            history.iter().filter(|revision| opened_at.is_some_and(|time| revision.at.as_millisecond() > time));
        if since.any(|revision| revision.changes.iter().any(|change| change.field == "password")) {
            self.ask_to_replace("password", "Someone else changed the password meanwhile. Replace theirs?".to_owned())?;
        }
        Ok(())
    }

    pub(crate) fn ask_about_expiry(&self, expiry: Option<Timestamp>, loss: &str) -> Result<(), Problem> {
        if expiry.is_some_and(|expiry| expiry <= self.hopline.clock.timestamp()) {
            self.ask("expires_at", format!("This time has passed, so {loss} as soon as you save."))?;
        }
        Ok(())
    }

    pub(super) async fn ask_about_limit(&self, link: &str, limit: Option<u32>) -> Result<(), Failure> {
        let Some(limit @ 1..) = limit else { return Ok(()) };
        if self.hopline.link_uses(&self.actor, link.into()).await? >= limit.into() {
            let clicks = counted(limit.into(), "click");
            self.ask(
                "max_clicks",
                format!("It has had {clicks} already, so the link stops working as soon as you save."),
            )?;
        }
        Ok(())
    }
}

fn resembles_web(scheme: &str) -> bool {
    const WEB: [&str; 2] = ["http", "https"];
    (3..9).contains(&scheme.len())
        && !WEB.contains(&scheme)
        && (scheme.chars().all(|letter| "htps".contains(letter))
            || WEB.iter().any(|web| strsim::damerau_levenshtein(scheme, web) == 1))
}

#[cfg(test)]
mod tests {
    #[test]
    fn slips_of_the_finger_resemble_the_web_and_real_schemes_do_not() {
        for scheme in ["htps", "htttps", "ttps", "hhtps", "httpa", "htp", "httsp"] {
            assert!(super::resembles_web(scheme), "{scheme}");
        }
        for scheme in ["http", "https", "ftp", "ftps", "sftp", "rtsp", "zoommtg", "tg"] {
            assert!(!super::resembles_web(scheme), "{scheme}");
        }
    }
}
