//! Finds libhiccup.so or hiccup.dll, which then stays loaded.

use std::os::raw::{c_char, c_int, c_uint, c_void};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicPtr, Ordering};
use std::{env, mem, ptr};

use crate::WindowStats;

/// Declares `Library`, with a member for each function, and the lookup that fills it.
macro_rules! functions {
    ($($name:ident($($argument:ty),*) $(-> $result:ty)?;)*) => {
        pub struct Library {
            $(pub $name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
        }

        /// `handle` must be that of a loaded library of hiccup's.
        unsafe fn look_up(handle: *mut c_void) -> Option<Library> {
            Some(Library {$(
                $name: mem::transmute::<
                    *mut c_void,
                    Option<unsafe extern "C" fn($($argument),*) $(-> $result)?>,
                >(system::symbol(handle, concat!(stringify!($name), "\0").as_ptr().cast()))?,
            )*})
        }
    };
}

functions! {
    hiccup_start_daemon(*const c_char, *const c_char) -> c_int;
    hiccup_init(*const c_char, *const c_char) -> c_int;
    hiccup_shutdown();
    hiccup_frame_begin() -> u64;
    hiccup_frame_wait(u64);
    hiccup_frame_end() -> u64;
    hiccup_frame_submit(u64, u64) -> u64;
    hiccup_frame_gpu(u64, u64);
    hiccup_note_stall(c_int, u64);
    hiccup_allow_stacks(c_uint) -> c_int;
    hiccup_set_target_fps(f64);
    hiccup_pause(c_uint);
    hiccup_resume(c_uint);
    hiccup_end_window();
    hiccup_set_string(*const c_char, *const c_char);
    hiccup_set_int(*const c_char, i64);
    hiccup_set_number(*const c_char, f64);
    hiccup_set_bytes(*const c_char, u64);
    hiccup_add_bytes(*const c_char, u64);
    hiccup_set_user_id(*const c_char);
    hiccup_set_anonymous_id(*const c_char);
    hiccup_set_consent(c_int);
    hiccup_set_sample_rate(f64);
    hiccup_window(*mut WindowStats, usize) -> c_int;
    hiccup_flush(c_int) -> c_int;
}

/// Set once and never freed. It is no lock, so no thread ever waits for one that is loading.
static LIBRARY: AtomicPtr<Library> = AtomicPtr::new(ptr::null_mut());

pub fn loaded() -> Option<&'static Library> {
    // SAFETY: it is null, or comes from a box that is never freed or changed.
    unsafe { LIBRARY.load(Ordering::Acquire).as_ref() }
}

/// Loads the library unless that is done. `bundle` is as for `start_daemon`.
pub fn load(bundle: Option<&str>) {
    if loaded().is_some() {
        return;
    }
    // SAFETY: a library of that name which has all of these functions is hiccup's.
    let open = |path: &PathBuf| unsafe { look_up(system::open(path)?) };
    if let Some(library) = candidates(bundle).iter().find_map(open) {
        let (none, found) = (ptr::null_mut(), Box::into_raw(Box::new(library)));
        // If another thread was first, its choice stands.
        let _ = LIBRARY.compare_exchange(none, found, Ordering::Release, Ordering::Relaxed);
    }
}

fn candidates(bundle: Option<&str>) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    if let Some(folder) = env::current_exe().ok().as_deref().and_then(Path::parent) {
        let in_bundle = folder
            .join(bundle.unwrap_or("hiccup"))
            .join(system::BUNDLE_FOLDER);
        paths.extend([folder.join(system::NAME), in_bundle.join(system::NAME)]);
    }
    // Windows would also search the current folder, which may not be the game's own.
    if !cfg!(windows) {
        paths.push(system::NAME.into());
    }
    paths
}

#[cfg(target_os = "linux")]
mod system {
    use super::*;
    use std::ffi::CString;
    use std::os::unix::ffi::OsStrExt;

    pub const NAME: &str = "libhiccup.so.0";
    pub const BUNDLE_FOLDER: &str = "client";
    const RTLD_NOW: c_int = 2;

    extern "C" {
        fn dlopen(path: *const c_char, flags: c_int) -> *mut c_void;
        #[link_name = "dlsym"]
        pub fn symbol(handle: *mut c_void, name: *const c_char) -> *mut c_void;
    }

    pub unsafe fn open(path: &Path) -> Option<*mut c_void> {
        let path = CString::new(path.as_os_str().as_bytes()).ok()?;
        Some(dlopen(path.as_ptr(), RTLD_NOW)).filter(|handle| !handle.is_null())
    }
}

#[cfg(windows)]
mod system {
    use super::*;
    use std::os::windows::ffi::OsStrExt;

    pub const NAME: &str = "hiccup.dll";
    pub const BUNDLE_FOLDER: &str = "client\\windows";

    #[link(name = "kernel32")]
    extern "system" {
        fn LoadLibraryW(path: *const u16) -> *mut c_void;
        #[link_name = "GetProcAddress"]
        pub fn symbol(handle: *mut c_void, name: *const c_char) -> *mut c_void;
    }

    pub unsafe fn open(path: &Path) -> Option<*mut c_void> {
        let path: Vec<u16> = path.as_os_str().encode_wide().chain([0]).collect();
        Some(LoadLibraryW(path.as_ptr())).filter(|handle| !handle.is_null())
    }
}

#[cfg(not(any(target_os = "linux", windows)))]
mod system {
    use super::*;

    pub const NAME: &str = "";
    pub const BUNDLE_FOLDER: &str = "";

    pub unsafe fn open(_: &Path) -> Option<*mut c_void> {
        None
    }

    pub unsafe fn symbol(_: *mut c_void, _: *const c_char) -> *mut c_void {
        ptr::null_mut()
    }
}
