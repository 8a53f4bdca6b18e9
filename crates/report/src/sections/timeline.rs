//! Live bytes over the run, one line for each track.

use super::table::Table;
use crate::Track;
use crate::analysis::levels::{outline, track_most_live, track_time};
use crate::analysis::numbers::{kb, millis};
use crate::model::timeline::heap_track;

const WIDTH: usize = 50;
const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

pub(super) fn tracks(tracks: &[Track]) -> Table {
    let headings = ["scopes", "ms", "most live kB", &format!("{:WIDTH$}", "live bytes")];
    let mut table = Table::new("track", headings);
    // The heap and regions peak at different moments, so each has a line of its own.
    let heaps = Vec::from_iter(tracks.iter().map(heap_track));
    let highest =
        tracks.iter().chain(heaps.iter().flatten()).map(track_most_live).max().unwrap_or(0);
    let bar = |live: u64| BARS[(live as f64 / highest.max(1) as f64 * 7.0).round() as usize];
    let mut line = |name: String, track: &Track| {
        let chart = outline(track, WIDTH).iter().map(|level| bar(level.live)).collect();
        let scopes = track.spans().len().to_string();
        table.row(0, name, [scopes, millis(track_time(track)), kb(track_most_live(track)), chart]);
    };
    for ((track, heap), number) in tracks.iter().zip(&heaps).zip(1u64..) {
        let Some(heap) = heap else {
            line(number.to_string(), track);
            continue;
        };
        line(format!("{number} heap"), heap);
        if track_most_live(track) > 0 {
            line(format!("{number} regions"), track);
        }
    }
    for (track, number) in tracks.iter().zip(1u64..).filter(|(track, _)| track.dropped() > 0) {
        table
            .note(format!("track {number} was full and left out {} later scopes", track.dropped()));
    }
    table
}
