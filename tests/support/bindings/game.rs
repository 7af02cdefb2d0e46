//! Makes each call of the Rust crate, as Game.cs does in C#. tests/e2e/bindings.c has the answers.
use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use hiccup::{keys, Cause, Consent, Error, Pause, Session, Stacks};

static ALLOCATED: AtomicUsize = AtomicUsize::new(0);

struct Counting;

unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATED.fetch_add(layout.size(), Relaxed);
        System.alloc(layout)
    }
    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        System.dealloc(memory, layout)
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn name<T>(result: &Result<T, Error>) -> String {
    result.as_ref().err().map_or("Ok".into(), |error| format!("{error:?}"))
}

fn main() {
    let ms = Duration::from_millis;
    print!("daemon {}, ", name(&hiccup::start_daemon("bound-game", None)));
    print!("names {} {}, ", name(&Session::start("", "1")), name(&Session::start(&"x".repeat(128), "1")));
    print!("window {}, ", name(&hiccup::window()));
    let started = Session::start("bound-game", "1.0-β");
    print!("init {} {}, ", name(&started), name(&Session::start("again", "")));
    let mut session = started.unwrap_or_default();
    let _ = session.allow_stacks(Stacks::Timer);
    hiccup::set_consent(Consent::Granted);
    hiccup::set_sample_rate(1.0);
    hiccup::set_user_id("Zoë");
    hiccup::set_anonymous_id("anonymous-1");
    hiccup::set_target_fps(20.0);
    hiccup::set_string(keys::SCENE, "港 🎮\0 and no more");
    hiccup::set_number("zoom", 1.5);
    hiccup::set_bytes(keys::JSHEAP_USED, 3 << 20);
    hiccup::add_bytes("streamed", 1 << 20);
    hiccup::add_bytes("streamed", 1 << 20);
    let long_text = "é".repeat(1000);
    hiccup::set_string("long_text", &long_text);
    hiccup::set_int(keys::PLAYER_COUNT, 5_000_000_000);

    hiccup::pause(Pause::Loading);
    print!("paused {}, ", session.frame_submit(ms(1), ms(1)).map_or(0, |frame| frame.id()));
    hiccup::resume(Pause::Loading);

    for i in 0..150 {
        if i == 70 {
            hiccup::note_stall(Cause::Shader, ms(15000));
        }
        if let Some(frame) = session.frame_submit(ms(4), ms(if i == 70 { 15000 } else { 10 })) {
            hiccup::frame_gpu(frame, ms(2));
        }
    }
    // Neither records anything, or ends the real session.
    Session::default().frame_submit(ms(1), ms(1));
    print!("flush {}, ", name(&hiccup::flush(None)));
    let hud = hiccup::window().unwrap_or_default();
    print!("hud {} {} {} {} {}, ", hud.frames, hud.threshold_ms, hud.cpu.max_ms, hud.gpu.mean_ms, hud.present.min_ms);

    hiccup::end_window();
    let before = ALLOCATED.load(Relaxed);
    for _ in 0..100 {
        session.frame_begin();
        hiccup::set_string("long_text", &long_text);
        session.frame_wait(Duration::from_nanos(1));
        session.frame_end();
    }
    println!("allocated {}", ALLOCATED.load(Relaxed) - before);
}
