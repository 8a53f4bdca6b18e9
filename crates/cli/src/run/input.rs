//! Our standard input, kept so that each repeat of the command gets the same.

use std::io::{self, Read, Write};
use std::process::ChildStdin;
use std::sync::{Condvar, Mutex};

#[derive(Default)]
pub(super) struct Input {
    state: Mutex<State>,
    has_read: Condvar,
}

#[derive(Default)]
struct State {
    so_far: Vec<u8>,
    /// Whether some thread is waiting for more. It may be that of a run which has ended.
    is_reading: bool,
    has_ended: bool,
}

impl Input {
    /// Gives a child the input so far, and then the rest as it comes. Reading it all first would hang on a
    /// pipe that stays open, though the command may not want any.
    pub(super) fn feed(&self, mut child: ChildStdin) -> io::Result<()> {
        let mut sent = 0;
        while let Some(more) = self.after(sent) {
            child.write_all(&more)?;
            sent += more.len();
        }
        Ok(())
    }

    /// What follows the first `sent` bytes, once there is any, or `None` at the end.
    fn after(&self, sent: usize) -> Option<Vec<u8>> {
        let must_wait = |state: &mut State| state.is_reading && state.so_far.len() == sent;
        let mut state = self.has_read.wait_while(self.state.lock().ok()?, must_wait).ok()?;
        if state.so_far.len() == sent && !state.has_ended {
            state.is_reading = true;
            drop(state);
            let mut block = vec![0; 1 << 16];
            let count = io::stdin().read(&mut block).unwrap_or(0);
            state = self.state.lock().ok()?;
            state.so_far.extend(&block[..count]);
            (state.is_reading, state.has_ended) = (false, count == 0);
            self.has_read.notify_all();
        }
        state.so_far[sent..].chunks(1 << 16).next().map(Vec::from)
    }
}
