//! A recording of what a program asked of its regions.

use std::path::PathBuf;

/// The module that is recorded, in the [`corpus`].
pub const RECORDED: &str = "sqlite.wasm";

/// Its recording.
pub const TRACE: &str = "sqlite.trace";

/// How deep children may nest.
pub const MAX_DEPTH: usize = 4;

/// What an [`Event`] does.
#[derive(Clone, Copy, Debug)]
pub enum Action {
    /// Starts a root or, within one, a child. Regions close in the reverse order.
    Open,
    /// Ends the newest open region.
    Close,
    /// Makes a block of the new size.
    Allocate,
    /// Takes a block from the old size to the larger new one.
    Grow,
    /// Takes a block from the old size to the smaller new one.
    Shrink,
    /// Gives up a block of the old size.
    Free,
}

/// One request to a region.
#[derive(Clone, Copy, Debug)]
pub struct Event {
    /// What is asked.
    pub action: Action,
    /// Which open region is asked. The root is 0.
    pub depth: u8,
    /// The block's alignment.
    pub align: u16,
    /// The block's number, counted from the root's opening.
    pub block: u32,
    /// The block's size before.
    pub old: u32,
    /// The block's size after.
    pub new: u32,
}

impl Event {
    /// The form in a file, where events follow one another with no header.
    pub fn to_bytes(self) -> [u8; 16] {
        let Self { action, depth, align, block, old, new } = self;
        let head = action as u32 | u32::from(depth) << 8 | u32::from(align) << 16;
        let words = [head, block, old, new].map(u32::to_le_bytes);
        words.as_flattened().try_into().expect("four words")
    }

    /// The reverse of [`to_bytes`](Self::to_bytes).
    pub fn from_bytes(bytes: &[u8; 16]) -> Self {
        use Action::*;
        let [head, block, old, new] =
            [0, 1, 2, 3].map(|n| u32::from_le_bytes(bytes.as_chunks().0[n]));
        let action = [Open, Close, Allocate, Grow, Shrink, Free][usize::from(head as u8)];
        Self { action, depth: (head >> 8) as u8, align: (head >> 16) as u16, block, old, new }
    }
}

/// Where `just corpus` puts a module. Its recording goes beside it.
pub fn corpus(file: &str) -> PathBuf {
    target("corpus").join(file)
}

/// A path in the workspace's `target` folder.
pub fn target(path: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "..", "target", path].iter().collect()
}
