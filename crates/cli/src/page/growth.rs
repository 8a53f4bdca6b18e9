//! A row's bytes by the size of its units.

use regionscope_report::internal::{self, Escaped, Fit};
use regionscope_report::{Row, UnusualUnit};
use serde_json::{Value, json};

use super::lines::FrameList;

/// `None` if no unit with a size took any bytes.
pub(super) fn data(row: &Row, frames: &mut FrameList<'_>) -> Option<Value> {
    let growth = &internal::figures_of(row).growth;
    let fit = growth.fit().filter(Fit::is_good);
    let unusual = row.unusual_units();
    // An unusual unit has a point of its own, so the mean of its class leaves it out.
    let classes = growth.classes().iter().filter_map(|class| {
        let (mut units, mut sizes, mut bytes) = (class.units, class.sizes, class.bytes);
        for unit in unusual.iter().filter(|unit| unit.size().checked_ilog2() == Some(class.bits)) {
            units = units.checked_sub(1)?;
            sizes = sizes.checked_sub(unit.size())?;
            bytes = bytes.checked_sub(unit.bytes())?;
        }
        let mean = |sum| sum as f64 / units as f64;
        let is_fitted = fit.is_some_and(|fit| class.bits >= fit.first_class);
        // A logarithmic axis has no place for zero.
        (units > 0 && sizes > 0 && bytes > 0).then(|| {
            json!({"size": mean(sizes), "bytes": mean(bytes), "units": units, "isFitted": is_fitted})
        })
    });
    let classes = Vec::from_iter(classes);
    let own = row.own_unusual_units();
    let unit = |unit: &UnusualUnit<'_>| {
        json!({
            "name": Escaped(unit.name()).to_string(),
            "size": unit.size(),
            "bytes": unit.bytes(),
            "predicted": unit.predicted(),
            "line": frames.largest_of_unit(row, unit.name()),
            "isOwn": own.contains(unit),
        })
    };
    let unusual = Value::from_iter(unusual.iter().map(unit));
    (!classes.is_empty())
        .then(|| json!({"classes": classes, "fit": fit.map(|fit| line(fit, row.own_steep_fit().is_some())), "unusual": unusual}))
}

fn line(fit: Fit<'_>, is_steep: bool) -> Value {
    let worst = fit.worst;
    json!({
        "exponent": fit.exponent,
        "margin": fit.margin,
        "factor": fit.intercept.exp(),
        "isSteep": is_steep,
        "worst": {"name": Escaped(&worst.name).to_string(), "size": worst.size, "bytes": worst.bytes},
        "tenfold": fit.tenfold(),
    })
}
