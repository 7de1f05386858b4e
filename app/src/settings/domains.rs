use axum::extract::Path;
use hopline_domain::{
    Problem,
    accounts::Permission,
    domains::{CodeStyle, Domain, DomainPatch},
    links::code::as_segment,
    text::confirm,
};
use leptos::{prelude::*, server_fn::ServerFn};
use serde::{Deserialize, Serialize};

use super::{Entry, Section, options};
use crate::{
    failure::Failure,
    stats::analytics_path,
    ui::{Act, Confirmation, Field, Fold, Form, Kept, Select, TextArea, parse_number},
    web::{Caller, Done, PageResult, caller},
};

const KINDS: [(&str, &str); 3] =
    [("", "As on this instance"), ("random", "Random"), ("compact", "Compact, and easy to guess")];

fn domain_path(host: &str) -> String {
    format!("/app/settings/domains/{host}")
}

pub async fn domains_page(caller: Caller) -> PageResult {
    let (domains, is_owner) =
        (caller.hopline.domains(&caller.actor).await?, caller.actor.may(Permission::ManageWorkspace));
    let entry = move |Domain { host, verified, .. }| {
        let (links, figures, own) =
            (format!("/app/links?domain={}", as_segment(&host)), analytics_path("domain", &host), domain_path(&host));
        view! {
            <Entry name=host detail=if verified { "Verified" } else { "Waiting for its DNS record" }.to_owned()>
                {verified.then(|| view! {
                    <a class="button small quiet" href=links>"Links"</a>
                    <a class="button small quiet" href=figures>"Figures"</a>
                })}
                {is_owner.then(|| view! { <a class="button small" href=own>"Manage"</a> })}
            </Entry>
        }
    };
    caller.settings_page("Domains", || {
        view! {
            <Section title="Custom domains" lead="Each has its own codes, and serves nothing but your links.">
                <ul class="entries">{domains.into_iter().map(entry).collect_view()}</ul>
                {is_owner.then(|| view! {
                    <Form action=AddDomain::PATH class="form-row">
                        <Field name="host" label="Host name" kind="url" placeholder="go.example.com" required=true />
                        <button class="button primary">"Add domain"</button>
                    </Form>
                })}
            </Section>
        }
    })
}

pub async fn domain_page(caller: Caller, Path(host): Path<String>) -> PageResult {
    caller.actor.require(Permission::ManageWorkspace)?;
    let domain = caller.hopline.domain(&caller.actor, &host).await?;
    let (host, for_form) = (domain.host.clone(), domain.clone());
    caller.settings_page(&host.clone(), || {
        view! {
            <State domain />
            <Section title="Options" lead="They are in force once the domain is verified."><OptionsForm domain=for_form /></Section>
            <Section title="Remove this domain" lead="Every link on it stops working, and is deleted with its clicks for good.">
                <Form action=RemoveDomain::PATH>
                    <Kept name="host" value=host />
                    <Confirmation />
                    <div class="buttons"><button class="button danger">"Remove domain"</button></div>
                </Form>
            </Section>
        }
    })
}

#[component]
fn State(domain: Domain) -> impl IntoView {
    let (caller, Domain { host, verified, record_name, record_value, certificate_expires_at, certificate_problem, .. }) =
        (caller(), domain);
    let record = |kind: &'static str, name: String, value: String| view! { <li><div><b>{kind} " " {name}</b> <p><code>{value}</code></p></div></li> };
    let pointer = record("CNAME", host.clone(), caller.hopline.site.host().to_owned());
    let (title, lead) = match verified {
        true => {
            ("Verified", "Keep the name pointed here. For a bare domain, copy that host's A and AAAA records instead.")
        }
        false => (
            "Prove that it is yours",
            "Add these DNS records, or ask an admin to grant it. For a bare domain, use A and AAAA in place of CNAME.",
        ),
    };
    let certificate = certificate_expires_at
        .map(|at| format!("Its certificate ends {}, and is renewed before.", caller.when(at.as_millisecond())));
    view! {
        <Section title lead>
            <ul class="entries">{pointer} {(!verified).then(|| record("TXT", record_name, record_value))}</ul>
            {certificate.map(|text| view! { <p class="note">{text}</p> })}
            {certificate_problem.map(|why| view! { <p class="banner bad">"It got no certificate: " {why}</p> })}
            {(!verified).then(|| view! { <Act action=VerifyDomain::PATH with=vec![("host", host)] class="button primary">"Check the record"</Act> })}
        </Section>
    }
}

