//! The same loads on another server, which is already running on core 0 of this machine.

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::{Figure, Options, load::Load, median, rig::nginx};

#[derive(clap::Args)]
#[group(skip)]
pub struct Peer {
    /// For the part `peer`: the other server's port on 127.0.0.1.
    #[arg(long)]
    peer_port: Option<u16>,
    /// A file of its codes, one on each line.
    #[arg(long)]
    peer_codes: Option<PathBuf>,
    /// How to make a link there. URL and CODE in the body are filled in.
    #[arg(long, num_args = 3, value_names = ["PATH", "HEADER", "BODY"])]
    peer_create: Vec<String>,
}

pub fn measure(options: &Options) -> Result<Vec<Figure>> {
    let Peer { peer_port, peer_codes, peer_create } = &options.peer;
    let (origin, codes) = (
        format!("http://127.0.0.1:{}", peer_port.context("give --peer-port")?),
        peer_codes.as_ref().context("give --peer-codes")?,
    );
    let creates = (!peer_create.is_empty()).then(|| ("single creates", Load::creates_by(peer_create.clone())));
    let loads = [("redirects", Load::visits(codes, false)), ("unknown codes", Load::unknown_codes())]
        .into_iter()
        .chain(creates);
    let figure = |(name, load): (&str, Load)| {
        let round = |_| {
            Ok((Load::visits(codes, false).run(&nginx().origin, options.seconds)?, load.run(&origin, options.seconds)?))
        };
        let rounds = (0..options.rounds).map(round).collect::<Result<Vec<_>>>()?;
        let (ratio, p99) = (
            median(rounds.iter().map(|(nginx, peer)| peer.rate() / nginx.rate())),
            median(rounds.iter().map(|(_, peer)| peer.p99_ms)),
        );
        Ok(Figure::new(format!("The peer's {name} (× nginx)"), format!("{ratio:.3}×, p99 {p99:.1} ms"), ""))
    };
    loads.map(figure).collect()
}
