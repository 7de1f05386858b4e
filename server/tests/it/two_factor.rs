use hopline_testkit::Client;
use totp_rs::{Builder, Secret};

use crate::support::*;

const PAGE: &str = "/app/settings/account/two-factor";

pub fn code(site: &TestSite, secret: &str) -> String {
    Builder::new()
        .with_secret(Secret::try_from_base32(secret).unwrap())
        .build_noncompliant()
        .generate(site.hopline.clock.now() as u64 / 1000)
        .to_string()
}

/// Returns the secret and the recovery codes.
fn enrol(site: &TestSite) -> (String, String) {
    let browser = site.signed_in(OWNER);
    let secret = shown(browser.get(PAGE));
    let add = |code: &str| {
        browser.submit(PAGE, "add-two-factor", &[("secret", &secret), ("code", code), ("current_password", PASSWORD)])
    };
    assert_eq!(shown(add("00000x").expect(400)), secret);
    let codes = shown(add(&code(site, &secret)).expect(200));
    (secret, codes)
}

/// A browser that has given the password, and the page that asks for its code.
fn halfway(site: &TestSite) -> (Client, String) {
    let browser = site.visitor();
    let page = browser
        .submit("/app/sign-in", "sign-in", &[("email", OWNER), ("password", PASSWORD)])
        .expect(303)
        .header("location")
        .to_owned();
    assert!(!is_signed_in(&browser));
    (browser, page)
}

fn enter((browser, page): &(Client, String), code: &str) -> u16 {
    browser.submit(page, "enter-code", &[("token", &token_of(page)[..32]), ("code", code)]).status
}

#[test]
fn each_code_and_each_recovery_code_works_once() {
    let site = TestSite::start();
    let (secret, recovery) = enrol(&site);
    let (first, recovery) = (halfway(&site), recovery.lines().next().unwrap().to_uppercase());
    assert_eq!(enter(&first, &code(&site, &secret)[..5]), 400);
    site.advance(60);
    let current = code(&site, &secret);
    assert_eq!((enter(&first, &current), is_signed_in(&first.0)), (303, true));
    let second = halfway(&site);
    assert_eq!(
        [enter(&second, &current), enter(&second, &recovery), enter(&halfway(&site), &recovery)],
        [400, 303, 400]
    );
}

#[test]
fn codes_cannot_be_guessed_and_a_password_reset_does_not_skip_them() {
    let site = TestSite::start();
    enrol(&site);
    assert!(!is_signed_in(&site.signed_in(OWNER)));
    let waiting = halfway(&site);
    assert_eq!([(); 6].map(|()| enter(&waiting, "12345")), [400, 400, 400, 400, 400, 429]);
    site.instance.run(&["user", "reset-two-factor", OWNER]);
    assert!(is_signed_in(&site.signed_in(OWNER)));
}

#[test]
fn the_setup_link_does_not_skip_the_code() {
    let site = TestSite::start();
    let (_, recovery) = enrol(&site);
    let (browser, link) = (site.visitor(), site.setup_link());
    let fields = [("setup", token_of(&link)), ("email", OWNER), ("password", PASSWORD)];
    let page = browser.submit(path_of(&link), "register", &fields).expect(303).header("location").to_owned();
    assert!(!is_signed_in(&browser));
    let waiting = (browser, page);
    assert_eq!((enter(&waiting, recovery.lines().next().unwrap()), waiting.0.get("/app/admin").status), (303, 200));
}
