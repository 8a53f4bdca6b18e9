//! The parts of saved statistics that cannot be derived.

use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

use crate::model::{Escaped, Order, Statistic, StatisticValue, Statistics, kind, nanos};

/// A timer is saved in nanoseconds.
pub(crate) mod timer {
    use super::*;

    type Cpu = Option<Duration>;
    type Fields = (u64, Duration, Duration, Cpu, Cpu);

    #[derive(Serialize, Deserialize)]
    struct Saved {
        calls: u64,
        wall_nanos: u64,
        self_nanos: u64,
        cpu_nanos: Option<(u64, u64)>,
    }

    pub(crate) fn serialize<S: Serializer>(
        &calls: &u64,
        &wall: &Duration,
        &own: &Duration,
        user: &Cpu,
        system: &Cpu,
        json: S,
    ) -> Result<S::Ok, S::Error> {
        let cpu_nanos = user.map(nanos).zip(system.map(nanos));
        Saved { calls, wall_nanos: nanos(wall), self_nanos: nanos(own), cpu_nanos }.serialize(json)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(json: D) -> Result<Fields, D::Error> {
        let (it, time) = (Saved::deserialize(json)?, Duration::from_nanos);
        let (user, system) = it.cpu_nanos.map(|cpu| (time(cpu.0), time(cpu.1))).unzip();
        Ok((it.calls, time(it.wall_nanos), time(it.self_nanos), user, system))
    }
}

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
        Timer { wall, self_wall, .. } if *self_wall > *wall => "has more self time than wall time",
        Section { texts } if texts.values().min() < Some(&1) => {
            "has no text, or one that was never given"
        }
        _ => return None,
    })
}
