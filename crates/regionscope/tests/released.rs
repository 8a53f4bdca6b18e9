//! Names every released path of the facade, and every other that re-exports from another crate.
//!
//! cargo-semver-checks compares each item in the crate that defines it, and cannot see that a
//! re-export has gone. Then this file stops compiling. Add to it at each release, and never remove.

#![expect(unused_imports, reason = "that the paths resolve is the test")]

mod root {
    #[cfg(unix)]
    use regionscope::GuardedProvider;
    use regionscope::{
        AllocErr, AllocOrInitError, BudgetProvider, BumpProvider, ChildRegion, Meter, Name, Named,
        OpenScope, OptionsError, PoolProvider, Profile, ProfileOptions, Profiles, ProviderUsage,
        Reading, Refusal, Region, RegionProfiler, Report, Segment, SegmentProvider, SegmentSize,
        SystemProvider, UsageCounter, View, Worker, allocator_api2, bumpalo, format, hashbrown,
        vec,
    };
}

mod boxed {
    use regionscope::boxed::Box;
}

mod collections {
    use regionscope::collections::{
        Buffer, CollectIn, CollectionAllocErr, FixedHasher, FromIteratorIn, HashMap, HashSet,
        String, Vec,
    };
}

mod string {
    use regionscope::collections::string::{Drain, FromUtf8Error, FromUtf16Error, String};
}

mod vec {
    use regionscope::collections::vec::{Drain, IntoIter, Splice, Vec};
}

mod report {
    #[cfg(feature = "json")]
    use regionscope::report::JsonError;
    use regionscope::report::{
        Change, Diff, Distribution, Mark, ParseError, Peak, RegionKey, Report, Row, RowKind,
        Section, Sort, Span, Statistic, StatisticValue, Statistics, Threshold, Track, TypeKey,
        TypeUsage, View, Waste,
    };
}

mod stats {
    use regionscope::stats::{
        Counter, Distribution, EnumCounter, Gauge, Key, PrintAtExit, Section, Statistic,
        StatisticValue, Statistics, Sum, Timer, Timing, declare, if_on, key, set_mask,
        set_mask_from_env, snapshot,
    };
}

mod segment_crate {
    #[cfg(unix)]
    use regionscope_segment::GuardedProvider;
    use regionscope_segment::{
        BudgetProvider, PoolProvider, ProviderUsage, Refusal, Segment, SegmentProvider,
        SegmentSize, SystemProvider, UsageCounter,
    };
}

mod region_crate {
    use regionscope_region::{allocator_api2, hashbrown};
}
