//! The ways a call can be refused. No message depends on private rows.

#[derive(Debug, PartialEq)]
pub enum Error {
    Invalid(&'static str),
    /// A table of this many cells would be needed.
    TooLarge(f64),
}

pub type Result<T> = std::result::Result<T, Error>;

pub fn ensure(condition: bool, message: &'static str) -> Result<()> {
    if condition { Ok(()) } else { Err(Error::Invalid(message)) }
}
