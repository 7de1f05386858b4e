//! Asking an OpenID Connect provider who someone is, by the code flow with PKCE.

use std::{io, time::Duration};

use futures_util::future::BoxFuture;
use hopline_domain::{Problem, ProblemCode, accounts::Email, links::Site};
use openidconnect::{
    AdditionalClaims, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndUserEmail, EndpointMaybeSet,
    EndpointNotSet, EndpointSet, HttpRequest, HttpResponse, IdToken, IdTokenClaims, IssuerUrl, Nonce,
    OAuth2TokenResponse, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, Scope,
    core::{
        CoreAuthenticationFlow, CoreClient, CoreGenderClaim, CoreJweContentEncryptionAlgorithm,
        CoreJwsSigningAlgorithm, CoreProviderMetadata, CoreUserInfoClaims,
    },
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Error, Settings, StartError, outbound};

type Client =
    CoreClient<EndpointSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointMaybeSet, EndpointMaybeSet>;
type Token = IdToken<EntraClaims, CoreGenderClaim, CoreJweContentEncryptionAlgorithm, CoreJwsSigningAlgorithm>;
type Claims = IdTokenClaims<EntraClaims, CoreGenderClaim>;

pub(crate) struct Provider {
    pub(super) issuer: IssuerUrl,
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

/// The query that the provider sends the browser back with.
#[derive(Deserialize)]
pub struct Callback {
    #[serde(default)]
    state: String,
    code: Option<String>,
    error: Option<String>,
    error_description: Option<String>,
}

pub(super) struct Identity {
    pub subject: String,
    pub email: Option<Email>,
    /// Whether the provider says that the address is theirs.
    pub is_verified: bool,
}

/// Microsoft Entra never sends `email_verified`.
#[derive(Debug, Serialize, Deserialize)]
struct EntraClaims {
    /// "E-mail domain owner verified". It is documented as a boolean, and also arrives as `"1"`.
    xms_edov: Option<Value>,
}

impl AdditionalClaims for EntraClaims {}

impl Callback {
    fn code_for(self, departure: &Departure) -> Result<String, Problem> {
        if *departure.state.secret() != self.state {
            return Err(ProblemCode::Conflict.because("This sign-in was started elsewhere. Start it again."));
        }
        self.code.ok_or_else(|| match self.error.filter(|error| error != "access_denied") {
            None => ProblemCode::Forbidden.because("Your provider did not sign you in."),
            Some(error) => {
                let answer = format!("{error:.100} {:.500}", self.error_description.unwrap_or_default());
                failed(io::Error::other(format!("the provider answered {answer:?}")))
            }
        })
    }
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

    /// Where to send the browser.
    pub(super) async fn authorization_url(&self, site: &Site) -> Result<(String, Departure), Problem> {
        let (client, (challenge, verifier)) = (self.client(site).await?, PkceCodeChallenge::new_random_sha256());
        let request =
            client.authorize_url(CoreAuthenticationFlow::AuthorizationCode, CsrfToken::new_random, Nonce::new_random);
        let (url, state, nonce) = request.add_scope(Scope::new("email".to_owned())).set_pkce_challenge(challenge).url();
        Ok((url.into(), Departure { state, nonce, verifier }))
    }

    /// Redeems the code that the browser came back with.
    pub(super) async fn identity(
        &self,
        site: &Site,
        departure: Departure,
        callback: Callback,
    ) -> Result<Identity, Problem> {
        let code = callback.code_for(&departure)?;
        let (client, http) = (self.client(site).await?, self.http());
        let exchange =
            client.exchange_code(AuthorizationCode::new(code)).map_err(failed)?.set_pkce_verifier(departure.verifier);
        let tokens = exchange.request_async(&http).await.map_err(failed)?;
        let token = tokens.extra_fields().id_token().ok_or_else(|| failed(io::Error::other("it sent no ID token")))?;
        let token: Token = token.to_string().parse().map_err(failed)?;
        let claims = self.verify(&client, token, &departure.nonce)?;

        let identity = |email: Option<&EndUserEmail>, is_verified: Option<bool>| Identity {
            subject: claims.subject().to_string(),
            email: email.and_then(|email| Email::parse(email).ok()),
            is_verified: is_verified == Some(true),
        };
        let by_domain = claims.additional_claims().xms_edov.as_ref();
        let is_verified =
            claims.email_verified().or(by_domain.map(|flag| *flag == true || *flag == "1" || *flag == "true"));
        // Zitadel, among others, keeps the address out of the token.
        if (claims.email().is_none() || is_verified.is_none())
            && let Ok(request) = client.user_info(tokens.access_token().clone(), Some(claims.subject().clone()))
        {
            let info: CoreUserInfoClaims = request.request_async(&http).await.map_err(failed)?;
            if info.email().is_some() {
                return Ok(identity(info.email(), info.email_verified()));
            }
        }
        Ok(identity(claims.email(), is_verified))
    }

    /// Zitadel lists a project and all its applications as audiences. `azp` then says which one the token was made for.
    fn verify(&self, client: &Client, token: Token, nonce: &Nonce) -> Result<Claims, Problem> {
        let verifier = client.id_token_verifier().set_other_audience_verifier_fn(|_| true);
        let claims = token.into_claims(&verifier, nonce).map_err(failed)?;
        if claims.authorized_party().map_or(claims.audiences().len() == 1, |party| *party == self.id) {
            Ok(claims)
        } else {
            Err(failed(io::Error::other("the ID token does not name this client as its authorized party (azp)")))
        }
    }

    /// Reads the provider's settings and keys anew, so that a changed key is never missed.
    async fn client(&self, site: &Site) -> Result<Client, Problem> {
        let metadata = CoreProviderMetadata::discover_async(self.issuer.clone(), &self.http()).await.map_err(failed)?;
        let back = RedirectUrl::new(format!("{}/app/sso/back", site.origin())).map_err(failed)?;
        Ok(CoreClient::from_provider_metadata(metadata, self.id.clone(), self.secret.clone()).set_redirect_uri(back))
    }

    fn http(&self) -> impl Fn(HttpRequest) -> BoxFuture<'static, reqwest::Result<HttpResponse>> + use<> {
        let client = self.http.clone();
        move |request| {
            let client = client.clone();
            Box::pin(async move {
                let reply = client.execute(request.try_into()?).await?;
                let mut response = HttpResponse::default();
                (*response.status_mut(), *response.headers_mut()) = (reply.status(), reply.headers().clone());
                *response.body_mut() = match &*reply.bytes().await? {
                    // Authentik's key set when it signs with the client secret. The library insists on a list.
                    b"{}" => br#"{"keys": []}"#.into(),
                    body => body.into(),
                };
                Ok(response)
            })
        }
    }
}

fn failed(cause: impl std::error::Error) -> Problem {
    let causes = std::iter::successors(Some(&cause as &dyn std::error::Error), |cause| cause.source());
    tracing::warn!("single sign-on failed: {}", Vec::from_iter(causes.map(ToString::to_string)).join(": "));
    ProblemCode::Unavailable.because("Single sign-on failed. Try again; the server's log has the cause.")
}
