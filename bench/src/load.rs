//! wrk, on the other core.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use hopline_testkit::command;
use tempfile::NamedTempFile;

const LOAD_CORE: Option<u8> = Some(1);

pub struct Load {
    script: String,
    connections: u32,
    arguments: Vec<String>,
    /// Whether every answer must be a refusal, instead of none.
    is_refused: bool,
}

pub struct Outcome {
    pub requests: f64,
    pub seconds: f64,
    pub p99_ms: f64,
}

impl Outcome {
    pub fn rate(&self) -> f64 {
        self.requests / self.seconds
    }
}

impl Load {
    /// In a crowd, every click comes from a new address.
    pub fn visits(codes: &Path, is_crowd: bool) -> Self {
        let arguments = [codes.display().to_string()].into_iter().chain(is_crowd.then(|| "crowd".into())).collect();
        Self { script: include_str!("../visits.lua").into(), connections: 64, arguments, is_refused: false }
    }

    /// A crowd at up to `rate` a second. Each connection pauses between its requests.
    pub fn paced(codes: &Path, rate: u32) -> Self {
        let visits = Self::visits(codes, true);
        Self { script: format!("{}function delay() return 10 end\n", visits.script), connections: rate / 100, ..visits }
    }

    pub fn creates(key: &str) -> Self {
        Self::creates_by(vec![
            "/api/v1/urls".to_owned(),
            format!("Authorization: Bearer {key}"),
            r#"{"long_url": "URL"}"#.to_owned(),
        ])
    }

    /// A path, a header and a body.
    pub fn creates_by(arguments: Vec<String>) -> Self {
        Self { script: include_str!("../creates.lua").into(), connections: 16, arguments, is_refused: false }
    }

    pub fn unknown_codes() -> Self {
        Self { script: include_str!("../unknown.lua").into(), connections: 64, arguments: Vec::new(), is_refused: true }
    }

    pub fn sign_ins() -> Self {
        Self {
            script: include_str!("../sign-ins.lua").into(),
            connections: 500,
            arguments: Vec::new(),
            is_refused: true,
        }
    }

    pub fn run(&self, origin: &str, seconds: u32) -> Result<Outcome> {
        let script = NamedTempFile::new()?;
        std::fs::write(&script, [&self.script, include_str!("../report.lua")].concat())?;
        let mut wrk = command("wrk", LOAD_CORE);
        wrk.args(["-t1", &format!("-c{}", self.connections), &format!("-d{seconds}s"), "--timeout=10s", "-s"]);
        let output = wrk.arg(script.path()).args([origin, "--"]).args(&self.arguments).output()?;
        let printed = String::from_utf8(output.stdout)?;
        let line = printed.lines().find_map(|line| line.strip_prefix("result ")).context("wrk gave no result")?;
        let numbers = line.split(' ').map(str::parse).collect::<Result<Vec<f64>, _>>()?;
        ensure!(
            numbers[3] == 0.0 && numbers[4] == if self.is_refused { numbers[0] } else { 0.0 },
            "some requests failed:\n{printed}"
        );
        Ok(Outcome { requests: numbers[0], seconds: numbers[1] / 1e6, p99_ms: numbers[2] / 1e3 })
    }
}
