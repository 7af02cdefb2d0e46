//! Well-known keys. Any other valid name works too.

/// For [`set_string`](crate::set_string).
pub const QUALITY_LEVEL: &str = "quality_level";
/// For [`set_string`](crate::set_string).
pub const SCENE: &str = "scene";
/// For [`set_int`](crate::set_int).
pub const PLAYER_COUNT: &str = "player_count";
/// For [`set_int`](crate::set_int).
pub const RUNNING_V8_ENGINES: &str = "running_v8_engines";
/// For [`set_bytes`](crate::set_bytes).
pub const TOTAL_USED_MEMORY: &str = "total_used_memory";
/// For [`set_bytes`](crate::set_bytes).
pub const GC_USED_MEMORY: &str = "gc_used_memory";
/// For [`set_bytes`](crate::set_bytes).
pub const JSHEAP_USED: &str = "jsheap_used";
/// For [`set_bytes`](crate::set_bytes).
pub const JSHEAP_TOTAL: &str = "jsheap_total";
/// For [`set_bytes`](crate::set_bytes).
pub const JSHEAP_TOTAL_EXECUTABLE: &str = "jsheap_total_executable";
/// For [`set_bytes`](crate::set_bytes).
pub const JSHEAP_LIMIT: &str = "jsheap_limit";
/// For [`set_bytes`](crate::set_bytes).
pub const JSHEAP_USED_CURRENT_SCENE: &str = "jsheap_used_current_scene";
/// For [`set_bytes`](crate::set_bytes).
pub const JSHEAP_TOTAL_CURRENT_SCENE: &str = "jsheap_total_current_scene";
/// For [`set_bytes`](crate::set_bytes).
pub const JSHEAP_TOTAL_EXECUTABLE_CURRENT_SCENE: &str = "jsheap_total_executable_current_scene";
/// For [`add_bytes`](crate::add_bytes).
pub const TOTAL_GC_ALLOC: &str = "total_gc_alloc";
