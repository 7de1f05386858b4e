//! Lets concurrent callers share one query or one commit.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::oneshot;

use crate::{Error, Result};

const MAX_GATHERING_ROUNDS: usize = 4;

type Waiting<I, O> = Vec<(I, oneshot::Sender<Result<O>>)>;

/// Whatever arrives while `lanes` batches are running forms the next batch. Nothing waits for a timer.
pub(crate) struct Batcher<I, O> {
    lanes: usize,
    state: Arc<Mutex<State<I, O>>>,
}

struct State<I, O> {
    waiting: Waiting<I, O>,
    running: usize,
}

impl<I: Send + 'static, O: Send + 'static> Batcher<I, O> {
    pub fn new(lanes: usize) -> Self {
        Self { lanes, state: Arc::new(Mutex::new(State { waiting: Vec::new(), running: 0 })) }
    }

    /// `run` answers each item of a batch, in order. It goes on even if this caller stops waiting.
    pub async fn submit<F>(&self, item: I, run: impl Fn(Vec<I>) -> F + Send + 'static) -> Result<O>
    where
        F: Future<Output = Result<Vec<O>>> + Send + 'static,
    {
        let (sender, answer) = oneshot::channel();
        {
            let mut state = self.state.lock();
            state.waiting.push((item, sender));
            if state.running < self.lanes {
                state.running += 1;
                tokio::spawn(drain(self.state.clone(), run));
            }
        }
        answer.await.map_err(Error::internal)?
    }
}

async fn drain<I, O: Send + 'static, F>(state: Arc<Mutex<State<I, O>>>, run: impl Fn(Vec<I>) -> F)
where
    F: Future<Output = Result<Vec<O>>> + Send + 'static,
{
    loop {
        gather(&state).await;
        let (items, senders): (Vec<_>, Vec<_>) = {
            let mut state = state.lock();
            if state.waiting.is_empty() {
                state.running -= 1;
                return;
            }
            state.waiting.drain(..).unzip()
        };
        // A task of its own, so that a panic fails one batch and not the lane.
        match tokio::spawn(run(items)).await.map_err(Error::internal).flatten() {
            Ok(answers) => senders.into_iter().zip(answers).for_each(|(sender, answer)| drop(sender.send(Ok(answer)))),
            Err(error) => senders.into_iter().for_each(|sender| drop(sender.send(Err(error.clone())))),
        }
    }
}

/// Lets requests that are already readable join, for as long as more keep coming.
async fn gather<I, O>(state: &Mutex<State<I, O>>) {
    for _ in 0..MAX_GATHERING_ROUNDS {
        let before = state.lock().waiting.len();
        // One turn to poll the sockets, and one for their requests to get here.
        tokio::task::yield_now().await;
        tokio::task::yield_now().await;
        if state.lock().waiting.len() == before {
            return;
        }
    }
}
