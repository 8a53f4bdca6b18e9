//! Makes the spans of `tracing` into passes.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fmt::{self, Write};
use std::sync::Mutex;

use regionscope_tally::{Uncounted, uncounted};
use tracing_core::Subscriber;
use tracing_core::field::{Field, Visit};
use tracing_core::span::{Attributes, Id, Record};
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::registry::LookupSpan;

use crate::process::{LaneRef, is_running};
use crate::recorder::{SharedBytes, Unit};
use crate::{PassGuard, lock, pass};

/// A layer that makes each entry of a span into a call of a [`pass`] with the span's name.
///
/// A span with a field `unit` also names the [unit](crate::unit()), for itself and its descendants on
/// any thread, if it has its value before the span is entered. Its field `size`, if it has one,
/// gives the unit's size, and may be recorded at any time.
///
/// ```
/// # use regionscope_profiler::PassLayer;
/// use tracing_subscriber::prelude::*;
///
/// tracing_subscriber::registry().with(PassLayer::new().with_unit_field("function")).init();
/// let _span = tracing::info_span!("compile", function = "main", size = 120).entered();
/// ```
pub struct PassLayer {
    unit_field: &'static str,
    size_field: &'static str,
    /// These are not kept in the spans' extensions, which the registry would free as if counted.
    units: Mutex<Uncounted<HashMap<Id, SpanUnit>>>,
}

#[derive(Default)]
struct SpanUnit {
    name: Option<String>,
    size: Option<u64>,
    /// What each thread that has left the span recorded for it. However often a thread enters the
    /// span, that is one unit, so it is finished only when the span closes.
    suspended: Vec<(LaneRef, Unit)>,
}

/// One entry of a span on this thread.
struct Entry {
    span: Id,
    pass: PassGuard,
    /// The span that names this entry's unit.
    unit_span: Option<Id>,
    /// The unit, if this entry made it the current one.
    unit: Option<(LaneRef, u64)>,
}

thread_local! {
    static ENTRIES: RefCell<Uncounted<Vec<Entry>>> = RefCell::default();
}

impl PassLayer {
    /// A layer that reads the fields `unit` and `size`.
    pub fn new() -> Self {
        Self { unit_field: "unit", size_field: "size", units: Mutex::default() }
    }

    /// Takes the unit's name from the field called `name`.
    #[must_use]
    pub fn with_unit_field(self, name: &'static str) -> Self {
        Self { unit_field: name, ..self }
    }

    /// Takes the unit's size from the field called `name`, which must hold an integer.
    #[must_use]
    pub fn with_size_field(self, name: &'static str) -> Self {
        Self { size_field: name, ..self }
    }

    /// Formatting a field runs users' code, so it is done before the lock is taken.
    fn note_fields(&self, id: &Id, record: impl FnOnce(&mut dyn Visit)) {
        uncounted(|| {
            let mut fields = Fields { layer: self, name: None, size: None };
            record(&mut fields);
            lock(&self.units).change(|units| {
                let unit = units.entry(id.clone()).or_default();
                (unit.name, unit.size) =
                    (fields.name.or(unit.name.take()), fields.size.or(unit.size));
            });
        });
    }

    fn begin_unit(&self, span: &Id) -> Option<(LaneRef, u64)> {
        let lane = LaneRef::current()?;
        lock(&self.units).change(|units| {
            let SpanUnit { name, suspended, .. } = units.get_mut(span)?;
            let (name, own) = (name.as_deref()?, suspended.iter().position(|it| it.0 == lane));
            lane.record(|recorder| match own {
                Some(own) => (lane, recorder.resume_unit(suspended.swap_remove(own).1)),
                // The true size is given when the span closes.
                None => (lane, recorder.begin_unit(name, Some(0))),
            })
        })
    }

    fn suspend_unit(&self, span: &Id, (lane, id): (LaneRef, u64)) {
        lock(&self.units).change(|units| {
            let unit = lane.record(|recorder| recorder.suspend_unit(id))??;
            units.get_mut(span).map(|span| span.suspended.push((lane, unit)))
        });
    }

    fn names_unit(&self, metadata: &tracing_core::Metadata<'_>) -> bool {
        metadata.fields().field(self.unit_field).is_some()
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for PassLayer {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, _: Context<'_, S>) {
        if is_running() && self.names_unit(attributes.metadata()) {
            self.note_fields(id, |fields| attributes.record(fields));
        }
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, context: Context<'_, S>) {
        if is_running() && context.metadata(id).is_some_and(|span| self.names_unit(span)) {
            self.note_fields(id, |fields| values.record(fields));
        }
    }

    fn on_enter(&self, id: &Id, context: Context<'_, S>) {
        let Some(span) = is_running().then(|| context.span(id)).flatten() else { return };
        let unit_span =
            span.scope().find(|span| self.names_unit(span.metadata())).map(|it| it.id());
        // Making the list registers its destructor, which may allocate.
        _ = uncounted(|| {
            ENTRIES.try_with(|entries| {
                let is_current =
                    entries.borrow().last().is_some_and(|it| it.unit_span == unit_span);
                let unit =
                    unit_span.as_ref().filter(|_| !is_current).and_then(|it| self.begin_unit(it));
                let entry = Entry { span: id.clone(), pass: pass(span.name()), unit_span, unit };
                entries.borrow_mut().change(|entries| entries.push(entry));
            })
        });
    }

    fn on_exit(&self, id: &Id, _: Context<'_, S>) {
        let take = |entries: &mut Vec<Entry>| {
            Some(entries.remove(entries.iter().rposition(|entry| entry.span == *id)?))
        };
        let entry = uncounted(|| ENTRIES.try_with(|entries| entries.borrow_mut().change(take)));
        if let Ok(Some(Entry { pass, unit_span, unit, .. })) = entry {
            drop(pass);
            if let Some((span, unit)) = unit_span.zip(unit) {
                self.suspend_unit(&span, unit);
            }
        }
    }

    fn on_close(&self, id: Id, context: Context<'_, S>) {
        if context.metadata(&id).is_some_and(|span| self.names_unit(span)) {
            lock(&self.units).change(|units| units.remove(&id).and_then(SpanUnit::finish));
        }
    }
}

impl SpanUnit {
    /// Adds the unit to the growth of its passes, once, with the bytes of every thread.
    fn finish(self) -> Option<()> {
        let (size, mut sums) = (self.size?, SharedBytes::new());
        for (lane, part) in &self.suspended {
            lane.with_recorder(|recorder| recorder.add_part_of_unit(part, &mut sums));
        }
        for (lane, part) in self.suspended {
            lane.with_recorder(|recorder| recorder.finish_part_of_unit(part, size, &mut sums));
        }
        Some(())
    }
}

/// The name and size among a span's fields.
struct Fields<'a> {
    layer: &'a PassLayer,
    name: Option<String>,
    size: Option<u64>,
}

impl Visit for Fields<'_> {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        if field.name() == self.layer.unit_field {
            // A `Debug` that fails names its unit with what it had written.
            _ = write!(self.name.insert(String::new()), "{value:?}");
        }
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.record_debug(field, &format_args!("{value}"));
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        if field.name() == self.layer.size_field {
            self.size = Some(value);
        }
        self.record_debug(field, &value);
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        match u64::try_from(value) {
            Ok(value) => self.record_u64(field, value),
            Err(_) => self.record_debug(field, &value),
        }
    }
}

impl Default for PassLayer {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for PassLayer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("PassLayer");
        fields.field("unit_field", &self.unit_field).field("size_field", &self.size_field).finish()
    }
}