#[component]
fn OptionsForm(domain: Domain) -> impl IntoView {
    let (own, host) = (domain.options, domain.host);
    let (has_style, has_files) =
        (own.codes.is_some(), own.apple_association.is_some() || own.android_association.is_some());
    let style = |CodeStyle { kind, length, alphabet }| {
        (Some(<&str>::from(kind).to_owned()), length.map(|length| length.to_string()), Some(alphabet.name().to_owned()))
    };
    let (kind, length, alphabet) = own.codes.map(style).unwrap_or_default();
    view! {
        <Form action=SaveDomain::PATH>
            <Kept name="host" value=host />
            <Field name="form[root_url]" label="The bare domain leads to" kind="url" value=own.root_url />
            <Field name="form[not_found_url]" label="An unknown code leads to" kind="url" value=own.not_found_url />
            <Fold summary="Style of new codes" open=has_style>
                <Select name="form[kind]" label="Kind" options=options(&KINDS) value=kind />
                <Field name="form[length]" label="Least length" kind="number" value=length hint="Blank is 7 if random, 1 if compact." />
                <Field name="form[alphabet]" label="Alphabet" value=alphabet placeholder="base62"
                    hint="base62, lowercase, clear (no look-alikes), or your own characters." />
            </Fold>
            <Fold summary="App association files" open=has_files>
                <TextArea name="form[apple_association]" label="iOS" value=own.apple_association hint="The JSON of apple-app-site-association." />
                <TextArea name="form[android_association]" label="Android" value=own.android_association hint="The JSON of assetlinks.json." />
            </Fold>
            <div class="buttons"><button class="button primary">"Save"</button></div>
        </Form>
    }
}

#[server(prefix = "/app/do", endpoint = "add-domain")]
async fn add_domain(host: String) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    Ok(Done::go(domain_path(&hopline.add_domain(&actor, &host).await?.host)))
}

#[server(prefix = "/app/do", endpoint = "verify-domain")]
async fn verify_domain(host: String) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    hopline.verify_domain(&actor, &host).await?;
    Ok(Done::stay().saying("It is verified. You can make links on it."))
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct DomainForm {
    root_url: String,
    not_found_url: String,
    apple_association: String,
    android_association: String,
    kind: String,
    length: String,
    alphabet: String,
}

#[server(prefix = "/app/do", endpoint = "save-domain")]
async fn save_domain(host: String, form: DomainForm) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    let alphabet = (!form.alphabet.trim().is_empty())
        .then(|| form.alphabet.parse())
        .transpose()
        .map_err(|why| Problem::invalid("alphabet", format!("Here, {why}.")))?;
    let (kind, length) = (form.kind.parse().ok(), parse_number("length", &form.length)?);
    let is_own_style =
        kind.is_some() || length.is_some() || alphabet.as_ref().is_some_and(|alphabet| *alphabet != Default::default());
    let codes = Some(is_own_style.then(|| CodeStyle {
        kind: kind.unwrap_or_default(),
        length,
        alphabet: alphabet.unwrap_or_default(),
    }));
    let [root_url, not_found_url, apple_association, android_association] =
        [form.root_url, form.not_found_url, form.apple_association, form.android_association]
            .map(|text| Some(Some(text)));
    hopline
        .edit_domain(
            &actor,
            &host,
            DomainPatch { root_url, not_found_url, apple_association, android_association, codes },
        )
        .await?;
    Ok(Done::stay().saying("The domain is saved."))
}

#[server(prefix = "/app/do", endpoint = "remove-domain")]
async fn remove_domain(host: String, confirmation: String) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    confirm(&confirmation, &host)?;
    hopline.remove_domain(&actor, &host).await?;
    Ok(Done::go("/app/settings/domains").saying("The domain is removed."))
}
