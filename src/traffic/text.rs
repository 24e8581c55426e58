//! Reads a block's text again, to explain a change or to check a summary.

use super::Traffic;
use crate::json::Json;
use crate::model::NodeId;
use crate::providers::leaves::{self, Leaf};
use crate::providers::pieces::{self, Piece};

impl Traffic {
    /// Looks at a node's JSON. A reply that only the server holds has none.
    pub fn with_piece<T>(&self, node: NodeId, look: impl FnOnce(&Piece) -> T) -> Option<T> {
        let (span, index) = self.prompts.source(node)?;
        let bytes = self.store.fetch(span)?;
        let element = Json::parse(&bytes)?;
        pieces::split(self.prompts[node].place.field.section(), &element)
            .pieces
            .get(index)
            .map(look)
    }

    /// All the strings in these nodes, each on its own line.
    pub fn text(&self, nodes: impl IntoIterator<Item = NodeId>) -> String {
        let mut text = String::new();
        for node in nodes {
            self.with_piece(node, |piece| {
                leaves::walk(piece.value, |_, leaf| {
                    if let Leaf::Text(more) = leaf {
                        text.extend([more, "\n"]);
                    }
                });
            });
        }
        text
    }

    /// The name of the tool that a node defines or calls.
    pub fn tool_name(&self, node: NodeId) -> String {
        self.with_piece(node, |piece| piece.name().to_owned()).unwrap_or_default()
    }
}
