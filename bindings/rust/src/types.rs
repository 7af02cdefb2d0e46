use std::fmt;
use std::num::NonZeroU64;
use std::os::raw::c_int;

/// Why a call failed. A game can ignore all of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// The library is missing, or older than this crate.
    NoLibrary,
    /// The name is empty.
    InvalidArgument,
    /// A name, a version or a path is too long.
    NameTooLong,
    /// A session is running.
    AlreadyRunning,
    /// Something that the call needs is in use.
    Busy,
    /// The bundle is missing.
    NotFound,
    /// There is no session, or no daemon.
    NotConnected,
    /// The daemon did not answer in time.
    TimedOut,
    /// Any other number of the platform's `<errno.h>`.
    Other(i32),
}

/// Each error with its number on Linux, its number on Windows and its message.
const ERRORS: [(Error, c_int, c_int, &str); 7] = [
    (Error::NotFound, 2, 2, "hiccup's bundle is missing"),
    (Error::Busy, 16, 16, "what hiccup needs is in use"),
    (Error::InvalidArgument, 22, 22, "the game's name is empty"),
    (Error::NameTooLong, 36, 38, "a name or path is too long"),
    (Error::NotConnected, 107, 126, "no session or no daemon"),
    (Error::TimedOut, 110, 138, "the daemon did not answer"),
    (Error::AlreadyRunning, 114, 103, "a session is running"),
];

impl Error {
    /// Takes 0 or -errno, or `None` without the library.
    pub(crate) fn check(returned: Option<c_int>) -> Result<(), Error> {
        let number = -returned.ok_or(Error::NoLibrary)?;
        if number == 0 {
            return Ok(());
        }
        let known = ERRORS
            .iter()
            .find(|(_, linux, windows, _)| number == if cfg!(windows) { *windows } else { *linux });
        Err(known.map_or(Error::Other(number), |row| row.0))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match (self, ERRORS.iter().find(|row| row.0 == *self)) {
            (_, Some((.., message))) => out.write_str(message),
            (Error::Other(number), _) => write!(out, "hiccup failed with errno {number}"),
            _ => out.write_str("hiccup's library is missing or too old"),
        }
    }
}

impl std::error::Error for Error {}

/// A recorded frame, to which a GPU time can be added later.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Frame(NonZeroU64);

impl Frame {
    pub(crate) fn new(id: u64) -> Option<Frame> {
        NonZeroU64::new(id).map(Frame)
    }

    /// Ids count up from 1 in each session.
    pub fn id(self) -> u64 {
        self.0.get()
    }
}

/// Why frames are not being recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pause {
    /// The game has not started yet.
    NotReady = 1,
    /// A loading screen is up.
    Loading = 2,
    /// The window is hidden, or has lost the focus.
    Unfocused = 4,
}

/// What a frame lost time to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// Running.
    Cpu = 1,
    /// Waiting for a core.
    Scheduler = 2,
    /// Waiting for a disk.
    Io = 3,
    /// Sleeping, or waiting for a lock or another thread.
    Blocked = 4,
    /// Waiting for the GPU.
    Gpu = 5,
    /// Compiling shaders or pipelines.
    Shader = 6,
}

/// A way to let the daemon take call stacks. Calls add up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stacks {
    /// Where perf is refused, use a timer that sends `SIGURG` to the frame thread.
    Timer = 1,
    /// Where Yama keeps the daemon out, name it as the process's tracer.
    Ptracer = 2,
}

/// The player's answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Consent {
    /// Events may be sent.
    Granted = 1,
    /// Nothing may be sent or kept.
    Denied = 2,
}

/// Statistics of one kind of frame time. The times are 0 without frames.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub struct FamilyStats {
    /// The frames that have this kind of time.
    pub frames: u32,
    /// Those over the threshold.
    pub hiccups: u32,
    /// The shortest.
    pub min_ms: f64,
    /// The mean.
    pub mean_ms: f64,
    /// The longest.
    pub max_ms: f64,
}

/// The frames of the next report, as the daemon last saw them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
#[repr(C)]
pub struct WindowStats {
    /// How many there are.
    pub frames: u64,
    /// The sum of their intervals.
    pub played_ms: f64,
    /// A longer frame is a hiccup.
    pub threshold_ms: f64,
    /// Their CPU times.
    pub cpu: FamilyStats,
    /// Their GPU times.
    pub gpu: FamilyStats,
    /// Their intervals.
    pub present: FamilyStats,
}
