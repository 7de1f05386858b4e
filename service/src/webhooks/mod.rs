//! Webhooks. A message is written in the transaction of its event, and sent from the database by a worker.

mod announce;
mod manage;
mod send;
mod trim;
