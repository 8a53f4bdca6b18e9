//! Counters, gauges, distributions and timers for regionscope reports.
