//! Renewing certificates: when the authority suggests, and visibly when it fails.

use hopline_testkit::{Client, Dns, Pebble, RenewalInfo, Reply, eventually, free_port};
use jiff::ToSpan;

use crate::{page_form::PageForm, support::*};

const HOST: &str = "hop.example.org";
const HOUR: u64 = 3600;

struct Secured {
    site: TestSite,
    authority: RenewalInfo,
    pebble: Pebble,
    port: u16,
    _dns: Dns,
}

impl Secured {
    fn start(is_reachable: bool) -> Self {
        let (dns, [plain, closed, port]) = (Dns::start(), [(); 3].map(|()| free_port()));
        let pebble = Pebble::start(&dns, if is_reachable { plain } else { closed });
        let authority = RenewalInfo::start(&pebble);
        let site = TestSite::with(&[
            &authority.flags[0],
            &authority.flags[1],
            &format!("--base-url=https://{HOST}"),
            &format!("--listen=127.0.0.1:{plain}"),
            &format!("--https-listen=127.0.0.1:{port}"),
            "--metrics-listen=127.0.0.1:0",
        ]);
        Self { site, authority, pebble, port, _dns: dns }
    }

    /// Of the certificate that a visitor gets.
    fn serial(&self) -> Option<String> {
        self.pebble.visit(HOST, self.port).1
    }

