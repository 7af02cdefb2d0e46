//! Rust's values as the C library takes them.

use std::ffi::CString;
use std::os::raw::c_char;
use std::time::Duration;

/// The client reads at most 255 bytes of a key or a value, and one more to see where a character ends.
const MAX_BYTES: usize = 256;

/// A key or a value as a C string on the stack.
pub struct Text([u8; MAX_BYTES + 1]);

impl Text {
    pub fn new(text: &str) -> Text {
        let (mut bytes, length) = ([0; MAX_BYTES + 1], text.len().min(MAX_BYTES));
        bytes[..length].copy_from_slice(&text.as_bytes()[..length]);
        Text(bytes)
    }

    pub fn as_ptr(&self) -> *const c_char {
        self.0.as_ptr().cast()
    }
}

/// All of the text up to its first NUL.
pub fn c_string(text: &str) -> CString {
    CString::new(text.split('\0').next().unwrap_or_default()).unwrap_or_default()
}

pub fn nanoseconds(time: Duration) -> u64 {
    time.as_nanos().try_into().unwrap_or(u64::MAX)
}
