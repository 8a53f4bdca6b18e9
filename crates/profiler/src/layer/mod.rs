//! Makes the spans of `tracing` into passes.

mod fields;
mod filter;

use std::any::{TypeId, type_name};
use std::sync::OnceLock;

use tracing_core::dispatcher::WeakDispatch;
use tracing_core::span::{Attributes, Id, Record};
use tracing_core::subscriber::Interest;
use tracing_core::{Dispatch, LevelFilter, Metadata, Subscriber};
use tracing_subscriber::filter::{FilterExt, Filtered, combinator::And};
use tracing_subscriber::layer::{Context, Filter, Identity, Layer};
use tracing_subscriber::registry::{LookupSpan, Registry, SpanRef};

use self::fields::FieldNames;
use self::filter::SpansWhileProfiling;
pub(crate) use self::filter::refresh_call_sites;
use crate::logging;
use crate::thread::{SpanParent, TracedSpan, aside, is_new_to_spans, is_process_profiled};

/// The depth of nested spans for which a thread's stack in the registry is made ready.
const PREPARED_DEPTH: usize = 64;

/// A layer that makes each span into one call of a [`pass`](crate::pass) with the span's name, in
/// the running [`ProcessProfile`](crate::ProcessProfile). It needs the feature `tracing`.
///
/// The call is nested in the span's parent, and has the bytes of every thread while that is in the
/// span. A span with a field `unit` also names the [unit](crate::unit()) for itself and its
/// descendants, if that has its value before the span is entered or given a child. Its field `size`
/// gives the unit's size, and may be recorded at any time.
///
/// The layer turns on no events, and turns on spans only while a profile runs. It changes nothing
/// that other layers see through their own filters.
///
/// ```
/// # use regionscope_profiler::PassLayer;
/// use tracing_subscriber::prelude::*;
///
/// tracing_subscriber::registry().with(PassLayer::new().with_unit_field("function")).init();
/// let _span = tracing::info_span!("compile", function = "main", size = 120).entered();
/// ```
#[derive(Debug)]
pub struct PassLayer {
    fields: FieldNames,
    phases: Vec<String>,
    /// Only a `Filtered` layer can decline a call site without disabling it for all the others. So
    /// this one answers for us whenever the subscriber asks about call sites.
    filter: Option<Filtered<Identity, SpansWhileProfiling, Registry>>,
    is_attached: bool,
    /// Whether the layer was attached by the time that it was first asked if it has a filter. A
    /// subscriber asks afterwards, `and_then` asks before, and a `reload::Layer` hides the question.
    is_direct: OnceLock<bool>,
    dispatch: OnceLock<WeakDispatch>,
}

impl PassLayer {
    /// A layer that reads the fields `unit` and `size`.
    pub fn new() -> Self {
        Self {
            fields: FieldNames { unit: "unit", size: "size" },
            phases: Vec::new(),
            filter: Some(Filtered::new(Identity::new(), SpansWhileProfiling::new())),
            is_attached: false,
            is_direct: OnceLock::new(),
            dispatch: OnceLock::new(),
        }
    }

    /// Takes the unit's name from the field called `name`.
    #[must_use]
    pub fn with_unit_field(mut self, name: &'static str) -> Self {
        self.fields.unit = name;
        self
    }

    /// Takes the unit's size from the field called `name`, which must hold or print a whole number.
    #[must_use]
    pub fn with_size_field(mut self, name: &'static str) -> Self {
        self.fields.size = name;
        self
    }

    /// Makes the spans with these names into [phases](crate::phase), which other threads' work goes under.
    #[must_use]
    pub fn with_phases(mut self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.phases.extend(names.into_iter().map(|name| name.as_ref().to_owned()));
        self
    }

    /// Makes passes of only the spans that `filter` allows. The others' bytes go to the pass around.
    ///
    /// Unlike [`Layer::with_filter`], it does not turn on the events that `filter` allows.
    pub fn with_filter<S, F: Filter<S>>(
        self,
        filter: F,
    ) -> Filtered<Self, And<SpansWhileProfiling, F, S>, S> {
        Filtered::new(self, SpansWhileProfiling::new().and(filter))
    }

    /// Has the registry set up its storage for this thread now, when no pass is charged for it.
    ///
    /// It does that at a thread's first span, before it tells any layer. So this makes a span that
    /// only the registry knows of. Closing that would tell the other layers, so it stays open.
    fn prepare_registry(&self, span: &'static Metadata<'static>) {
        let prepare = || {
            let dispatch = self.dispatch.get()?.upgrade()?;
            let registry = dispatch.downcast_ref::<Registry>()?;
            let id = registry.new_span(&Attributes::new_root(span, &span.fields().value_set(&[])));
            (0..PREPARED_DEPTH).for_each(|_| registry.enter(&id));
            (0..PREPARED_DEPTH).for_each(|_| registry.exit(&id));
            Some(())
        };
        if is_process_profiled() && is_new_to_spans() {
            aside(prepare);
        }
    }
}

