//! Builds the wasm frontend, and embeds it with `style/` and `public/`, compressed and named by content.

use std::{
    env, fs,
    io::Write,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

const WASM: &str = "wasm32-unknown-unknown";

/// Names and contents.
type Files = Vec<(String, Vec<u8>)>;

fn main() -> Result<()> {
    let server = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?);
    let root = server.parent().context("the server crate is outside its workspace")?;
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let is_release = env::var("PROFILE")? == "release";
    for input in ["app", "domain", "frontend", "public", "style", "Cargo.lock"] {
        println!("cargo::rerun-if-changed={}", root.join(input).display());
    }

    let mut files = read_folder(&root.join("public"))?;
    files
        .push(("hopline.css".into(), read_folder(&root.join("style"))?.into_iter().flat_map(|(_, css)| css).collect()));
    // Clippy only checks the server, which needs no real frontend for that.
    let has_wasm = env::var_os("CLIPPY_ARGS").is_none() && has_wasm_target()?;
    if has_wasm {
        files.extend(bind(&build_frontend(root, &out, is_release)?, &out.join("wasm"), is_release)?);
    }
    embed(&files, &out, has_wasm, is_release)
}

fn read_folder(folder: &Path) -> Result<Files> {
    let mut files = Files::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        files.push((entry.file_name().to_string_lossy().into_owned(), fs::read(entry.path())?));
    }
    files.sort();
    Ok(files)
}

fn has_wasm_target() -> Result<bool> {
    let printed = Command::new(env::var("RUSTC")?).args(["--print", "target-libdir", "--target", WASM]).output()?;
    let libraries = PathBuf::from(String::from_utf8(printed.stdout)?.trim());
    if !libraries.exists() {
        println!("cargo::warning=building without the browser extras; to add them, run `rustup target add {WASM}`");
        println!("cargo::rerun-if-changed={}", libraries.display());
    }
    Ok(libraries.exists())
}

fn build_frontend(root: &Path, out: &Path, is_release: bool) -> Result<PathBuf> {
    // A folder of its own, since Cargo holds the lock of the one it is building in.
    let target = out.ancestors().nth(4).context("OUT_DIR is outside a target folder")?.join("frontend");
    let profile = if is_release { "wasm" } else { "wasm-dev" };
    // The host's flags do not suit wasm, but both sides must shape their views alike.
    let flags = if env::var_os("CARGO_CFG_ERASE_COMPONENTS").is_some() { "--cfg\x1ferase_components" } else { "" };
    let status = Command::new(env::var("CARGO")?)
        .current_dir(root)
        .args(["build", "--locked", "--package", "hopline-frontend", "--target", WASM, "--profile", profile])
        .arg("--target-dir")
        .arg(&target)
        .env("CARGO_ENCODED_RUSTFLAGS", flags)
        .status()?;
    ensure!(status.success(), "the frontend did not build");
    Ok(target.join(WASM).join(profile).join("hopline_frontend.wasm"))
}

fn bind(module: &Path, folder: &Path, is_release: bool) -> Result<Files> {
    let mut bindgen = wasm_bindgen_cli_support::Bindgen::new();
    bindgen.input_path(module).out_name("hopline").web(true)?.typescript(false).remove_name_section(is_release);
    bindgen.generate(folder)?;
    read_folder(folder)
}

fn embed(files: &Files, out: &Path, has_wasm: bool, is_release: bool) -> Result<()> {
    let (mut hash, mut table) = (Sha256::new(), String::new());
    for (name, plain) in files {
        hash.update(name);
        hash.update(plain);
        let mut brotli = brotli::CompressorWriter::new(Vec::new(), 4096, if is_release { 11 } else { 1 }, 22);
        brotli.write_all(plain)?;
        let mut gzip =
            flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::new(if is_release { 9 } else { 0 }));
        gzip.write_all(plain)?;
        table += &format!("File {{ name: {name:?}, ");
        for (field, bytes) in [("plain", plain), ("brotli", &brotli.into_inner()), ("gzip", &gzip.finish()?)] {
            let path = out.join(format!("{name}.{field}"));
            fs::write(&path, bytes)?;
            table += &format!("{field}: include_bytes!({path:?}), ");
        }
        table += "},";
    }
    let folder = format!("/app/assets/{}", hex::encode(&hash.finalize()[..8]));
    let source = format!(
        "pub const ASSETS: Assets = Assets {{ folder: {folder:?}, has_wasm: {has_wasm} }}; static FILES: &[File] = &[{table}];"
    );
    Ok(fs::write(out.join("assets.rs"), source)?)
}
