//! Ends a request whose body arrives too slowly to be meant.

use std::{
    pin::Pin,
    task::{Context, Poll, ready},
    time::Duration,
};

use axum::body::Body;
use hyper::body::{Frame, Incoming, SizeHint};
use tokio::time::Instant;
use tower_http::timeout::TimeoutBody;

/// Slower than any line that people upload over.
const BYTES_A_SECOND: usize = 2048;

/// No pause may be longer than `idle`, nor may the whole fall more than that behind the slowest pace.
pub fn paced(body: Incoming, idle: Duration) -> Body {
    if hyper::body::Body::is_end_stream(&body) {
        return Body::empty();
    }
    Body::new(TimeoutBody::new(idle, Paced { body, first_read: None, bytes: 0, idle }))
}

struct Paced {
    body: Incoming,
    first_read: Option<Instant>,
    bytes: usize,
    idle: Duration,
}

impl hyper::body::Body for Paced {
    type Data = bytes::Bytes;
    type Error = axum::BoxError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Self::Data>, Self::Error>>> {
        let allowed = self.idle + Duration::from_secs((self.bytes / BYTES_A_SECOND) as u64);
        if self.first_read.get_or_insert_with(Instant::now).elapsed() > allowed {
            return Poll::Ready(Some(Err("the body is too slow".into())));
        }
        let frame = ready!(Pin::new(&mut self.body).poll_frame(context));
        self.bytes += frame.iter().flatten().filter_map(|frame| frame.data_ref()).map(|data| data.len()).sum::<usize>();
        Poll::Ready(frame.map(|frame| Ok(frame?)))
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