impl Default for PassLayer {
    fn default() -> Self {
        Self::new()
    }
}

/// What the layer keeps with a span. The call ends when the registry lets go of the span.
struct SpanEntry(TracedSpan);

impl Drop for SpanEntry {
    fn drop(&mut self) {
        if let Some(closed) = self.0.close(logging::may_log()) {
            logging::log(closed);
        }
    }
}

/// Runs `work` on a span's call, if it has one.
fn with_call<'a, S: LookupSpan<'a>, R>(
    span: &SpanRef<'a, S>,
    work: impl FnOnce(&TracedSpan) -> R,
) -> Option<R> {
    span.extensions().get::<SpanEntry>().map(|entry| work(&entry.0))
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for PassLayer {
    fn on_layer(&mut self, subscriber: &mut S) {
        // This subscriber panics if a layer has a filter. It has a filter for all its layers, and
        // wants all that passes that, so a plain layer turns nothing on.
        if type_name::<S>().contains("tracing_subscriber::fmt::Subscriber<") {
            self.filter = None;
        } else {
            subscriber.register_filter();
            self.is_attached = true;
        }
    }

    fn on_register_dispatch(&self, dispatch: &Dispatch) {
        _ = self.dispatch.set(dispatch.downgrade());
    }

    fn register_callsite(&self, site: &'static Metadata<'static>) -> Interest {
        let filter = self.filter.as_ref().filter(|_| self.is_attached);
        filter.map_or(Interest::always(), |filter| filter.register_callsite(site))
    }

    /// Anywhere but directly on a subscriber, the hint would be taken for the other layers' too.
    fn max_level_hint(&self) -> Option<LevelFilter> {
        (self.is_direct.get() == Some(&true) && !is_process_profiled()).then_some(LevelFilter::OFF)
    }

    fn enabled(&self, site: &Metadata<'_>, _: Context<'_, S>) -> bool {
        if site.is_span() {
            self.prepare_registry(site.callsite().0.metadata());
        }
        true
    }

    /// This is how a subscriber learns that the layer has a filter of its own.
    #[expect(unsafe_code, reason = "the trait's method is unsafe")]
    unsafe fn downcast_raw(&self, id: TypeId) -> Option<*const ()> {
        if id == TypeId::of::<Self>() {
            return Some(std::ptr::from_ref(self).cast());
        }
        // SAFETY: the filter is a part of `self`, so a pointer that it gives is valid for as long.
        let part = unsafe { self.filter.as_ref()?.downcast_raw(id) }?;
        _ = self.is_direct.set(self.is_attached);
        Some(part)
    }

    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        let Some(span) = is_process_profiled().then(|| context.span(id)).flatten() else { return };
        aside(|| {
            let is_phase = self.phases.iter().any(|phase| phase == span.name());
            let new = |parent: SpanParent<'_>| TracedSpan::new(span.name(), is_phase, parent);
            let call = if attributes.is_contextual() {
                new(SpanParent::Current)
            } else {
                let under = |parent| with_call(&parent, |call| new(SpanParent::Span(call)));
                span.scope().skip(1).find_map(under).unwrap_or_else(|| new(SpanParent::None))
            };
            let entry = SpanEntry(call?);
            entry.0.record(&self.fields.read(span.metadata(), |reader| attributes.record(reader)));
            // A second layer of this type finds the first one's entry, and takes its place.
            span.extensions_mut().replace(entry)
        });
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, context: Context<'_, S>) {
        let Some(span) = is_process_profiled().then(|| context.span(id)).flatten() else { return };
        aside(|| {
            let fields = self.fields.read(span.metadata(), |reader| values.record(reader));
            with_call(&span, |call| call.record(&fields));
        });
    }

    fn on_enter(&self, id: &Id, context: Context<'_, S>) {
        let Some(span) = is_process_profiled().then(|| context.span(id)).flatten() else { return };
        self.prepare_registry(span.metadata());
        with_call(&span, TracedSpan::enter);
    }

    fn on_exit(&self, id: &Id, context: Context<'_, S>) {
        let Some(span) = is_process_profiled().then(|| context.span(id)).flatten() else { return };
        with_call(&span, TracedSpan::exit);
    }

    fn on_close(&self, id: Id, context: Context<'_, S>) {
        let Some(span) = is_process_profiled().then(|| context.span(&id)).flatten() else { return };
        aside(|| {
            let entry = span.extensions_mut().remove::<SpanEntry>();
            drop(entry);
        });
    }
}
