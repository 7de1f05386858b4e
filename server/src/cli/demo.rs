//! A throwaway instance with something to look at.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use hopline_domain::links::NewLink;
use hopline_service::{Clock, DAY, Hopline, Settings, clicks::Traffic, operations::Role};

use crate::Server;

const EMAIL: &str = "demo@example.com";

const DAYS: i64 = 60;
/// Alias, title and tag, busiest first.
const LINKS: [(&str, &str, &str); 12] = [
    ("launch", "Launch announcement", "product"),
    ("pricing", "Plans and pricing", "product"),
    ("docs", "Getting started", "support"),
    ("webinar", "Webinar replay", "events"),
    ("spring-sale", "Spring sale", "print"),
    ("jobs", "Open roles", "company"),
    ("menu", "Table card menu", "print"),
    ("report", "Yearly report", "company"),
    ("podcast", "Latest episode", "events"),
    ("status", "Status page", "support"),
    ("survey", "Customer survey", "product"),
    ("app-ios", "Get the app", "product"),
];

pub async fn run(settings: Settings) -> Result<()> {
    let (stop, folder) = (super::serve::stop_signal()?, tempfile::tempdir()?);
    let server = Server::start(settings.apart(folder.path().to_owned()), Clock::default(), Role::Both).await?;
    let hopline = server.hopline.clone();
    let password = format!("demo-{:.12}", hopline_service::links::new_guest_token());
    hopline.create_user(&hopline.operator(), EMAIL, Some(&password), true).await?;
    let traffic = add_history(&hopline).await?;
    tracing::info!("the demo is listening on {}", hopline.settings.listen);
    println!("Sign in at {}/app/analytics\n  E-mail address: {EMAIL}\n  Password: {password}", hopline.site.origin());
    println!("Its traffic is made up, and everything is deleted when it stops.");

    let trickle = tokio::spawn(async move {
        for turn in 1.. {
            tokio::time::sleep(Duration::from_secs(4)).await;
            let now = hopline.clock.now();
            hopline
                .add_clicks(&hopline.operator(), "trickle", turn, traffic.clicks(now as u64, now - 500..now, 1))
                .await?;
        }
        anyhow::Ok(())
    });
    server.run(async { (stop.await, trickle.abort()).1 }).await;
    Ok(())
}

/// Two months, so that the last has one to be compared with.
async fn add_history(hopline: &Arc<Hopline>) -> Result<Traffic> {
    let (owner, mut link_ids) = (hopline.operator_as(Some(EMAIL)).await?, Vec::new());
    for (alias, title, tag) in LINKS {
        let (long_url, custom_alias) = (format!("https://example.com/{alias}"), Some(alias.to_owned()));
        let new = NewLink {
            long_url,
            custom_alias,
            title: Some(title.to_owned()),
            tags: Some(vec![tag.to_owned()]),
            ..NewLink::default()
        };
        link_ids.push(hopline.create_link(&owner, new, None).await?.outcome.link.id);
    }
    let (traffic, now) = (Traffic::new(link_ids), hopline.clock.now());
    for number in 1..=DAYS {
        let day = now / DAY - DAYS + number;
        // Growth, quiet weekends, some unevenness, and a launch nine days ago.
        let weekday = if matches!(day % 7, 2 | 3) { 0.6 } else { 1.0 };
        let launch = if number >= DAYS - 9 { 1.0 + 1.4 * 0.55_f64.powi((number - DAYS + 9) as i32) } else { 1.0 };
        let count = (900 + 11 * number + day * 7919 % 170) as f64 * weekday * launch;
        let mut clicks = traffic.clicks(day as u64, day * DAY..(day + 1) * DAY, count as usize);
        clicks.retain(|click| click.at < now);
        hopline.add_clicks(&owner, "history", number, clicks).await?;
    }
    Ok(traffic)
}
