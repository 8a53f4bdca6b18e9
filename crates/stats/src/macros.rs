//! The macros, which reach everything through `$crate` so that they work from the facade.

/// Declares statistics as statics, each with a name and a description.
///
/// It can stand wherever an item can, in a function too. There is nothing to register: masks and
/// snapshots know every statistic that is linked into the program, whether or not it was ever used.
///
/// ```
/// # use regionscope_stats as stats;
/// stats::declare!(pub static SPILLS: stats::Counter = ("regalloc/spills", "Values spilled"));
/// ```
///
/// Names nest on `/`. A name that a mask could not spell does not compile: one with a comma, or
/// with a part that is empty, or begins or ends with white space.
///
/// ```compile_fail,E0080
/// # use regionscope_stats as stats;
/// stats::declare!(static SPILLS: stats::Counter = ("regalloc//spills", "Values spilled"));
/// ```
#[macro_export]
macro_rules! declare {
    ($($(#[$attribute:meta])* $visibility:vis static $name:ident: $kind:ty = ($($argument:expr),+ $(,)?));* $(;)?) => {$(
        // Registered from inside the initialiser, so that a `#[cfg]` on the static covers both.
        $(#[$attribute])*
        $visibility static $name: $kind = {
            $crate::__register!($name);
            <$kind>::__new($($argument),+)
        };
    )*};
}

/// Calls a method of a statistic only if it is on, so that the arguments are not evaluated when it
/// is off or compiled out.
///
/// ```
/// # use regionscope_stats as stats;
/// stats::declare!(static EDGES: stats::Counter = ("cfg/edges", "Edges between blocks"));
///
/// fn walk_the_graph() -> u64 {
///     unreachable!("no mask has picked the counter")
/// }
/// stats::if_on!(EDGES.add(walk_the_graph()));
/// ```
#[macro_export]
macro_rules! if_on {
    ($($statistic:ident)::+ . $method:ident($($argument:expr),* $(,)?)) => {
        if $crate::__private::Headed::header(&$($statistic)::+).is_on() {
            $($statistic)::+.$method($($argument),*)
        }
    };
}

/// Makes an enum the [`Key`](crate::Key) of an [`EnumCounter`](crate::EnumCounter), given all its
/// variants. They may have fields, and any discriminants. As for any trait, the enum must be one of
/// the calling crate's own.
///
/// ```
/// # use regionscope_stats as stats;
/// enum Operand {
///     Register(u8),
///     Memory { offset: i32 },
///     None,
/// }
/// stats::key!(Operand { Register, Memory, None });
/// ```
///
/// Leaving a variant out does not compile.
///
/// ```compile_fail,E0004
/// # use regionscope_stats as stats;
/// enum Class { Load, Store }
/// stats::key!(Class { Load });
/// ```
#[macro_export]
macro_rules! key {
    ($key:ty { $($variant:ident),+ $(,)? }) => {
        impl $crate::Key for $key {
            type Counts = [::core::sync::atomic::AtomicU64; [$(::core::stringify!($variant)),+].len()];

            const ZEROS: Self::Counts =
                [$({ ::core::stringify!($variant); ::core::sync::atomic::AtomicU64::new(0) }),+];

            const NAMES: &'static [&'static str] = &[$(::core::stringify!($variant)),+];

            #[inline]
            fn __index(&self) -> usize {
                enum Position { $($variant),+ }
                match self {
                    $(Self::$variant { .. } => Position::$variant as usize),+
                }
            }
        }
    };
}

/// Puts a statistic on the list before `main`.
#[cfg(feature = "stats")]
#[doc(hidden)]
#[macro_export]
macro_rules! __register {
    ($statistic:ident) => {
        $crate::__private::submit!($crate::__private::Registration(&$statistic));
    };
}

/// Compiled out, registration leaves no code, but the statistic still counts as used.
#[cfg(not(feature = "stats"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __register {
    ($statistic:ident) => {
        const _: fn() -> &'static dyn $crate::__private::Declared = || &$statistic;
    };
}
