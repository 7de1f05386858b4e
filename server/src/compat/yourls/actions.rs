use std::sync::Arc;

use hopline_domain::{
    Problem,
    links::{Link, NewLink, code},
    stats::StatsQuery,
};
use hopline_service::{
    Actor, Hopline, Window,
    links::{LinkFilter, LinkOrder, LinkRef},
    stats::Reader,
};

use super::reply::{Node, Reply};
use crate::compat::input::Input;

/// The release whose answers these follow, and its schema.
const YOURLS_VERSION: &str = "1.10.0";
const YOURLS_DB_VERSION: &str = "507";
const NOT_SIMPLE: &str = "Ask for figures in the xml or json format.";

const FILTERS: [(&str, (LinkOrder, bool)); 5] = [
    ("top", (LinkOrder::Clicks, true)),
    ("bottom", (LinkOrder::Clicks, false)),
    ("last", (LinkOrder::Created, true)),
    ("rand", (LinkOrder::Random, false)),
    ("random", (LinkOrder::Random, false)),
];

pub async fn run(hopline: &Arc<Hopline>, actor: &Actor, input: &Input) -> Result<Reply, Problem> {
    match &*input.text("action")?.unwrap_or_default() {
        "shorturl" => shorten(hopline, actor, input).await,
        "expand" => {
            let link = named_link(hopline, actor, input).await?;
            let reply =
                Reply::success(&link.long_url).with("keyword", link.short_code).with("shorturl", link.short_url);
            Ok(reply.with("longurl", link.long_url).with("title", link.title.unwrap_or_default()))
        }
        "url-stats" => {
            let link = named_link(hopline, actor, input).await?;
            Ok(Reply::success(NOT_SIMPLE).with("link", described(&link, "timestamp")))
        }
        "stats" => {
            let order = input.choice("filter", &FILTERS)?.unwrap_or(FILTERS[0].1);
            let [skip, take] = [input.count("start")?, input.count("limit")?].map(|count| count.unwrap_or(0).into());
            let (links, totals) = overall(hopline, actor, order, Window { skip, take }).await?;
            let reply = Reply::success(NOT_SIMPLE).with("stats", totals);
            let numbered = links.iter().zip(1..).map(|(link, at)| (format!("link_{at}"), described(link, "timestamp")));
            Ok(if links.is_empty() { reply } else { reply.with("links", Node::from_iter(numbered)) })
        }
        "db-stats" => {
            let (_, totals) = overall(hopline, actor, FILTERS[0].1, Window { skip: 0, take: 0 }).await?;
            Ok(Reply::success(NOT_SIMPLE).with("db-stats", totals))
        }
        "version" => {
            let reply = Reply::success(YOURLS_VERSION).with("version", YOURLS_VERSION);
            Ok(if input.flag("db")? == Some(true) { reply.with("db_version", YOURLS_DB_VERSION) } else { reply })
        }
        _ => Err(Problem::invalid(
            "action",
            "Choose an action: shorturl, expand, url-stats, stats, db-stats or version.",
        )),
    }
}

/// YOURLS has one link for an address, and its clients shorten the same one again and again.
async fn shorten(hopline: &Arc<Hopline>, actor: &Actor, input: &Input) -> Result<Reply, Problem> {
    let new = NewLink {
        long_url: input.text("url")?.unwrap_or_default(),
        custom_alias: input.text("keyword")?,
        title: input.text("title")?,
        reuse: Some(true),
        ..NewLink::default()
    };
    let link = hopline.create_link(actor, new, None).await?.outcome.link;
    let reply = Reply::success(&link.short_url).with("url", described(&link, "date"));
    Ok(reply.with("title", link.title.unwrap_or_default()).with("shorturl", link.short_url))
}

/// `shorturl` is a code, or a short link with or without its scheme.
async fn named_link(hopline: &Hopline, actor: &Actor, input: &Input) -> Result<Link, Problem> {
    let (given, hosts) = (input.required("shorturl")?, hopline.link_hosts(actor.member()?.workspace_id));
    let address = given.split_once("://").map_or(&*given, |(_, rest)| rest).split_once('/');
    let (domain, code) = match address.filter(|(host, _)| hosts.iter().any(|own| own.eq_ignore_ascii_case(host))) {
        Some((host, path)) => (Some(host), code::from_path(path).unwrap_or_default()),
        None => (None, given.as_str().into()),
    };
    Ok(hopline.link(actor, LinkRef { code: &code, domain }).await?)
}

/// Some of the workspace's links, and its totals.
async fn overall(
    hopline: &Arc<Hopline>,
    actor: &Actor,
    order: (LinkOrder, bool),
    window: Window,
) -> Result<(Vec<Link>, Node), Problem> {
    let links = hopline.excerpt_of_links(actor, &LinkFilter::default(), order, window).await?;
    let clicks = hopline.stats(&Reader::Actor(actor.clone()), &StatsQuery::default()).await?.totals.click_count;
    Ok((links.items, Node::from_iter([("total_links", links.total.into()), ("total_clicks", clicks.into())])))
}

/// Actions differ in what they call the time of creation.
fn described(link: &Link, time_field: &str) -> Node {
    Node::from_iter([
        ("keyword", link.short_code.as_str().into()),
        ("shorturl", link.short_url.as_str().into()),
        ("url", link.long_url.as_str().into()),
        ("title", link.title.as_deref().unwrap_or_default().into()),
        (time_field, link.created_at.strftime("%F %T").to_string().into()),
        // Clients need the field, and Hopline keeps no maker's address.
        ("ip", "".into()),
        ("clicks", link.click_count.into()),
    ])
}
