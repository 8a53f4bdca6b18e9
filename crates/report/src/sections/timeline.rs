//! Live bytes over the run, one line for each track.

use std::time::SystemTime;

use super::table::Table;
use crate::Report;
use crate::analysis::levels::{
    highest_in_steps, outline, profile_levels, track_memories, track_most_live, track_time,
};
use crate::analysis::numbers::{kb, millis};
use crate::model::keys::Memory;

const WIDTH: usize = 50;
const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

pub(super) fn tracks(report: &Report) -> Table {
    let (tracks, whole) = (report.tracks(), profile_levels(report));
    let headings = ["scopes", "ms", "most live kB", &format!("{:WIDTH$}", "live bytes")];
    let mut table = Table::new("track", headings);
    // The heap and regions peak at different moments, so each has a line of its own.
    let curves = tracks.iter().zip(1u64..).flat_map(|(track, number)| {
        track_memories(track).into_iter().map(move |memory| (track, number, memory))
    });
    let curves = Vec::from_iter(curves);
    let highest = curves.iter().map(|&(track, _, memory)| track_most_live(track, memory));
    let highest = highest.chain(whole.iter().map(|&(_, live)| live)).max();
    let bar =
        |live: u64| BARS[(live as f64 / highest.unwrap_or(0).max(1) as f64 * 7.0).round() as usize];
    let has_heap = curves.iter().any(|&(.., memory)| memory == Memory::Heap);
    if let [(start, _), .., (end, _)] = whole[..] {
        let since = |time: SystemTime| time.duration_since(start).unwrap_or_default();
        let levels = whole.iter().map(|&(time, live)| (since(time), live));
        let steps = highest_in_steps(levels, since(end), WIDTH, |&level| level);
        let most = steps.iter().map(|&(_, live)| live).max().unwrap_or(0);
        let chart = steps.iter().map(|&(_, live)| bar(live)).collect();
        table.row(0, "all together", [String::new(), millis(since(end)), kb(most), chart]);
    }
    for (track, number, memory) in curves {
        let chart = outline(track, memory, WIDTH).iter().map(|level| bar(level.live)).collect();
        let (scopes, most) = (track.spans().len().to_string(), kb(track_most_live(track, memory)));
        let name =
            if has_heap { format!("{number} {}", memory.name()) } else { number.to_string() };
        table.row(0, name, [scopes, millis(track_time(track)), most, chart]);
    }
    for (track, number) in tracks.iter().zip(1u64..).filter(|(track, _)| track.dropped() > 0) {
        table
            .note(format!("track {number} was full and left out {} later scopes", track.dropped()));
    }
    table
}
