//! Gives each of the interpreter's lanes the device's records of the same lane.

use std::collections::HashMap;

use wavelift::{Plan, Stage};

use super::streams::Stream;

/// A shader's streams that no lane has yet, by their key without a pixel's depth.
pub struct Records {
    streams: HashMap<[u32; 4], Vec<Stream>>,
    is_pixel: bool,
    pub plan: Plan,
}

/// A lane's stream, and how much of it has been read.
#[derive(Default)]
pub struct Reader {
    stream: Option<Stream>,
    words: HashMap<u32, Vec<u32>>,
    read: HashMap<u32, usize>,
}

impl Reader {
    /// Goes on in `stream`, and returns the one before.
    fn open(&mut self, stream: Stream) -> Option<Stream> {
        self.words.clear();
        stream.records.iter().for_each(|one| self.words.entry(one.tag).or_default().push(one.word));
        self.stream.replace(stream)
    }

    /// The next word with `tag`.
    pub fn next(&mut self, tag: u32) -> Option<u32> {
        let words = self.words.get(&tag)?;
        let read = self.read.entry(tag).or_default();
        *read += 1;
        words.get(*read - 1).copied()
    }
}

impl Records {
    pub fn new(all: Vec<Stream>, stage: &Stage, plan: Plan) -> Self {
        let mut records = Self { streams: HashMap::new(), is_pixel: matches!(stage, Stage::Pixel(_)), plan };
        all.into_iter().for_each(|stream| records.alike(stream.key).push(stream));
        records
    }

    fn alike(&mut self, mut key: [u32; 4]) -> &mut Vec<Stream> {
        key[2] *= u32::from(!self.is_pixel);
        self.streams.entry(key).or_default()
    }

    /// The records of the lane with this key. Of the fragments of a pixel, it is the nearest in depth.
    pub fn take(&mut self, key: [u32; 4]) -> Reader {
        let (streams, mut reader) = (self.alike(key), Reader::default());
        if let Some(nearest) = (0..streams.len()).min_by_key(|&at| streams[at].key[2].abs_diff(key[2])) {
            reader.open(streams.remove(nearest));
        }
        reader
    }

    /// Moves `reader` to another fragment of its pixel, whose word in place of the last with `tag` `fits`, and returns
    /// that word. Fragments at one depth may run in any order.
    pub fn exchange(&mut self, reader: &mut Reader, tag: u32, fits: impl Fn(u32) -> bool) -> Option<u32> {
        let (key, index) = (reader.stream.as_ref()?.key, reader.read.get(&tag)? - 1);
        let others = self.alike(key);
        let word = |stream: &Stream| stream.records.iter().filter(|one| one.tag == tag).nth(index).map(|one| one.word);
        let (at, word) =
            others.iter().enumerate().find_map(|(at, other)| Some((at, word(other).filter(|&word| fits(word))?)))?;
        let wrong = reader.open(others.remove(at));
        others.extend(wrong);
        Some(word)
    }
}

#[cfg(test)]
mod tests {
    use super::super::streams::Record;
    use super::*;

    #[test]
    fn fragments_at_one_depth_are_told_apart_by_their_values() {
        let stream =
            |words: [u32; 3]| Stream { key: [4, 2, 500, 0], records: words.map(|word| Record { tag: 9, word }).into() };
        let stage = Stage::Pixel(Default::default());
        let mut records = Records::new(vec![stream([1, 20, 21]), stream([1, 10, 11])], &stage, Plan::PerLane);
        let mut first = records.take([4, 2, 500, 0]);
        assert_eq!([first.next(9), first.next(9)], [Some(1), Some(20)]);
        assert_eq!(records.exchange(&mut first, 9, |word| word == 30), None);
        assert_eq!(records.exchange(&mut first, 9, |word| word == 10), Some(10));
        assert_eq!(first.next(9), Some(11));
        let mut second = records.take([4, 2, 500, 0]);
        assert_eq!([(); 4].map(|()| second.next(9)), [Some(1), Some(20), Some(21), None]);
    }
}
