//! Rows as compact codes, stored column by column.

use std::ops::Range;

use multiversion::multiversion;

#[derive(Clone, Copy)]
pub struct Codes<'a> {
    pub values: &'a [u16],
    pub rows: usize,
}

impl Codes<'_> {
    pub fn column(&self, column: usize) -> &[u16] {
        &self.values[column * self.rows..][..self.rows]
    }
}

/// Each row's cell in the table over `columns`.
#[multiversion(targets("x86_64+avx2+fma"))]
pub fn cells_of(
    codes: Codes,
    columns: &[usize],
    sizes: &[usize],
    rows: Range<usize>,
    cells: &mut [u32],
) {
    cells.fill(0);
    let (pairs, single) = columns.as_chunks::<2>();
    for &[a, b] in pairs {
        let (size_a, size_b) = (sizes[a] as u32, sizes[b] as u32);
        let values = codes.column(a)[rows.clone()].iter().zip(&codes.column(b)[rows.clone()]);
        for (cell, (&a, &b)) in cells.iter_mut().zip(values) {
            *cell = (*cell * size_a + u32::from(a)) * size_b + u32::from(b);
        }
    }
    for &column in single {
        let size = sizes[column] as u32;
        for (cell, &code) in cells.iter_mut().zip(&codes.column(column)[rows.clone()]) {
            *cell = *cell * size + u32::from(code);
        }
    }
}

/// Consecutive ranges of at most `length` that cover `rows`.
pub fn blocks(rows: Range<usize>, length: usize) -> impl Iterator<Item = Range<usize>> {
    let end = rows.end;
    rows.step_by(length).map(move |start| start..end.min(start + length))
}
