//! The checks of saved statistics.

use serde::{Deserialize, Deserializer, de::Error};

use crate::model::{Escaped, Order, Statistic, StatisticValue, Statistics, kind};

/// Refuses a list that no program could have saved.
pub(super) fn read<'de, D: Deserializer<'de>>(json: D) -> Result<Statistics, D::Error> {
    let mut entries = Vec::<Statistic>::deserialize(json)?;
    entries.order_by(Statistic::compare);
    let repeated = entries.windows(2).position(|pair| pair[0].compare(&pair[1]).is_eq());
    for (at, Statistic { name, value, .. }) in entries.iter_mut().enumerate() {
        if let Some(fault) = (repeated == Some(at)).then_some("is listed twice").or(fault(value)) {
            return Err(Error::custom(format!("the {} {} {fault}", kind(value), Escaped(name))));
        }
    }
    Ok(Statistics { entries })
}

/// How a value contradicts itself, if it does.
fn fault(value: &mut StatisticValue) -> Option<&'static str> {
    use StatisticValue::{Gauge, Section, Timer};
    Some(match value {
        StatisticValue::Distribution(values) => values.check().err()?,
        Gauge { range: Some((min, max)), .. } if *min > *max => "has a minimum above its maximum",
        Gauge { visits, current, range: None } if (*visits, *current) != (0, 0) => {
            "has changed, but has no range"
        }
        Timer { wall_nanos: wall, self_nanos, .. } if *self_nanos > *wall => {
            "has more self time than wall time"
        }
        Section { texts } if texts.iter().map(|it| it.1).min() < Some(1) => {
            "has no text, or one that was never given"
        }
        _ => return None,
    })
}
