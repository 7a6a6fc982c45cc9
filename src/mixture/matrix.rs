//! Matrix products over slices.

#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    values: &'a [f32],
    rows: usize,
    columns: usize,
    strides: (isize, isize),
}

impl<'a> Matrix<'a> {
    pub fn new(values: &'a [f32], columns: usize) -> Self {
        Self { values, rows: values.len() / columns, columns, strides: (columns as isize, 1) }
    }

    pub fn transposed(self) -> Self {
        Self {
            rows: self.columns,
            columns: self.rows,
            strides: (self.strides.1, self.strides.0),
            ..self
        }
    }
}

/// `out = scale * a * b + keep * out`.
pub fn multiply(scale: f32, a: Matrix, b: Matrix, keep: f32, out: &mut [f32]) {
    assert!(a.columns == b.rows && out.len() == a.rows * b.columns);
    let (a_values, b_values, width) = (a.values.as_ptr(), b.values.as_ptr(), b.columns as isize);
    // SAFETY: a `Matrix`'s shape and strides stay inside its slice, and `out` was just checked.
    unsafe {
        matrixmultiply::sgemm(
            a.rows,
            a.columns,
            b.columns,
            scale,
            a_values,
            a.strides.0,
            a.strides.1,
            b_values,
            b.strides.0,
            b.strides.1,
            keep,
            out.as_mut_ptr(),
            width,
            1,
        );
    }
}
