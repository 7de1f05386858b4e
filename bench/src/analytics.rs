//! The dashboard page against plain `GROUP BY` queries over the same rows.

use std::{sync::Arc, time::Instant};

use anyhow::Result;

use hopline_service::{
    DAY, Hopline,
    clicks::Traffic,
    db::{Query, Sql},
};
use serde_json::json;
use tokio::runtime::Runtime;

use crate::{
    Figure, Options,
    rig::{self, Stores, Subject},
};

/// Its days begin at 18:15 UTC, so none of them is a whole rollup.
pub const ZONE: &str = "Asia/Kathmandu";

const DAYS: i64 = 90;
const CLICKS: usize = 10_000_000;
const BATCHES_A_DAY: i64 = 4;
/// The most common country and device, which leave the most to count.
const FILTERS: [&str; 2] = [
    "&country=US&device=Mobile",
    " AND country = 'US' AND agent_id IN (SELECT agents.id FROM agents
    JOIN platforms ON platforms.id = platform_id WHERE device = 'Mobile')",
];
const VIEWS: [(&str, bool, bool, &str); 4] = [
    ("workspace", false, false, "40× or more"),
    ("busiest link", true, false, "40× or more"),
    ("workspace, two filters", false, true, "10× or more"),
    ("busiest link, two filters", true, true, "10× or more"),
];

struct Loaded {
    runtime: Runtime,
    hopline: Arc<Hopline>,
    subject: Subject,
    busiest: String,
    bytes_a_click: f64,
}

pub fn measure(options: &Options, stores: &Stores) -> Result<Vec<Figure>> {
    let mut figures = Vec::new();
    for (links, name) in [(1_000, "1,000 links"), (1_000_000, "1,000,000 links")] {
        let smaller = Loaded::new(options, stores, links, CLICKS / 10)?.page_times()?;
        let loaded = Loaded::new(options, stores, links, CLICKS)?;
        let (pages, plain) = (loaded.page_times()?, loaded.plain_times()?);
        for (at, (view, .., target)) in VIEWS.into_iter().enumerate() {
            let value = format!("{:.0}× ({:.0} ms, {:.1} s)", plain[at] / pages[at], pages[at], plain[at] / 1e3);
            figures.push(Figure::new(format!("Dashboard against GROUP BY, {name}: {view}"), value, target));
        }
        for (at, (view, _, is_filtered, _)) in VIEWS.into_iter().enumerate() {
            let target = if is_filtered { "" } else { "2× or less" };
            figures.push(Figure::new(
                format!("Cost of ten times the clicks, {name}: {view}"),
                format!("{:.1}×", pages[at] / smaller[at]),
                target,
            ));
        }
        figures.push(Figure::new(
            format!("Bytes a click on disk, {name}"),
            format!("{:.0}", loaded.bytes_a_click),
            "100 or less",
        ));
    }
    Ok(figures)
}

impl Loaded {
    fn new(options: &Options, stores: &Stores, links: usize, clicks: usize) -> Result<Self> {
        let subject = Subject::start(options, stores, &[]);
        let codes = subject.add_links(0..links, |n| json!({"long_url": format!("https://example.com/{n}")}))?;
        subject.api.get("/api/v1/urls?search=warm").expect(200);
        let (runtime, hopline) = subject.open()?;
        // Popularity has nothing to do with age.
        let id_of_rank = |rank: usize| (rank * 7919 + 500) % links + 1;
        let traffic = Traffic::new((0..links).map(|rank| id_of_rank(rank) as i64).collect());
        let mut loaded =
            Self { busiest: codes[id_of_rank(0) - 1].clone(), runtime, hopline, subject, bytes_a_click: 0.0 };

        let (before, batches, now) = (loaded.bytes()?, DAYS * BATCHES_A_DAY, loaded.hopline.clock.now());
        loaded.runtime.block_on(async {
            for number in 0..batches {
                let start = now - (batches - number) * DAY / BATCHES_A_DAY;
                let batch =
                    traffic.clicks(number as u64, start..start + DAY / BATCHES_A_DAY, clicks / batches as usize);
                loaded.hopline.add_clicks(&loaded.hopline.operator(), "bench", number + 1, batch).await?;
                // As a serving node does once a minute, so that freed room is used again.
                if number % BATCHES_A_DAY == 0 || number == batches - 1 {
                    loaded.hopline.tidy().await?;
                }
            }
            anyhow::Ok(())
        })?;
        loaded.subject.instance.analyze();
        loaded.bytes_a_click = (loaded.bytes()? - before) as f64 / clicks as f64;
        Ok(loaded)
    }

    fn bytes(&self) -> Result<i64> {
        let size = match self.hopline.settings.database_url {
            Some(_) => "SELECT pg_database_size(current_database())",
            None => "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size",
        };
        Ok(self.runtime.block_on(self.hopline.db.read().one(query(size)))?)
    }

    /// The whole page over HTTP, for each view. Loading a page uses no cache.
    fn page_times(&self) -> Result<[f64; 4]> {
        let browser = self.subject.browser()?;
        Ok(VIEWS.map(|(_, is_of_link, is_filtered, _)| {
            let link = if is_of_link { format!("&link={}", self.busiest) } else { String::new() };
            rig::time(
                &browser,
                std::iter::repeat_n(
                    format!("/app/analytics?period=90d{link}{}", if is_filtered { FILTERS[0] } else { "" }),
                    15,
                ),
            )
        }))
    }

    /// One query for each figure on the page, with the index that such a design would have.
    fn plain_times(&self) -> Result<[f64; 4]> {
        let db = self.hopline.db.write();
        self.runtime.block_on(db.run(query("CREATE INDEX clicks_by_link ON clicks (link_id, at)")))?;
        self.subject.instance.analyze();
        let busiest: i64 =
            self.runtime.block_on(db.one(query("SELECT link_id FROM link_totals ORDER BY clicks DESC LIMIT 1")))?;
        let mut times = [0.0; 4];
        for (time, (_, is_of_link, is_filtered, _)) in times.iter_mut().zip(VIEWS) {
            let link = if is_of_link { format!(" AND link_id = {busiest}") } else { String::new() };
            let test = format!(
                "at >= {}{link}{}",
                self.hopline.clock.now() - (DAYS - 1) * DAY,
                if is_filtered { FILTERS[1] } else { "" }
            );
            let by_column =
                ["(at + 20700000) / 86400000", "(at + 20700000) / 3600000 % 168", "referrer_id", "country", "link_id"];
            let by_column = by_column[..5 - usize::from(is_of_link)]
                .iter()
                .map(|column| format!("clicks WHERE {test} AND NOT is_bot GROUP BY {column}"));
            let by_platform = ["device", "browser", "os"].map(|column| {
                let joins = "JOIN agents ON agents.id = agent_id JOIN platforms ON platforms.id = platform_id";
                format!("clicks {joins} WHERE {test} AND NOT clicks.is_bot GROUP BY {column}")
            });
            let totals = format!("clicks WHERE {test} GROUP BY is_bot, is_qr, is_unique");
            let start = Instant::now();
            for source in by_column.chain(by_platform).chain([totals]) {
                self.runtime.block_on(
                    db.all::<i64>(query(&format!("SELECT count(*) FROM {source} ORDER BY 1 DESC LIMIT 200"))),
                )?;
            }
            *time = start.elapsed().as_secs_f64() * 1e3;
        }
        Ok(times)
    }
}

fn query(text: &str) -> Query {
    Query { text: text.to_owned(), values: Vec::new() }
}
