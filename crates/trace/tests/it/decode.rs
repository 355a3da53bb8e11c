//! The documented buffer layout and map format, written out by hand.

use serde_json::json;
use wavelift_trace::{DecodeError, Map, Request};

fn map() -> Map {
    let members = [("byte", 2), ("pair", 4), ("wide", 5)].map(|(name, ty)| json!({"name": name, "type": ty}));
    let map = json!({
        "fingerprint": 77, "set": 0, "binding": 0,
        "types": {
            "2": {"int": {"bits": 8, "signed": true}},
            "3": {"float": {"bits": 32}},
            "4": {"vector": {"element": 3, "length": 2}},
            "5": {"int": {"bits": 64, "signed": false}},
            "6": {"struct": {"members": members, "recorded": 3}},
        },
        "names": {"10": "main", "12": "items\u{1b}"},
        "files": {"1": "a.comp"},
        "records": [[
            {"kind": "block", "function": 10, "id": 11},
            {"kind": "store", "function": 10, "id": 12, "path": [{"dynamic": 2}], "type": 6, "line": {"file": 1, "number": 9}},
        ]],
    });
    serde_json::from_value(map).unwrap()
}

/// A run of six steps whose buffer had room for the first record alone.
fn buffer(request: Request) -> Vec<u32> {
    let record = [0, 0, 3, 0xfe, 1.5f32.to_bits(), f32::NAN.to_bits(), 0, 1];
    [&request.header()[..6], &[1, 6, 2, 6, 77, 0], &record].concat()
}

#[test]
fn text_and_json() {
    let trace = map().decode(&buffer(Request::pixel(0, 0))).unwrap();
    assert_eq!(
        trace.to_string(),
        "     0  block %11 in main\n     1  items\\u{1b}[3] = {byte: -2, pair: (1.5, NaN), wide: 4294967296}  (a.comp:9)\n\
         the buffer is full at step 2 of 6: start there, or give it 144 bytes\n"
    );
    let json = serde_json::to_value(&trace).unwrap();
    assert_eq!(json["steps"][1]["value"], json!({"byte": -2, "pair": [1.5, "NaN"], "wide": 1u64 << 32}));
}

#[test]
fn a_window_cuts_through_a_record() {
    for first in [0, 1] {
        let trace = map().decode(&buffer(Request::pixel(0, 0).window(first, 1))).unwrap();
        assert_eq!(trace.steps.iter().map(|step| step.number).collect::<Vec<_>>(), [first]);
    }
}

#[test]
fn damage_is_named() {
    let good = buffer(Request::pixel(0, 0));
    let with = |at: usize, word| map().decode(&[&good[..at], &[word], &good[at + 1..]].concat()).unwrap_err();
    assert_eq!(with(10, 78), DecodeError::OtherModule);
    assert_eq!(with(8, 3), DecodeError::Short { found: 20, needed: 24 });
    assert_eq!(with(8, 1), DecodeError::BadRecord { at: 12 });
    assert_eq!(with(12, 1), DecodeError::BadRecord { at: 12 });
    let mut cyclic = map();
    cyclic.types.insert(3, cyclic.types[&6].clone());
    cyclic.types.insert(2, cyclic.types[&4].clone());
    assert!(matches!(cyclic.decode(&good), Err(DecodeError::BadMap(_))));
}
