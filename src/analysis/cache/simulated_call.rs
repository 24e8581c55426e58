//! One call as the cache model sees it.

use super::entries::CacheClient;
use super::scale::TokenScale;
use super::view::View;
use crate::analysis::lineage::Link;
use crate::model::{CacheRules, Call, CallId};

/// One call, with all that the simulation needs to know about it.
pub struct SimulatedCall<'a> {
    pub id: CallId,
    pub call: &'a Call,
    pub link: &'a Link,
    pub view: View<'a>,
    pub scale: TokenScale,
    pub rules: CacheRules,
}

impl SimulatedCall<'_> {
    pub fn client(&self) -> CacheClient {
        // Doubtful usage still gives an entry's size if it shows that something was cached.
        let usage = self.call.answer.usage.as_ref().filter(|usage| {
            self.scale.trusted || (usage.tokens.cached() > 0 && !usage.server_work)
        });
        CacheClient {
            id: self.id,
            time: self.call.time,
            waited_for: if self.link.turn == 0 { None } else { self.link.parent() },
            failed: self.call.failed(),
            usage: usage.map(|usage| usage.tokens),
            scale: self.scale,
            rules: self.rules,
        }
    }
}
