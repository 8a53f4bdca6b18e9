//! Memory reports of regionscope: merge, diff, text and JSON.
