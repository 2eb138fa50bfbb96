//! The rest of a long result, as a hash from each page's index to its text.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use super::link::Script;
use super::{MOST_RELAYED, Replicas};
use crate::base::seal::milliseconds;
use crate::protocol::failure::Failure;

/// Redis refuses an expiry that overflows its clock.
const LONGEST_LIFETIME: Duration = Duration::from_secs(1 << 32);

fn script(source: &'static str, id: &str) -> Script {
    Script::new(source).key(format!("pages:{id}"))
}

impl Replicas {
    pub(super) async fn upload_pages(
        self: Arc<Self>,
        id: String,
        pages: Arc<[Arc<str>]>,
        lifetime: Duration,
    ) -> Result<(), Failure> {
        let source =
            "redis.call('HSET', KEYS[3], unpack(ARGV, 3)) redis.call('PEXPIRE', KEYS[3], ARGV[2])";
        let lifetime = milliseconds(lifetime.min(LONGEST_LIFETIME));
        let mut pages = pages.iter().enumerate().peekable();
        // In batches, so that the heartbeats on this connection never wait behind a whole result.
        while pages.peek().is_some() {
            let (mut batch, mut size) = (script(source, &id).arg(lifetime), 0);
            while let Some((index, page)) = pages.next_if(|_| size < MOST_RELAYED) {
                // Counting a page as at least 1 KiB keeps a batch within what Lua can unpack.
                (batch, size) = (batch.arg(index).arg(&**page), size + page.len().max(1024));
            }
            if let Err(failure) = self.run::<()>(&batch).await {
                // What a full Redis did take is of no use, and leaves less room for tasks.
                tokio::spawn(self.delete_pages(id));
                return Err(failure);
            }
        }
        Ok(())
    }

    pub(super) async fn download_pages(
        self: Arc<Self>,
        id: String,
        indexes: Range<usize>,
    ) -> Result<Vec<Arc<str>>, Failure> {
        let script = script("return redis.call('HMGET', KEYS[3], unpack(ARGV, 2))", &id);
        let pages: Vec<Option<String>> = self.run(&indexes.fold(script, Script::arg)).await?;
        Ok(pages.into_iter().map_while(|page| page.map(Arc::from)).collect())
    }

    pub(super) async fn delete_pages(self: Arc<Self>, id: String) -> Result<(), Failure> {
        self.run(&script("redis.call('UNLINK', KEYS[3])", &id)).await
    }
}
