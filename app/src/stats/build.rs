//! From figures to a board, in the viewer's words and time zone.

use hopline_domain::{
    Problem, ProblemCode,
    campaigns::Response,
    format::{grouped, span},
    links::code::split_name,
    stats::{self, BotReason, Bucket, Interval, Ranked, SingleClick, Totals, country_flag, country_name},
};
use hopline_service::{
    Error,
    stats::{Overview, Question, Reader, Share},
};
use jiff::ZonedDateTime;

use super::{
    board::{Board, Card, Event, Headline, Point, Row, SCANNERS},
    controls::whose,
    params::{Filter, Params},
};
use crate::web::Caller;

const ROWS_ON_A_CARD: usize = 50;

/// Someone looking at a dashboard.
pub(super) struct Viewing {
    pub caller: Caller,
    pub reader: Reader,
    pub params: Params,
    pub now: ZonedDateTime,
    pub is_campaigns_page: bool,
}

impl Viewing {
    /// With `token`, as the holder of a shared page's address.
    pub async fn new(caller: Caller, token: Option<&str>, query: &str) -> Result<Self, Problem> {
        let mut params = Params::parse(query)?;
        let reader = match token {
            Some(token) => {
                (params.tag, params.campaign) = (None, None);
                Reader::Public(caller.hopline.shared_page(token).await?)
            }
            None => Reader::Actor(caller.actor.clone()),
        };
        Ok(Self {
            now: caller.hopline.clock.timestamp().to_zoned_datetime(caller.zone()),
            caller,
            reader,
            params,
            is_campaigns_page: false,
        })
    }

    /// `None` if the board of version `seen` is still current.
    pub async fn board(&self, seen: Option<&str>) -> Result<Option<Board>, Problem> {
        let (hopline, question) = (&self.caller.hopline, self.params.question(&self.now)?);
        // Neither is part of the figures' own version. The browser may have told its zone since the last board.
        let context = format!("{} {} ", question.query.timezone.as_deref().unwrap_or_default(), self.title());
        // Anyone may hold a shared address, so even its first load takes its turn.
        let found = match seen.and_then(|seen| seen.strip_prefix(&context)).or(self.share().map(|_| "")) {
            Some(seen) => hopline.refreshed_overview(&self.reader, &question, seen).await,
            None => {
                let version = hopline.figures_version(&self.reader).await?;
                hopline.overview(&self.reader, &question).await.map(|overview| Some((version, overview.into())))
            }
        };
        let (version, board, interval, shortfall) = match found {
            Ok(None) => return Ok(None),
            Ok(Some((version, overview))) => {
                let shortfall = overview.kept_since.map(|since| {
                    let since = self.now.time_zone().to_datetime(since).strftime("%-d %b %Y, %H:%M");
                    format!("Those before {since} are no longer kept.")
                });
                (version, self.figures(&overview, &question), Some(overview.stats.interval), shortfall)
            }
            Err(Error::Refused(problem)) if problem.code == ProblemCode::DetailNotKept => {
                let board = Board { problem: Some(problem.detail), ..Board::default() };
                let shortfall = Some("The older ones are no longer kept.".to_owned());
                (hopline.figures_version(&self.reader).await?, board, question.query.interval, shortfall)
            }
            Err(error) => return Err(error.into()),
        };
        let tags = if self.share().is_some() { Vec::new() } else { hopline.tags(&self.caller.actor).await? };
        let controls = self.controls(&question, interval, tags, shortfall);
        Ok(Some(Board { version: format!("{context}{version}"), controls, ..board }))
    }

    pub fn share(&self) -> Option<&Share> {
        if let Reader::Public(share) = &self.reader { Some(share) } else { None }
    }

    pub fn title(&self) -> String {
        let link = self.params.link.as_ref().map(|code| {
            let (host, code) = split_name(code);
            format!("{}/{code}", host.unwrap_or(self.caller.hopline.site.authority()))
        });
        self.share()
            .map(|share| share.title.clone())
            .or(link)
            .or(self.params.campaign.clone().filter(|_| self.is_campaigns_page))
            .unwrap_or_else(|| "Analytics".to_owned())
    }

    fn figures(&self, Overview { stats, before, response, latest, .. }: &Overview, question: &Question) -> Board {
        let headline = |label: &str, figure: fn(&Totals) -> i64| Headline {
            label: label.to_owned(),
            value: figure(&stats.totals),
            before: before.as_ref().map(figure),
        };
        let is_of_one_link = self.params.link.is_some() || self.share().is_some_and(Share::is_of_one_link);
        let breakdowns: [(&str, &[Ranked], Filter); 7] = [
            ("Links", &stats.top_links, |params| &mut params.link),
            ("Destinations", &stats.destinations, |params| &mut params.link),
            ("Referrers", &stats.referrers, |params| &mut params.referrer),
            ("Countries", &stats.countries, |params| &mut params.country),
            ("Devices", &stats.devices, |params| &mut params.device),
            ("Browsers", &stats.browsers, |params| &mut params.browser),
            ("Systems", &stats.systems, |params| &mut params.os),
        ];
        let hint = match question.query.from {
            _ if stats.totals.click_count > 0 => None,
            Some(_) => Some(
                "No clicks in this period yet. Share a link and they show here within seconds, or try a longer period.",
            ),
            None => Some("No clicks yet. Share a link and they show here within seconds."),
        };
        Board {
            hint: hint.map(str::to_owned),
            response: response.as_ref().map(recipients).unwrap_or_default(),
            headlines: [
                headline("People's clicks", |totals| totals.human_clicks),
                headline("Unique clicks", |totals| totals.unique_clicks),
                headline("QR scans", |totals| totals.qr_scans),
                headline("Bots", |totals| totals.bot_clicks),
            ]
            .into_iter()
            .chain(
                (stats.totals.scanner_clicks > 0)
                    .then(|| headline("Scanners among bots", |totals| totals.scanner_clicks)),
            )
            .chain(
                (stats.totals.imported_clicks > 0)
                    .then(|| headline("Imported, undated", |totals| totals.imported_clicks)),
            )
            .collect(),
            points: stats.series.iter().map(|bucket| point(bucket, stats.interval)).collect(),
            counted: whose(self.params.bots.unwrap_or_default()).to_owned(),
            cards: breakdowns
                .into_iter()
                .skip((is_of_one_link || response.as_ref().is_some_and(Response::is_blast)).into())
                .filter(|(title, ranked, _)| *title != "Destinations" || !ranked.is_empty())
                .map(|breakdown| self.card(breakdown))
                .chain((!stats.scanners.is_empty()).then(|| scanners(&stats.scanners)))
                .collect(),
            heat_map: stats.heat_map,
            latest: latest.iter().map(|click| self.event(click)).collect(),
            ..Board::default()
        }
    }