    /// A page, or the answer to its form. Both are served only by HTTPS.
    fn browse(&self, path: &str, form: &[(&str, &str)]) -> String {
        let fields = form.iter().flat_map(|(name, value)| ["--data-urlencode".to_owned(), format!("{name}={value}")]);
        let output = self.pebble.curl(HOST, self.port, path).arg("--fail").args(fields).output().unwrap();
        assert!(output.status.success(), "{path}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// In hours from now.
    fn suggest(&self, window: [i64; 2]) {
        self.authority.state().window =
            Some(window.map(|hours| (self.site.hopline.clock.timestamp() + hours.hours()).to_string()));
    }

    /// Lets time pass and a worker run the job. Says whether it counts as failing.
    fn run_job_after(&self, seconds: u64) -> bool {
        const JOB: &str = "name = 'renew_certificates'";
        self.site.advance(seconds);
        let runs = self.site.rows::<i64>(&format!("UPDATE jobs SET due_at = 0 WHERE {JOB} RETURNING runs"))[0];
        let done = format!("SELECT finished_at, failed_at FROM jobs WHERE {JOB} AND runs > {runs} AND held_until = 0");
        let (finished_at, failed_at): (Option<i64>, Option<i64>) =
            eventually("the job has run", || self.site.rows(&done).pop());
        failed_at > finished_at
    }

    fn metric(&self, sample: &str) -> Option<i64> {
        let text = Client::new(&format!("http://{}", self.site.hopline.settings.metrics_listen.unwrap()))
            .get("/metrics")
            .text();
        text.lines().find_map(|line| line.strip_prefix(sample)?.trim().parse().ok())
    }
}

#[test]
#[ignore = "needs pebble"]
fn a_certificate_is_renewed_in_the_window_that_its_authority_suggests() {
    let secured = Secured::start(true);
    let (first, asked) = (secured.serial(), || secured.authority.state().asked.clone());
    assert!(first.is_some() && !secured.run_job_after(0));
    // An answer that cannot be used changes nothing, and the next question waits six hours.
    secured.suggest([-1, -2]);
    assert!(!secured.run_job_after(5 * HOUR) && asked().len() == 1);
    assert!(!secured.run_job_after(HOUR) && asked().len() == 2 && secured.serial() == first);

    secured.suggest([10, 11]);
    assert!(!secured.run_job_after(6 * HOUR) && asked().len() == 3);
    assert!(!secured.run_job_after(HOUR) && asked().len() == 3, "Retry-After is two hours");
    assert!(!secured.run_job_after(2 * HOUR) && asked().len() == 4 && secured.serial() == first);
    assert!(!secured.run_job_after(2 * HOUR) && secured.serial() != first);
    let replaced = secured.authority.state().replaced.clone();
    assert_eq!((secured.pebble.orders(), &replaced[..]), (2, &asked()[..1]));

    // The window is now past for the new one too, which must not be renewed over and over.
    assert!(!secured.run_job_after(0) && secured.pebble.orders() == 2);
    let newest = asked().pop();
    secured.authority.state().replaced.extend(newest);
    assert!(!secured.run_job_after(HOUR) && secured.pebble.orders() == 3, "it is ordered without naming the old one");
}

#[test]
#[ignore = "needs pebble"]
fn a_failed_renewal_stays_a_failure_and_backs_off_until_one_succeeds() {
    let secured = Secured::start(true);
    let (first, expiry) = (secured.serial(), r#"hopline_certificate_expiry_timestamp_seconds{hosts="base"}"#);
    let years_left = (secured.metric(expiry).unwrap() - jiff::Timestamp::now().as_second()) / (364 * 86_400);
    assert_eq!((years_left, secured.metric("hopline_certificates_failing")), (5, Some(0)));
    secured.site.instance.run(&["user", "create", "admin@example.com", "--admin"]);
    let link = secured.site.instance.run(&["user", "reset-link", "admin@example.com"]);
    secured.browse(
        path_of(&link),
        &[("_action", "/app/do/reset-password"), ("token", token_of(&link)), ("password", PASSWORD)],
    );

    secured.authority.state().refuses_orders = true;
    secured.suggest([-2, -1]);
    assert!(secured.run_job_after(6 * HOUR));
    let orders = || secured.site.rows::<i64>("SELECT failures FROM certificates WHERE expires_at IS NOT NULL")[0];
    for (minutes, expected) in [(2, 1), (14, 2), (16, 2), (15, 3), (55, 3), (6, 4)] {
        assert!(secured.run_job_after(60 * minutes));
        assert_eq!(orders(), expected);
    }
    assert_eq!((secured.serial(), secured.metric("hopline_certificates_failing")), (first.clone(), Some(1)));
    assert!(secured.browse("/app/admin", &[]).contains("The certificate for hop.example.org cannot be renewed"));
    assert!(secured.browse("/app/admin/jobs", &[]).contains("too many new orders recently"));

    secured.authority.state().refuses_orders = false;
    let page = Reply { status: 200, headers: Default::default(), body: secured.browse("/app/admin/jobs", &[]).into() };
    let form = PageForm::of(&page, "retry-certificate", &[]);
    at_once(2, |_| {
        secured.browse("/app/admin/jobs", &["_action", "_token", "host"].map(|name| (name, form.value(name))))
    });
    assert!(!secured.run_job_after(0) && secured.serial() != first && secured.pebble.orders() == 2);
    assert!(!secured.browse("/app/admin", &[]).contains("cannot be renewed"));
    assert_eq!((orders(), secured.metric("hopline_certificates_failing")), (0, Some(0)));
}

#[test]
#[ignore = "needs pebble"]
fn a_first_order_that_fails_is_tried_again_by_the_job_and_not_by_each_visitor() {
    let secured = Secured::start(false);
    assert_eq!([secured.serial(), secured.serial()], [None, None]);
    assert!(secured.run_job_after(0) && secured.pebble.orders() == 1);
    assert!(secured.run_job_after(HOUR / 4) && secured.pebble.orders() == 2);
    assert_eq!(secured.metric("hopline_certificates_failing"), Some(1));
}

#[test]
#[ignore = "needs pebble"]
fn a_renewal_that_no_worker_takes_counts_as_failing_and_a_lost_account_is_made_anew() {
    let secured = Secured::start(true);
    let first = secured.serial();
    secured.site.rows::<i64>(&format!("UPDATE jobs SET due_at = {}", i64::MAX));
    secured.site.rows::<i64>("UPDATE certificates SET order_at = 0");
    assert_eq!(secured.metric("hopline_certificates_failing"), Some(1));
    secured.authority.state().has_lost_accounts = true;
    assert!(!secured.run_job_after(0) && secured.serial() != first);
}
