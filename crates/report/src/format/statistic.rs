//! A saved statistic, to and from the one in memory.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, de::Error};

use crate::model::statistic_value::nanos;
use crate::model::statistics::statistic;
use crate::{Distribution, Statistic, StatisticValue, Statistics};

#[derive(Serialize, Deserialize)]
#[serde(expecting = "a statistic")]
pub(super) struct Saved {
    name: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    description: String,
    value: Value,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Value {
    Counter(u64),
    Gauge { visits: u64, current: i64, range: Option<(i64, i64)> },
    Distribution(Distribution),
    Timer { calls: u64, wall_nanos: u64, self_nanos: u64, cpu_nanos: Option<(u64, u64)> },
    Section(BTreeMap<String, u64>),
    Sum,
}

pub(super) fn write(statistic: &Statistic) -> Saved {
    let value = match statistic.value().clone() {
        StatisticValue::Counter { hits } => Value::Counter(hits),
        StatisticValue::Gauge { visits, current, range } => Value::Gauge { visits, current, range },
        StatisticValue::Distribution(values) => Value::Distribution(values),
        StatisticValue::Timer { calls, wall, self_wall, user, system } => Value::Timer {
            calls,
            wall_nanos: nanos(wall),
            self_nanos: nanos(self_wall),
            cpu_nanos: user.map(nanos).zip(system.map(nanos)),
        },
        StatisticValue::Section { texts } => Value::Section(texts),
        StatisticValue::Sum => Value::Sum,
    };
    Saved { name: statistic.name().into(), description: statistic.description().into(), value }
}

pub(super) fn read_list<'de, D: Deserializer<'de>>(json: D) -> Result<Statistics, D::Error> {
    Statistics::checked(Vec::deserialize(json)?.into_iter().map(read).collect())
        .map_err(Error::custom)
}

fn read(saved: Saved) -> Statistic {
    let value = match saved.value {
        Value::Counter(hits) => StatisticValue::Counter { hits },
        Value::Gauge { visits, current, range } => StatisticValue::Gauge { visits, current, range },
        Value::Distribution(values) => StatisticValue::Distribution(values),
        Value::Timer { calls, wall_nanos, self_nanos, cpu_nanos } => StatisticValue::Timer {
            calls,
            wall: Duration::from_nanos(wall_nanos),
            self_wall: Duration::from_nanos(self_nanos),
            user: cpu_nanos.map(|cpu| Duration::from_nanos(cpu.0)),
            system: cpu_nanos.map(|cpu| Duration::from_nanos(cpu.1)),
        },
        Value::Section(texts) => StatisticValue::Section { texts },
        Value::Sum => StatisticValue::Sum,
    };
    statistic(&saved.name, &saved.description, value)
}
