//! A region (arena) allocator for compilers that knows each pass's memory to the byte, and pays
//! nothing per allocation for knowing it.
//!
//! ```
//! use regionscope::{Profile, Region, RegionProfiler};
//!
//! let (profile, ir) = (Profile::new(), Region::new());
//! {
//!     let _pass = RegionProfiler::new(&ir, &profile, "liveness");
//!     let scratch = ir.child("bits");
//!     let bits = scratch.alloc_slice_fill_copy(4096, 0u64);
//!     ir.alloc(bits.len());
//! }
//! let report = profile.report();
//! println!("{report}");
//! let row = report.pass(&["liveness"]).unwrap();
//! assert_eq!((row.allocated(), row.retained()), (32_776, 8));
//! ```
//!
//! | to | see |
//! |---|---|
//! | allocate | [`Region`], [`ChildRegion`], [`collections`], [`boxed`] |
//! | bound memory | [`Region::set_allocation_limit`], [`Region::catch_limit`], [`BudgetProvider`] |
//! | choose where memory comes from | [`SegmentProvider`], [`PoolProvider`], [`BumpProvider`] |
//! | measure passes | [`Profile`], [`RegionProfiler`], [`ProfileOptions`], [`Profiles`], [`Meter`] |
//! | read the figures | [`Report`], [`View`], [`report`] |
//! | keep counters and timers | [`stats`] |
//!
//! # Words
//!
//! - A *segment* is a run of pages that a provider lends to a region.
//! - A *family* is a root region and all its descendants. A scope watches a whole family.
//! - A *pass* is a named row of the report, and a *unit* the function or file being compiled.
//! - *Allocated* bytes were handed out, freed since or not. *Retained* bytes were still live at a
//!   scope's exit. The *peak* is the most that were live at once, above the level at entry.
//!
//! # Features
//!
//! | feature | default | gives |
//! |---|---|---|
//! | `profile` | yes | scopes that record; without it they compile to nothing |
//! | `stats` | yes | statistics that record; without it they compile to nothing |
//! | `json` | no | `Report::to_json`, `Report::from_json` and `Report::save` |
//! | `serde` | no | `Serialize` and `collections::DeserializeIn` for the box and the collections |

#![forbid(unsafe_code)]

pub use bumpalo;
#[cfg(feature = "tracing")]
pub use regionscope_profiler::PassLayer;
pub use regionscope_profiler::{
    Meter, Name, OpenScope, OptionsError, PassGuard, ProcessProfile, Profile, ProfileOptions,
    Profiles, Reading, RegionProfiler, StartError, UnitGuard, Worker, pass, unit,
};
pub use regionscope_region::{
    AllocErr, AllocOrInitError, ChildRegion, Named, Region, allocator_api2, boxed, collections,
    format, hashbrown, vec,
};
#[doc(inline)]
pub use regionscope_report as report;
pub use regionscope_report::{Report, View};
#[cfg(unix)]
pub use regionscope_segment::GuardedProvider;
pub use regionscope_segment::{
    BudgetProvider, BumpProvider, PoolProvider, ProviderUsage, Refusal, Segment, SegmentProvider,
    SegmentSize, SystemProvider, UsageCounter,
};
#[doc(inline)]
pub use regionscope_stats as stats;
pub use regionscope_tally::Heap;

/// Makes the Rust snippets in the manual into tests.
#[cfg(all(doctest, feature = "json"))]
mod manual {
    macro_rules! pages {
        ($($name:ident: $path:literal),*) => {$(
            #[doc = include_str!(concat!("../../../", $path))]
            mod $name {}
        )*};
    }

    pages!(
        readme: "README.md",
        porting: "docs/porting.md",
        profiling: "docs/profiling.md",
        regions: "docs/regions.md",
        report_format: "docs/report-format.md",
        statistics: "docs/statistics.md",
        views: "docs/views.md"
    );
}
