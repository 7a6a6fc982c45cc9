//! A column's shares or logits, eight codes to a vector and padded with zeros.

pub const LANES: usize = 8;

pub type Lanes = [f32; LANES];

pub const ZEROS: Lanes = [0.0; LANES];

#[inline(always)]
pub fn lanes(mut a: Lanes, b: Lanes, combine: impl Fn(f32, f32) -> f32) -> Lanes {
    for lane in 0..LANES {
        a[lane] = combine(a[lane], b[lane]);
    }
    a
}

#[inline(always)]
fn total(a: Lanes) -> f32 {
    ((a[0] + a[4]) + (a[2] + a[6])) + ((a[1] + a[5]) + (a[3] + a[7]))
}

#[inline(always)]
pub fn dot(a: &[Lanes], b: &[Lanes]) -> f32 {
    let products = a.iter().zip(b).map(|(&a, &b)| lanes(a, b, |a, b| a * b));
    total(products.fold(ZEROS, |sums, products| lanes(sums, products, |a, b| a + b)))
}

#[inline(always)]
pub fn add(target: &mut [Lanes], source: &[Lanes]) {
    for (target, &source) in target.iter_mut().zip(source) {
        *target = lanes(*target, source, |a, b| a + b);
    }
}

/// Replaces a row by `combine` of it and `other`, scaled to sum to one.
#[inline(always)]
pub fn combine_to_shares(row: &mut [Lanes], other: &[Lanes], combine: impl Fn(f32, f32) -> f32) {
    let mut sums = ZEROS;
    for (own, &other) in row.iter_mut().zip(other) {
        *own = lanes(*own, other, &combine);
        sums = lanes(sums, *own, |a, b| a + b);
    }
    let scale = [1.0 / total(sums); LANES];
    row.iter_mut().for_each(|own| *own = lanes(*own, scale, |a, b| a * b));
}

/// A table with `size` columns, with each row padded to whole vectors.
pub fn padded<T: Copy>(table: &[T], size: usize, convert: impl Fn(T) -> f32) -> Vec<Lanes> {
    let width = size.div_ceil(LANES);
    let mut padded = vec![ZEROS; table.len() / size * width];
    for (padded, row) in padded.chunks_exact_mut(width).zip(table.chunks_exact(size)) {
        padded.as_flattened_mut().iter_mut().zip(row).for_each(|(to, &from)| *to = convert(from));
    }
    padded
}
