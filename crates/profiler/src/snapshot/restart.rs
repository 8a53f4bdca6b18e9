//! Starting a profile afresh, once a report has taken all that it had.

use std::sync::atomic::Ordering::Relaxed;

use super::gather::units_of;
use crate::shared::{Recording, StackTable};
use crate::thread::{FrameKind, Stopped};

/// Has each thread charge all that it has done, so that none of it comes again in the next report.
pub(super) fn settle_all(recording: &Recording, stopped: &mut Stopped) {
    for state in &mut stopped.threads {
        if state.records.get(recording.id).is_some() {
            state.as_visitor(|state| {
                state.settle();
                state.publish(recording.id);
            });
        }
    }
}

/// Open scopes, calls and units go on into the next report, and keep their rows.
pub(super) fn restart(recording: &Recording, stopped: &mut Stopped) {
    let mut in_use = Vec::new();
    for call in recording.calls.all() {
        let state = &mut *call.state.lock();
        (state.is_reported, state.reports) = (state.is_closed, state.reports + 1);
        in_use.push(call.row);
    }
    for unit in units_of(recording, stopped) {
        let state = &mut *unit.state.lock();
        state.stacks.clear();
        if state.is_closed {
            state.clear();
        }
        in_use.extend(state.rows());
    }
    recording.epoch.fetch_add(1, Relaxed);
    recording.level.restart();
    recording.resident.iter().for_each(|log| log.lock().rises.clear());
    *recording.stacks.lock() = StackTable::default();
    for state in &mut stopped.threads {
        let frames = state.stacks_mut().flat_map(|stack| &mut stack.frames);
        for frame in frames.filter(|frame| frame.profile == recording.id) {
            in_use.extend([frame.row].into_iter().chain(frame.adoption.host));
            match frame.kind {
                FrameKind::Pass if frame.is_shared => {}
                FrameKind::Pass => {
                    frame.rare_mut(&recording.room).into_iter().for_each(|it| it.reports += 1)
                }
                _ => frame.flow = None,
            }
        }
        for record in state.records.iter_mut().filter(|record| record.id() == recording.id) {
            record.restart();
            record.restart_timeline();
        }
    }
    recording.types.lock().restart();
    // A thread that is stuck has not forgotten its rows.
    if stopped.is_partial {
        in_use = recording.rows.lock().in_order();
    }
    recording.rows.lock().restart(&in_use, recording.options.max_rows);
}
