//! "Where would this visitor go?"

use hopline_domain::{
    Problem, agent,
    links::{Imagined, Route},
    stats::country_name,
};
use leptos::prelude::*;
use serde::Deserialize;

use crate::{
    ui::{Field, QueryForm, Section, Select, named, parse_local_time},
    web::Caller,
};

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Asked {
    device: String,
    system: String,
    browser: String,
    country: String,
    language: String,
    address: String,
    query: String,
    at: String,
}

/// Works out the answer to the question in the page's address, and returns what draws both.
pub(super) async fn section(caller: &Caller, code: &str) -> Result<impl FnOnce() -> AnyView + use<>, Problem> {
    let asked: Asked = serde_html_form::from_str(caller.uri.query().unwrap_or_default()).unwrap_or_default();
    let answer = match asked.clone().visitor(caller) {
        _ if asked.device.is_empty() => None,
        Ok(visitor) => Some(Ok(caller.hopline.route(&caller.actor, code.into(), visitor).await?)),
        Err(problem) => Some(Err(problem)),
    };
    let ([devices, systems, browsers], when) =
        (agent::names().map(|names| named(&names)), format!("In {}. Blank is now.", caller.zone_name()));
    let chosen = |typed: String, usual: &str| Some(if typed.is_empty() { usual.to_owned() } else { typed });
    let (device, system, browser) =
        (chosen(asked.device, "Mobile"), chosen(asked.system, "iOS"), chosen(asked.browser, "Safari"));
    Ok(|| {
        view! {
        <Section title="Where would this visitor go?" lead="Trying counts no click.">
            <QueryForm id="tester">
                {answer.map(verdict)}
                <div class="fields">
                    <Select name="device" label="Their device" options=devices value=device />
                    <Select name="system" label="Their system" options=systems value=system />
                    <Select name="browser" label="Their browser" options=browsers value=browser />
                    <Field name="country" label="Their country" value=Some(asked.country) placeholder="DE" />
                    <Field name="language" label="Their language" value=Some(asked.language) placeholder="de-AT" />
                    <Field name="address" label="Their address" value=Some(asked.address) placeholder="203.0.113.7" />
                    <Field name="query" label="Their query" value=Some(asked.query) placeholder="ref=print" />
                    <Field name="at" label="When" kind="datetime-local" value=Some(asked.at) hint=when />
                </div>
                <div class="buttons"><button class="button">"Try it"</button></div>
            </QueryForm>
        </Section>
    }.into_any()
    })
}

impl Asked {
    fn visitor(self, caller: &Caller) -> Result<Imagined, Problem> {
        let Self { device, system, browser, country, language, address, query, at } = self;
        let address = (!address.trim().is_empty())
            .then(|| address.trim().parse())
            .transpose()
            .map_err(|_| Problem::invalid("address", "Enter an address such as 203.0.113.7."))?;
        if !country.trim().is_empty() && country_name(&country.trim().to_ascii_uppercase()).is_none() {
            return Err(Problem::invalid("country", "Enter a country's two-letter code, such as DE."));
        }
        Ok(Imagined {
            at: parse_local_time("at", &at, &caller.zone())?,
            user_agent: String::new(),
            device,
            system,
            browser,
            country,
            language,
            address,
            query,
        })
    }
}

fn verdict(answer: Result<Route, Problem>) -> AnyView {
    let Route { long_url, sides, needs_password, reason, .. } = match answer {
        Ok(route) => route,
        Err(problem) => return view! { <p class="banner bad verdict" role="alert">{problem.detail}</p> }.into_any(),
    };
    // Which side a real visitor gets depends on an address and a user agent that the form does not have.
    let mut places = Vec::from_iter(sides.into_iter().map(|side| format!("{}%: {}", side.percent, side.long_url)));
    if places.is_empty() {
        places.push(long_url.unwrap_or_else(|| "Nowhere".to_owned()));
    }
    view! {
        <div class="banner verdict" role="status">
            {places.into_iter().map(|place| view! { <p><b>{place}</b></p> }).collect_view()}
            <p>{reason} {needs_password.then_some(" They must enter the password first.")}</p>
        </div>
    }
    .into_any()
}
