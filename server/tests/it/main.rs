//! Tests through real sockets and real stores: SQLite, or PostgreSQL and Redis under `with-stores`.
#![allow(clippy::unwrap_used)]

mod access;
mod accounts;
mod backup;
mod campaigns;
mod clicks;
mod cluster;
mod command_line;
mod compatible;
mod console;
mod create;
mod dashboard;
mod domains;
mod edit;
mod every_form;
mod faults;
mod figures;
mod formats;
mod forms;
mod home;
mod hostile;
mod imports;
mod limits;
mod link_pages;
mod list;
mod operations;
mod page_form;
mod qr;
mod redirects;
mod screening;
mod smart;
mod stores;
mod support;
mod two_factor;
mod webhooks;
mod workspaces;
