//! A prompt as the model sees it: blocks in the provider's order.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Section {
    Tools,
    System,
    History,
}
