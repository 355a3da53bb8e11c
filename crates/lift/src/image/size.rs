//! `image_get_resinfo`, as arithmetic on the descriptor's words. It binds nothing, and the CPU can often compute it.

use wavelift_ir::{Builder, Value};
use wavelift_isa::descriptor::ImageType::{self, D1, D1Array, D3};

/// Whether the `TYPE` field of `word` is a type that `holds` for.
fn type_is(b: &mut Builder, word: Value, holds: impl Fn(ImageType) -> bool) -> Value {
    let types: u32 = ImageType::ALL.into_iter().filter(|&kind| holds(kind)).map(|kind| 256 << kind as u32).sum();
    let kind = b.shr(word, 28);
    let shifted = b.shr(types, kind);
    let bit = b.and(shifted, 1);
    b.ne(bit, 0)
}

/// The sizes of `level` in the order of the type's coordinates, which are 0 past the last level, and the level count.
pub fn of_level(b: &mut Builder, words: [Value; 8], level: Value) -> [Value; 4] {
    let [_, format, extent, view, slices, ..] = words;
    let (is_multisampled, last) = (type_is(b, view, ImageType::is_multisampled), b.field(view, 16, 4));
    let (last, base) = (b.select(is_multisampled, 0, last), b.field(view, 12, 4));
    let base = b.min_u(base, last);
    let (more_levels, shift) = (b.sub(last, base), b.add(base, level));

    let (low, high) = (b.shr(format, 30), b.field(extent, 0, 12));
    let high = b.shl(high, 2);
    let [width, height, depth] =
        [b.or(low, high), b.field(extent, 14, 14), b.field(slices, 0, 13)].map(|size| b.add(size, 1));
    let [width, height, volume] = [width, height, depth].map(|size| {
        let shrunk = b.shr(size, shift);
        b.max_u(shrunk, 1)
    });
    let (last_layer, first_layer) = (b.field(slices, 0, 13), b.field(slices, 16, 13));
    let first_layer = b.min_u(first_layer, last_layer);
    let layers = b.sub(depth, first_layer);
    let choose = |b: &mut Builder, holds: fn(ImageType) -> bool, chosen: Value, other: Value| {
        let condition = type_is(b, view, holds);
        b.select(condition, chosen, other)
    };
    let second = choose(b, |kind| kind == D1, Value::ONE, height);
    let second = choose(b, |kind| kind == D1Array, layers, second);
    let third = choose(b, |kind| kind.is_layered() && kind != D1Array, layers, Value::ONE);
    let third = choose(b, |kind| kind == D3, volume, third);

    let (has_type, format) = (b.lt_s(view, 0), b.field(format, 20, 9));
    let (has_format, has_level) = (b.ne(format, 0), b.le_u(level, more_levels));
    let exists = b.and(has_type, has_format);
    let (visible, levels) = (b.and(exists, has_level), b.add(more_levels, 1));
    [(visible, width), (visible, second), (visible, third), (exists, levels)]
        .map(|(holds, size)| b.select(holds, size, 0))
}
