//! The numerical core of hushtable. Only `python` knows about the interpreter.

pub mod cells;
pub mod codes;
pub mod count;
mod elimination;
pub mod error;
pub mod formulas;
pub mod graphical;
mod lanes;
mod math;
pub mod measurement;
pub mod moments;
pub mod network;
pub mod noise;
mod pool;
#[cfg(feature = "python")]
mod python;
pub mod records;
pub mod scores;
pub mod softmax;
mod table;
pub mod values;
pub mod weights;
