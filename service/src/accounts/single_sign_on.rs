//! Signing in at an OpenID Connect provider, by the code flow with PKCE.

use std::time::Duration;

use hopline_domain::{Problem, ProblemCode, accounts::Email};
use openidconnect::{
    AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointMaybeSet, EndpointNotSet, EndpointSet, HttpRequest,
    HttpResponse, IssuerUrl, Nonce, OAuth2TokenResponse, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, Scope,
    core::{CoreAuthenticationFlow, CoreClient, CoreProviderMetadata, CoreUserInfoClaims},
};
use sea_orm::EntityTrait;
use serde::{Deserialize, Serialize};

use super::{Actor, Browser, SecondStep, register::user_by_email, rows::user};
use crate::{
    Error, Hopline, Result, Settings, StartError,
    clock::MINUTE,
    db::{Sql, sql},
    limits::Rule,
    outbound,
};

const STEPS_A_MINUTE: u32 = 120;

type Client =
    CoreClient<EndpointSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointMaybeSet, EndpointMaybeSet>;

pub(crate) struct Provider {
    issuer: IssuerUrl,
    id: ClientId,
    secret: Option<ClientSecret>,
    http: reqwest::Client,
}

/// What the browser keeps while it is at the provider. It ties the answer to the browser that asked.
#[derive(Serialize, Deserialize)]
pub struct Departure {
    state: CsrfToken,
    nonce: Nonce,
    verifier: PkceCodeVerifier,
}

struct Identity {
    subject: String,
    /// Only one that the provider has verified.
    email: Option<Email>,
}

impl Provider {
    pub fn from_settings(settings: &Settings) -> Result<Option<Self>, StartError> {
        let Some(issuer) = settings.oidc_issuer.clone() else { return Ok(None) };
        let issuer = IssuerUrl::new(issuer).map_err(|cause| StartError::setting("HOPLINE_OIDC_ISSUER", cause))?;
        let id = settings
            .oidc_client_id
            .clone()
            .ok_or_else(|| StartError::setting("HOPLINE_OIDC_CLIENT_ID", "single sign-on needs it"))?;
        let http = outbound::client_builder().timeout(Duration::from_secs(10)).build().map_err(Error::internal)?;
        Ok(Some(Self {
            issuer,
            id: ClientId::new(id),
            secret: settings.oidc_client_secret()?.map(ClientSecret::new),
            http,
        }))
    }

    fn http(
        &self,
    ) -> impl Fn(HttpRequest) -> futures_util::future::BoxFuture<'static, reqwest::Result<HttpResponse>> + use<> {
        let client = self.http.clone();
        move |request| {
            let client = client.clone();
            Box::pin(async move {
                let reply = client.execute(request.try_into()?).await?;
                let mut response = HttpResponse::default();
                (*response.status_mut(), *response.headers_mut()) = (reply.status(), reply.headers().clone());
                *response.body_mut() = reply.bytes().await?.into();
                Ok(response)
            })
        }
    }

    async fn identity(&self, client: Client, departure: Departure, code: String) -> Result<Identity, Problem> {
        let http = self.http();
        let exchange =
            client.exchange_code(AuthorizationCode::new(code)).map_err(failed)?.set_pkce_verifier(departure.verifier);
        let tokens = exchange.request_async(&http).await.map_err(failed)?;
        let token =
            tokens.extra_fields().id_token().ok_or_else(|| failed(std::io::Error::other("it sent no ID token")))?;
        let claims = token.claims(&client.id_token_verifier(), &departure.nonce).map_err(failed)?;
        let (mut email, mut is_verified) = (claims.email().cloned(), claims.email_verified());
        // Providers may keep the address out of the token.
        if is_verified.is_none()
            && let Ok(request) = client.user_info(tokens.access_token().clone(), Some(claims.subject().clone()))
        {
            let info: CoreUserInfoClaims = request.request_async(&http).await.map_err(failed)?;
            (email, is_verified) = (info.email().cloned(), info.email_verified());
        }
        Ok(Identity {
            subject: claims.subject().to_string(),
            email: email.filter(|_| is_verified == Some(true)).and_then(|email| Email::parse(&email).ok()),
        })
    }
}

fn failed(cause: impl std::error::Error) -> Problem {
    let causes = std::iter::successors(Some(&cause as &dyn std::error::Error), |cause| cause.source());
    tracing::warn!("single sign-on failed: {}", Vec::from_iter(causes.map(ToString::to_string)).join(": "));
    ProblemCode::Unavailable.because("Single sign-on failed. Try again; the server's log has the cause.")
}

impl Hopline {
    pub fn has_single_sign_on(&self) -> bool {
        self.provider.is_some()
    }

