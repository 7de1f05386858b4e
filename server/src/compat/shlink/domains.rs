use axum::Json;
use hopline_domain::{
    Problem,
    accounts::Permission,
    domains::{DomainOptions, DomainPatch},
};
use serde_json::{Value, json};

use super::{Answer, Call, Kind, Refusal};
use crate::compat::input::Input;

/// Clients may call the instance's own host `DEFAULT`, where Hopline leaves it blank.
pub fn host(name: &str) -> &str {
    if name == "DEFAULT" { "" } else { name }
}

pub fn named_in(input: &Input) -> Result<Option<String>, Problem> {
    Ok(input.text("domain")?.map(|name| host(&name).to_owned()))
}

pub async fn list(Call { hopline, actor, .. }: Call) -> Answer {
    let (custom, none) = (hopline.domains(&actor).await?, DomainOptions::default());
    let verified = custom.iter().filter(|domain| domain.verified).map(|domain| (&*domain.host, false, &domain.options));
    let all = [(hopline.site.authority(), true, &none)].into_iter().chain(verified);
    let data = all.map(
        |(host, is_default, options)| json!({"domain": host, "isDefault": is_default, "redirects": redirects(options)}),
    );
    Ok(Json(json!({"domains": {"data": Vec::from_iter(data), "defaultRedirects": redirects(&none)}})))
}

pub async fn set_redirects(Call { hopline, actor, body, .. }: Call) -> Answer {
    actor.require(Permission::ManageWorkspace)?;
    let name = body.required("domain")?;
    if host(&name).is_empty() || name.eq_ignore_ascii_case(hopline.site.authority()) {
        return Err(
            Problem::invalid("domain", "Only a custom domain has redirects. This one serves Hopline's pages.").into()
        );
    }
    let unknown_code = body.change("invalidShortUrlRedirect", Input::text)?;
    let not_found_url = match (unknown_code, body.change("regular404Redirect", Input::text)?) {
        (Some(Some(one)), Some(Some(other))) if one != other => {
            let why = "Unknown codes and other unknown paths lead to one address. Give the same for both, or only one.";
            return Err(Problem::invalid("regular404Redirect", why).into());
        }
        // An address wins over a null, and a null over nothing.
        (one, other) => one.max(other),
    };
    let patch =
        DomainPatch { root_url: body.change("baseUrlRedirect", Input::text)?, not_found_url, ..DomainPatch::default() };
    let edited = hopline.edit_domain(&actor, &name, patch).await;
    let domain =
        edited.map_err(|error| Refusal::from(error).or_missing(Kind::DomainNotFound, json!({"authority": name})))?;
    Ok(Json(redirects(&domain.options)))
}

fn redirects(options: &DomainOptions) -> Value {
    json!({
        "baseUrlRedirect": options.root_url,
        "regular404Redirect": options.not_found_url,
        "invalidShortUrlRedirect": options.not_found_url,
    })
}
