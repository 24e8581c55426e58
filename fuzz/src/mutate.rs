//! Changes a log and leaves it valid JSON. Most changes to bytes get no further than the parser.

use fastrand::Rng;
use libfuzzer_sys::fuzzer_mutate;
use serde_json::{Deserializer, Value, json};

/// Has the signature that `fuzz_mutator!` asks for.
pub fn mutate_log(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let mut rng = Rng::with_seed(seed.into());
    match (rng.u8(..4) > 0).then(|| mutated(&data[..size], &mut rng)).flatten() {
        Some(log) if log.len() <= max_size => {
            data[..log.len()].copy_from_slice(log.as_bytes());
            log.len()
        }
        _ => fuzzer_mutate(data, size, max_size),
    }
}

fn mutated(log: &[u8], rng: &mut Rng) -> Option<String> {
    let records = Deserializer::from_slice(log).into_iter::<Value>().map_while(Result::ok);
    let mut records: Value = records.collect();
    let donor = pick(&mut records, rng).clone();
    match (pick(&mut records, rng), rng.u8(..8)) {
        (value, 0) => *value = donor,
        (value, 1) => *value = rng.choice([json!(null), json!(""), json!([]), json!({})])?,
        (Value::Array(items), choice) if !items.is_empty() => {
            let (from, to) = (rng.usize(..items.len()), rng.usize(..items.len()));
            match choice % 3 {
                0 => items.insert(to, items[from].clone()),
                1 => items.swap(from, to),
                _ => drop(items.remove(from)),
            }
        }
        (Value::Object(fields), _) => match donor {
            Value::Object(more) => fields.extend(rng.choice(more)),
            _ => drop(fields.remove(&rng.choice(fields.keys())?.clone())),
        },
        (Value::String(text), _) => {
            let (mut bytes, size) = (text.clone().into_bytes(), text.len());
            bytes.resize(size + 64, 0);
            let size = fuzzer_mutate(&mut bytes, size, size + 64);
            *text = String::from_utf8_lossy(&bytes[..size]).into_owned();
        }
        (value, _) => *value = json!(rng.choice([0, 1, -1, 5000, 1_000_000_000, i64::MAX])?),
    }
    Some(records.as_array()?.iter().map(|record| format!("{record}\n")).collect())
}

/// A value at any depth.
fn pick<'v>(value: &'v mut Value, rng: &mut Rng) -> &'v mut Value {
    let size = value.as_array().map(Vec::len).or(value.as_object().map(|fields| fields.len()));
    let index = size.filter(|&size| size > 0 && rng.u8(..8) > 0).map(|size| rng.usize(..size));
    match (value, index) {
        (Value::Array(items), Some(index)) => pick(&mut items[index], rng),
        (Value::Object(fields), Some(index)) => {
            pick(fields.values_mut().nth(index).expect("an index below the size"), rng)
        }
        (value, _) => value,
    }
}
