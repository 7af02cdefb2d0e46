use std::time::Duration;

use crate::text::{c_string, nanoseconds};
use crate::{call, library, Error, Frame, Stacks};

/// One run of the game, which ends when this is dropped or the process exits.
///
/// Only one thread at a time may record frames, which is why those calls take `&mut self`. The
/// default value records nothing, for a game that goes on after an error.
#[derive(Debug, Default)]
pub struct Session {
    running: bool,
}

impl Session {
    /// Starts a session, also with no daemon. The name has 1 to 127 bytes, the version up to 127.
    pub fn start(app_name: &str, app_version: &str) -> Result<Session, Error> {
        library::load(None);
        let (name, version) = (c_string(app_name), c_string(app_version));
        Error::check(call!(hiccup_init(name.as_ptr(), version.as_ptr())))?;
        Ok(Session { running: true })
    }

    /// Call it as a frame's work starts. Returns the frame, unless it is not recorded.
    pub fn frame_begin(&mut self) -> Option<Frame> {
        self.record(|| call!(hiccup_frame_begin()))
    }

    /// After a begin: time spent waiting for the GPU or vsync, not CPU time. Calls add up.
    pub fn frame_wait(&mut self, time: Duration) {
        if self.running {
            call!(hiccup_frame_wait(nanoseconds(time)));
        }
    }

    /// Call it just before presenting. Returns the frame, unless it is not recorded.
    pub fn frame_end(&mut self) -> Option<Frame> {
        self.record(|| call!(hiccup_frame_end()))
    }

    /// Instead of a begin and an end, for an engine that times its frames itself.
    pub fn frame_submit(&mut self, cpu: Duration, interval: Duration) -> Option<Frame> {
        let (cpu_ns, interval_ns) = (nanoseconds(cpu), nanoseconds(interval));
        self.record(|| call!(hiccup_frame_submit(cpu_ns, interval_ns)))
    }

    /// Lets the daemon take call stacks where the machine forbids it. Call it on the frame thread.
    pub fn allow_stacks(&mut self, how: Stacks) -> Result<(), Error> {
        if !self.running {
            return Err(Error::NotConnected);
        }
        Error::check(call!(hiccup_allow_stacks(how as _)))
    }

    fn record(&mut self, call: impl FnOnce() -> Option<u64>) -> Option<Frame> {
        self.running.then(call).flatten().and_then(Frame::new)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if self.running {
            call!(hiccup_shutdown());
        }
    }
}
