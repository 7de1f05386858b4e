SHELL := /bin/bash

.PHONY: run test lint bench demo package docs

run:
	scripts/setup rust
	cargo build --locked --release
	exec target/release/hopline

test: lint
	cargo test --locked
	target/debug/examples/with-stores cargo test --locked --test it -- --include-ignored
	cd end2end && npx playwright test
	cd end2end/firefox && npx playwright test

lint:
	scripts/setup rust stores checks
	cargo fmt --check
	cargo clippy --locked --all-targets -- --deny warnings
	cargo clippy --locked --package hopline-frontend --target wasm32-unknown-unknown -- --deny warnings
	end2end/node_modules/.bin/biome ci --error-on-warnings
	.tools/python/bin/ruff check --no-cache --line-length 120 service/data
	.tools/python/bin/mypy --strict --cache-dir target/mypy service/data
	shellcheck scripts/* .ci/run
	luacheck --quiet .

bench:
	scripts/setup rust stores bench
	cargo build --locked --release --bins --example bench
	target/release/examples/bench $(PARTS)

demo:
	scripts/setup rust
	cargo build --locked --release
	exec target/release/hopline demo

package:
	scripts/setup rust
	cargo build --locked --release
	scripts/package

docs:
	UPDATE_DOCS=1 cargo test --locked --test it reference