    /// Reads the provider's settings and keys anew, so that a changed key is never missed.
    async fn provider_client(&self, browser: &Browser) -> Result<(&Provider, Client), Problem> {
        let provider = self
            .provider
            .as_ref()
            .ok_or_else(|| ProblemCode::NotFound.because("This instance has no single sign-on."))?;
        self.spend(
            &[Rule {
                subject: format!("sso:{}", self.limiter.address(browser.visitor.address)),
                limit: STEPS_A_MINUTE,
                length: MINUTE,
            }],
            1,
            "steps of single sign-on",
        )
        .await?;
        let metadata =
            CoreProviderMetadata::discover_async(provider.issuer.clone(), &provider.http()).await.map_err(failed)?;
        let back = RedirectUrl::new(format!("{}/app/sso/back", self.site.origin())).map_err(failed)?;
        Ok((
            provider,
            CoreClient::from_provider_metadata(metadata, provider.id.clone(), provider.secret.clone())
                .set_redirect_uri(back),
        ))
    }

    /// Where to send the browser.
    pub async fn leave_for_provider(&self, browser: &Browser) -> Result<(String, Departure)> {
        let ((_, client), (challenge, verifier)) =
            (self.provider_client(browser).await?, PkceCodeChallenge::new_random_sha256());
        let request =
            client.authorize_url(CoreAuthenticationFlow::AuthorizationCode, CsrfToken::new_random, Nonce::new_random);
        let (url, state, nonce) = request.add_scope(Scope::new("email".to_owned())).set_pkce_challenge(challenge).url();
        Ok((url.into(), Departure { state, nonce, verifier }))
    }

    /// Signs the browser in or, if it is already, joins the identity to its account. An `invitation` admits a newcomer.
    pub async fn return_from_provider(
        &self,
        actor: &Actor,
        browser: &Browser,
        departure: Departure,
        [state, code]: [String; 2],
        invitation: Option<&str>,
    ) -> Result<SecondStep> {
        if *departure.state.secret() != state {
            return Err(ProblemCode::Conflict.because("This sign-in was started elsewhere. Start it again.").into());
        }
        let (provider, client) = self.provider_client(browser).await?;
        let (identity, issuer) = (provider.identity(client, departure, code).await?, provider.issuer.as_str());
        if let Ok(user) = actor.user() {
            self.check_fresh(user).await?;
        }
        let is_invited = match invitation {
            Some(token) => self.invitation(token).await.is_ok(),
            None => false,
        };
        let mut change = self.begin_change(0).await?;
        let known: Option<i64> = change
            .db
            .optional(sql!(
                "SELECT user_id FROM identities WHERE issuer = $1 AND subject = $2",
                issuer,
                &identity.subject
            ))
            .await?;
        let refuse = |why: &str| Err(ProblemCode::Forbidden.because(why).into());
        let user_id = match (known, actor.user().ok(), identity.email) {
            (Some(known), Some(user), _) if known != user.id => {
                return refuse("That identity belongs to another account.");
            }
            (Some(id), ..) | (None, Some(&super::User { id, .. }), _) => id,
            (None, None, None) => {
                return refuse(
                    "Your provider has not verified your e-mail address. If you have an account, sign in with its password, and connect it under Account.",
                );
            }
            (None, None, Some(email)) => match user_by_email(&change.db, &email).await? {
                Some(user) if user.is_email_vouched => {
                    // The provider may have given a former user's address to someone new.
                    let other =
                        sql!("SELECT subject FROM identities WHERE user_id = $1 AND issuer = $2", user.id, issuer);
                    if change.db.optional::<String>(other).await?.is_some() {
                        return refuse("The account with this address belongs to another identity. Ask an admin.");
                    }
                    user.id
                }
                // Anyone could have signed up under this address, and be waiting for its owner.
                Some(_) => {
                    return refuse(
                        "An account has this address, but nobody has verified that. Sign in with its password, and connect it under Account.",
                    );
                }
                None if self.settings.oidc_sign_up || self.is_sign_up_open() || is_invited => {
                    let user = self.insert_user(&change, &email, None, false, true).await?;
                    self.settle_newcomer(&mut change, &user, &browser.visitor, is_invited, !self.settings.oidc_sign_up)
                        .await?;
                    user.id
                }
                None => return refuse("You have no account here. Ask for an invitation."),
            },
        };
        change
            .db
            .run(sql!(
                "INSERT INTO identities VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
                issuer,
                identity.subject,
                user_id
            ))
            .await?;
        let user = user::Entity::find_by_id(user_id)
            .one(&change.db)
            .await?
            .ok_or_else(|| Error::internal("an identity has no account"))?;
        self.commit(change).await?;
        if actor.user().is_ok() { Ok(None) } else { self.let_in(browser, &user).await }
    }

    /// Only for an account that keeps its password as a way in.
    pub async fn disconnect_identity(&self, actor: &Actor, password: &str) -> Result<()> {
        let user = self.confirm_password(actor.user()?, password).await?;
        if user.password_hash.is_none() {
            return Err(ProblemCode::Conflict.because("Set a password first.").into());
        }
        let db = self.db.begin().await?;
        db.run(sql!("DELETE FROM identities WHERE user_id = $1", user.id)).await?;
        // Or the next sign-in there would join it again.
        db.run(sql!("UPDATE users SET is_email_vouched = false WHERE id = $1", user.id)).await?;
        Ok(db.commit().await?)
    }
}
