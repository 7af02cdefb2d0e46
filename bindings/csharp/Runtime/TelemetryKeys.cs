namespace Hiccup
{
    /// <summary>Well-known keys. Any other valid name works too.</summary>
    public static class TelemetryKeys
    {
        /// <summary>For SetString.</summary>
        public const string QualityLevel = "quality_level";
        /// <summary>For SetString.</summary>
        public const string Scene = "scene";
        /// <summary>For SetInt.</summary>
        public const string PlayerCount = "player_count";
        /// <summary>For SetInt.</summary>
        public const string RunningV8Engines = "running_v8_engines";
        /// <summary>For SetBytes.</summary>
        public const string TotalUsedMemory = "total_used_memory";
        /// <summary>The binding sets it.</summary>
        public const string GcUsedMemory = "gc_used_memory";
        /// <summary>The binding adds to it.</summary>
        public const string TotalGcAlloc = "total_gc_alloc";
        /// <summary>For SetBytes.</summary>
        public const string JsheapUsed = "jsheap_used";
        /// <summary>For SetBytes.</summary>
        public const string JsheapTotal = "jsheap_total";
        /// <summary>For SetBytes.</summary>
        public const string JsheapTotalExecutable = "jsheap_total_executable";
        /// <summary>For SetBytes.</summary>
        public const string JsheapLimit = "jsheap_limit";
        /// <summary>For SetBytes.</summary>
        public const string JsheapUsedCurrentScene = "jsheap_used_current_scene";
        /// <summary>For SetBytes.</summary>
        public const string JsheapTotalCurrentScene = "jsheap_total_current_scene";
        /// <summary>For SetBytes.</summary>
        public const string JsheapTotalExecutableCurrentScene = "jsheap_total_executable_current_scene";
    }
}
