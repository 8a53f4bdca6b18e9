//! A region (arena) allocator for compilers, with a profiler that says who holds their memory, heap
//! and regions, by pass and by source line.
//!
//! ```
//! use regionscope::{Heap, ProcessProfile, ProfileOptions, Region, RegionProfiler, StartError};
//!
//! #[global_allocator]
//! static HEAP: Heap = Heap::system();
//!
//! fn main() -> Result<(), StartError> {
//!     let profile = ProcessProfile::start(ProfileOptions::new())?;
//!     let ir = Region::new();
//!     {
//!         let _pass = RegionProfiler::new(&ir, &profile, "parse");
//!         let tokens = std::hint::black_box(vec![0u32; 1000]);
//!         ir.alloc_slice_copy(&tokens[..500]);
//!     }
//!     let report = profile.report();
//!     println!("{report}");
//!     let row = report.pass(&["parse"]).unwrap();
//!     assert_eq!((row.allocated(), row.regions().allocated()), (6000, 2000));
//!     assert_eq!((row.held_at_peak(), row.held_at_end()), (Some(6000), Some(2000)));
//!     Ok(())
//! }
//! ```
//!
//! [`ProcessProfile::from_env`] leaves the choice to the variable `REGIONSCOPE`, and prints by itself,
//! even if the run dies. Use a plain [`Profile`] where there must be no global state, as in parallel
//! tests. The methods of [`report::Row`] define each figure.
//!
//! | to | see |
//! |---|---|
//! | allocate | [`Region`], [`ChildRegion`], [`SharedRegion`], [`collections`], [`boxed`] |
//! | store IR in less memory | [`CompactRegion`], [`compact`], [`ListBuilder`], [`Interner`], [`Owned`] |
//! | bound memory | [`Region::set_allocation_limit`], [`Region::catch_limit`], [`BudgetProvider`] |
//! | choose where memory comes from | [`SegmentProvider`], [`PoolProvider`], [`BumpProvider`] |
//! | record a profile | [`ProcessProfile`], [`Profile`], [`ProfileOptions`], [`Heap`] |
//! | name passes and units | [`RegionProfiler`], [`pass`], [`phase`], [`unit()`], [`Meter`] |
//! | follow work to other threads and tasks | [`Context`] |
//! | read the figures | [`Report`], [`View`], [`report`] |
//! | keep counters and timers | [`stats`] |
//!
//! # Words
//!
//! - A *segment* is a run of pages that a provider lends to a region.
//! - A *family* is a root region and all its descendants.
//! - A *pass* is a named row of the report, and a *scope* one call of it.
//! - A *unit* is the function or file being compiled.
//!
//! # Features
//!
//! | feature | default | gives |
//! |---|---|---|
//! | `profile` | yes | scopes that record; without it they compile to nothing |
//! | `stats` | yes | statistics that record; without it they compile to nothing |
//! | `sites` | no | the option `sites`: which source lines ask for memory |
//! | `json` | no | saved reports: the option `save`, `Report::save`, `load`, `to_json` and `from_json` |
//! | `tracing` | no | `PassLayer`, which makes spans into passes |
//! | `rayon` | no | the module `rayon`, which carries passes and units into rayon's jobs |
//! | `serde` | no | `Serialize` and `collections::DeserializeIn` for the box and the collections |

#![deny(unsafe_code)]

#[expect(unsafe_code, reason = "a provider lends raw memory")]
mod bump_provider;

pub use bump_provider::BumpProvider;
pub use bumpalo;
#[cfg(feature = "tracing")]
pub use regionscope_profiler::PassLayer;
#[cfg(feature = "rayon")]
pub use regionscope_profiler::rayon;
pub use regionscope_profiler::{
    Context, ContextGuard, InContext, Meter, Name, PassGuard, ProcessProfile, Profile,
    ProfileOptions, Reading, RegionProfiler, StartError, UnitGuard, pass, phase, unit,
};
pub use regionscope_region::{
    AllocErr, AllocOrInitError, ChildRegion, CompactRegion, Internable, Interned, Interner,
    ListBuilder, Named, Owned, Region, SharedCompactRegion, SharedRegion, Store, Tree,
    allocator_api2, boxed, collections, compact, format, hashbrown, vec,
};
#[doc(inline)]
pub use regionscope_report as report;
pub use regionscope_report::{Report, View};
#[cfg(all(unix, not(miri)))]
pub use regionscope_segment::GuardedProvider;
pub use regionscope_segment::{
    BudgetProvider, PoolProvider, ProviderUsage, Refusal, Segment, SegmentProvider, SegmentSize,
    SystemProvider, UsageCounter,
};
#[doc(inline)]
pub use regionscope_stats as stats;
pub use regionscope_tally::{Heap, count_malloc};

/// Makes the Rust snippets in the manual into tests.
#[cfg(doctest)]
mod manual {
    macro_rules! pages {
        ($($name:ident: $path:literal),*) => {$(
            #[doc = include_str!(concat!("../../../", $path))]
            mod $name {}
        )*};
    }

    pages!(
        readme: "README.md",
        gate: "docs/gate.md",
        growth: "docs/growth.md",
        ir: "docs/storing-ir.md",
        leaks: "docs/leaks.md",
        porting: "docs/porting.md",
        profiling: "docs/profiling.md",
        regions: "docs/regions.md",
        report_format: "docs/report-format.md",
        resident: "docs/resident.md",
        statistics: "docs/statistics.md",
        threads: "docs/threads.md",
        views: "docs/views.md"
    );
}
