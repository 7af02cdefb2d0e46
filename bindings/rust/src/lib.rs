//! Frame-time telemetry for games on Linux and under Proton.
//!
//! ```no_run
//! # fn running() -> bool { false }
//! # fn update_and_draw() {}
//! # fn present() {}
//! let _ = hiccup::start_daemon("my-game", None); // If the game ships hiccup's bundle.
//! let mut session = hiccup::Session::start("my-game", "1.4.2").unwrap_or_default();
//! hiccup::set_string(hiccup::keys::SCENE, "harbour");
//! while running() {
//!     session.frame_begin();
//!     update_and_draw();
//!     session.frame_end();
//!     present();
//! }
//! ```
//!
//! These are the calls of `hiccup.h`, which has the details of each. The crate loads that library
//! at run time, so it builds anywhere, and does nothing where the library is missing. It looks
//! beside the executable, then in the bundle `hiccup/` there, and then among the system's libraries.
//!
//! A [`Session`] records frames. The free functions are safe from any thread, do nothing outside a
//! session, and neither allocate nor wait unless they say so. Text ends at its first NUL.
#![warn(missing_docs, clippy::undocumented_unsafe_blocks)]

pub mod keys;
mod library;
mod session;
mod text;
mod types;

use std::os::raw::c_int;
use std::time::Duration;
use std::{mem, ptr};

pub use session::Session;
use text::{c_string, nanoseconds, Text};
pub use types::{Cause, Consent, Error, FamilyStats, Frame, Pause, Stacks, WindowStats};

/// Calls a function of the library if that is loaded. The arguments must be plain values, or
/// pointers that stay valid until the end of the statement.
macro_rules! call {
    ($function:ident($($argument:expr),*)) => {
        $crate::library::loaded().map(|library| {
            // SAFETY: the function has this signature in hiccup.h, and keeps no pointer.
            unsafe { (library.$function)($($argument),*) }
        })
    };
}
pub(crate) use call;

/// Starts a private daemon from hiccup's bundle, waiting at most 2 s. Call it before
/// [`Session::start`], with the same name. The folder is absolute or relative to the executable's;
/// `None` means `hiccup`.
pub fn start_daemon(app_name: &str, folder: Option<&str>) -> Result<(), Error> {
    library::load(folder);
    let (app_name, folder) = (c_string(app_name), folder.map(c_string));
    let folder = folder.as_ref().map_or(ptr::null(), |path| path.as_ptr());
    Error::check(call!(hiccup_start_daemon(app_name.as_ptr(), folder)))
}

/// Sets a frame's GPU time: once, during that frame or until the 17th after it ends.
pub fn frame_gpu(frame: Frame, time: Duration) {
    call!(hiccup_frame_gpu(frame.id(), nanoseconds(time)));
}

/// The current frame lost this much time to a cause that only the game can know.
pub fn note_stall(cause: Cause, time: Duration) {
    call!(hiccup_note_stall(cause as c_int, nanoseconds(time)));
}

/// The frame cap, which raises the hiccup threshold. Anything but a positive number means no cap.
pub fn set_target_fps(fps: f64) {
    call!(hiccup_set_target_fps(fps));
}

/// While any reason is set, no frame is recorded.
pub fn pause(reason: Pause) {
    call!(hiccup_pause(reason as _));
}

/// Clears a reason, however often it was set.
pub fn resume(reason: Pause) {
    call!(hiccup_resume(reason as _));
}

/// Cuts the open window as a pause does: for a teleport or a new scene.
pub fn end_window() {
    call!(hiccup_end_window());
}

/// Applies from the next frame to end. An empty value removes the key. Truncated to 255 bytes.
pub fn set_string(key: &str, value: &str) {
    let (key, value) = (Text::new(key), Text::new(value));
    call!(hiccup_set_string(key.as_ptr(), value.as_ptr()));
}

/// A gauge, read when a window closes.
pub fn set_int(key: &str, value: i64) {
    call!(hiccup_set_int(Text::new(key).as_ptr(), value));
}

/// A gauge, read when a window closes.
pub fn set_number(key: &str, value: f64) {
    call!(hiccup_set_number(Text::new(key).as_ptr(), value));
}

/// A gauge that is sent as MiB.
pub fn set_bytes(key: &str, bytes: u64) {
    call!(hiccup_set_bytes(Text::new(key).as_ptr(), bytes));
}

/// A counter: each report has the sum since the report before, in MiB.
pub fn add_bytes(key: &str, bytes: u64) {
    call!(hiccup_add_bytes(Text::new(key).as_ptr(), bytes));
}

/// Segment's `userId`, to join the game's other events.
pub fn set_user_id(id: &str) {
    call!(hiccup_set_user_id(Text::new(id).as_ptr()));
}

/// Segment's `anonymousId`, in place of the one that the daemon makes.
pub fn set_anonymous_id(id: &str) {
    call!(hiccup_set_anonymous_id(Text::new(id).as_ptr()));
}

/// The player's answer, which the daemon remembers. A denial deletes all that is stored of them.
pub fn set_consent(consent: Consent) {
    call!(hiccup_set_consent(consent as c_int));
}

/// The share of players whose events are sent, from 0 to 1. The daemon's own rate may be lower.
pub fn set_sample_rate(rate: f64) {
    call!(hiccup_set_sample_rate(rate));
}

/// For a debug HUD: the window of the next report, as the daemon last saw it.
pub fn window() -> Result<WindowStats, Error> {
    let (mut stats, size) = (WindowStats::default(), mem::size_of::<WindowStats>());
    Error::check(call!(hiccup_window(&mut stats, size))).map(|()| stats)
}

/// Waits until the daemon has read all frames and stored all complete reports. `None` has no limit.
pub fn flush(timeout: Option<Duration>) -> Result<(), Error> {
    let ms = timeout.map_or(-1, |time| time.as_millis().try_into().unwrap_or(c_int::MAX));
    Error::check(call!(hiccup_flush(ms)))
}