    fn card(&self, (title, ranked, filter): (&str, &[Ranked], Filter)) -> Card {
        let row = |Ranked { value, clicks, reference }: &Ranked| {
            let is_country = title == "Countries";
            let (label, can_filter) = match value.as_str() {
                stats::HIDDEN_LINK => ("A recipient's link".to_owned(), false),
                stats::REST => ("All others".to_owned(), false),
                url if title == "Destinations" => {
                    (url.trim_start_matches("https://").chars().take(200).collect(), false)
                }
                name if title == "Links" => {
                    let (host, code) = split_name(name);
                    (link_label(host, code, reference.as_deref()), !name.ends_with(stats::PURGED))
                }
                stats::DIRECT => ("Direct or none".to_owned(), true),
                stats::UNKNOWN => ("Unknown".to_owned(), true),
                stats::NOT_KEPT => ("No longer kept".to_owned(), false),

                value => (country_name(value).filter(|_| is_country).unwrap_or(value).to_owned(), true),
            };
            let href = can_filter.then(|| self.params.with(|params| *filter(params) = Some(value.clone())));
            Row { label, flag: is_country.then(|| country_flag(value)).flatten(), clicks: *clicks, href }
        };
        let listed = ranked.iter().filter(|ranked| ranked.value != stats::REST).take(ROWS_ON_A_CARD).cloned().collect();
        let listed = Ranked::summing_to(ranked.iter().map(|ranked| ranked.clicks).sum(), listed);
        Card { title: title.to_owned(), rows: listed.iter().map(row).collect() }
    }

    fn event(&self, click: &SingleClick) -> Event {
        let time = click.at.to_zoned_datetime(self.now.time_zone().clone());
        let platform = match click.bot_reason {
            Some(reason) if BotReason::OF_SCANNERS.contains(&reason) => format!("Scanner · {}", reason.label()),
            _ if click.is_bot => click.browser.clone(),
            _ => format!("{} on {}", click.browser, click.os),
        };
        let source = if click.is_qr { Some("QR code") } else { click.referrer.as_deref() };
        let parts = [click.country.as_deref().and_then(country_name), Some(&platform), source];
        Event {
            time: time.strftime(if time.date() == self.now.date() { "%H:%M:%S" } else { "%-d %b" }).to_string(),
            link: if click.short_code == stats::HIDDEN_LINK {
                "A recipient".to_owned()
            } else {
                link_label(click.domain.as_deref(), &click.short_code, click.reference.as_deref())
            },
            flag: click.country.as_deref().and_then(country_flag),
            detail: Vec::from_iter(parts.into_iter().flatten()).join(" · "),
        }
    }
}

fn scanners(ranked: &[Ranked]) -> Card {
    let row = |Ranked { value, clicks, .. }: &Ranked| {
        let reason = BotReason::OF_SCANNERS.into_iter().find(|reason| reason.name() == value)?;
        Some(Row { label: reason.label().to_owned(), clicks: *clicks, ..Row::default() })
    };
    Card { title: SCANNERS.to_owned(), rows: ranked.iter().filter_map(row).collect() }
}

fn link_label(host: Option<&str>, code: &str, reference: Option<&str>) -> String {
    let recipient = reference.map(|reference| format!("{reference} · ")).unwrap_or_default();
    format!("{recipient}{}/{code}", host.unwrap_or_default())
}

fn point(Bucket { start, clicks }: &Bucket, interval: Interval) -> Point {
    let (label, tick) = match interval {
        Interval::Minute => ("%a %-d %b, %H:%M", "%H:%M"),
        Interval::Hour => ("%a %-d %b, %H:%M", "%a %H:%M"),
        Interval::Day => ("%a %-d %b %Y", "%-d %b"),
        Interval::Month => ("%B %Y", "%b %Y"),
    };
    Point { label: start.strftime(label).to_string(), tick: start.strftime(tick).to_string(), clicks: *clicks }
}

fn recipients(&Response { links, links_clicked, seconds_to_first_click }: &Response) -> Vec<(String, String)> {
    let facts = [
        ("Links", grouped(links)),
        ("Clicked by a person", grouped(links_clicked)),
        ("Click-through rate", format!("{:.1}%", links_clicked as f64 * 100.0 / links.max(1) as f64)),
        ("Median time to first click", seconds_to_first_click.map_or("–".to_owned(), span)),
    ];
    facts.map(|(label, value)| (label.to_owned(), value)).into()
}
