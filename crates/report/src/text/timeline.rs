//! Live bytes over the run, one line for each track.

use super::table::Table;
use super::{kb, millis};
use crate::Track;

const WIDTH: usize = 50;
const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

pub(super) fn tracks(tracks: &[Track]) -> String {
    let headings = ["scopes", "ms", "most live kB", &format!("{:WIDTH$}", "live bytes")];
    let mut table = Table::new("track", headings);
    let highest = tracks.iter().map(Track::most_live).max().unwrap_or(0);
    for (track, number) in tracks.iter().zip(1u64..) {
        let bar = |live: u64| BARS[(live as f64 / highest.max(1) as f64 * 7.0).round() as usize];
        let chart = track.outline(WIDTH).iter().map(|level| bar(level.live)).collect();
        let scopes = track.spans().len().to_string();
        table.row(
            0,
            number.to_string(),
            [scopes, millis(track.time()), kb(track.most_live()), chart],
        );
    }
    for (track, number) in tracks.iter().zip(1u64..).filter(|(track, _)| track.dropped() > 0) {
        table
            .note(format!("track {number} was full and left out {} later scopes", track.dropped()));
    }
    table.to_string()
}
