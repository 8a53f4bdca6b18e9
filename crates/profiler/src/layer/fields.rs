//! Reading a unit's name and size from a span's fields.

use std::fmt::{self, Write};

use tracing_core::Metadata;
use tracing_core::field::{Field, Visit};

use crate::thread::SpanFields;

/// What the two fields are called.
#[derive(Clone, Copy, Debug)]
pub(super) struct FieldNames {
    pub(super) unit: &'static str,
    pub(super) size: &'static str,
}

impl FieldNames {
    /// Reads the values that `record` gives. This runs the program's own formatting code.
    pub(super) fn read(
        self,
        span: &Metadata<'_>,
        record: impl FnOnce(&mut dyn Visit),
    ) -> SpanFields {
        let mut fields = SpanFields::default();
        if span.fields().field(self.unit).is_some() {
            record(&mut FieldReader { names: self, fields: &mut fields });
        }
        fields
    }
}

struct FieldReader<'a> {
    names: FieldNames,
    fields: &'a mut SpanFields,
}

/// Every kind of value is read as its text, so that `size = n`, `%n` and `?n` mean the same.
impl Visit for FieldReader<'_> {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        let text = || {
            let mut text = String::new();
            // A `Debug` that fails leaves what it had written.
            _ = write!(text, "{value:?}");
            text
        };
        if field.name() == self.names.unit {
            self.fields.unit = Some(text());
        }
        if field.name() == self.names.size {
            self.fields.size = text().parse().ok();
        }
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.record_debug(field, &format_args!("{value}"));
    }
}
