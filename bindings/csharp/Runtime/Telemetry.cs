using System;

namespace Hiccup
{
    /// <summary>
    /// Frame-time telemetry: the calls of hiccup.h, which has the details of each.
    /// <code>
    /// Telemetry.Init("my-game", "1.4.2");
    /// Telemetry.SetString(TelemetryKeys.Scene, "harbour");
    /// while (Running())
    /// {
    ///     Telemetry.FrameBegin();
    ///     UpdateAndDraw();
    ///     Telemetry.FrameEnd();
    ///     Present();
    /// }
    /// Telemetry.Shutdown();
    /// </code>
    /// No call throws, and each does nothing where the native library is missing. One thread at a
    /// time makes the calls that begin and end frames; all others are safe from any thread. Text
    /// ends at its first NUL.
    /// </summary>
    public static unsafe class Telemetry
    {
        /// <summary>Whether the native library was found.</summary>
        public static bool IsAvailable => Native.Loaded;

        /// <summary>
        /// Starts a private daemon from hiccup's bundle. Call it before <see cref="Init"/>, with the
        /// same name. The folder is absolute or relative to the game's; null means "hiccup".
        /// </summary>
        public static TelemetryResult StartDaemon(string appName, string folder = null)
        {
            if (!Native.Loaded)
                return TelemetryResult.NoLibrary;
#if !UNITY_5_3_OR_NEWER
            // The library would start from the executable, which can be the runtime's.
            try
            {
                folder = System.IO.Path.Combine(AppContext.BaseDirectory, folder ?? "hiccup");
            }
            catch (ArgumentException)
            {
                return TelemetryResult.InvalidArgument;
            }
#endif
            return Native.ToResult(Native.hiccup_start_daemon(Utf8.ToArray(appName), Utf8.ToArray(folder)));
        }

        /// <summary>Starts a session, also with no daemon. A game can ignore the result.</summary>
        public static TelemetryResult Init(string appName, string appVersion)
        {
            if (!Native.Loaded)
                return TelemetryResult.NoLibrary;
            var result = Native.ToResult(Native.hiccup_init(Utf8.ToArray(appName), Utf8.ToArray(appVersion)));
            if (result == TelemetryResult.Ok)
                ManagedHeap.Restart();
            return result;
        }

        /// <summary>Ends the session. The end of the process does the same.</summary>
        public static void Shutdown()
        {
            if (!Native.Loaded)
                return;
            ManagedHeap.Report();
            Native.hiccup_shutdown();
        }

        /// <summary>Call it as a frame's work starts. Returns the frame's id, or 0 if it is not recorded.</summary>
        public static ulong FrameBegin() => Native.Loaded ? Native.hiccup_frame_begin() : 0;

        /// <summary>After a begin: time spent waiting for the GPU or vsync, not CPU time. Calls add up.</summary>
        public static void FrameWait(ulong nanoseconds)
        {
            if (Native.Loaded)
                Native.hiccup_frame_wait(nanoseconds);
        }

        /// <summary>Call it just before presenting. Returns the frame's id, or 0 if it is not recorded.</summary>
        public static ulong FrameEnd()
        {
            if (!Native.Loaded)
                return 0;
            ManagedHeap.ReportIfDue();
            return Native.hiccup_frame_end();
        }

        /// <summary>Instead of a begin and an end, for an engine that times its frames itself.</summary>
        public static ulong FrameSubmit(ulong cpuNanoseconds, ulong intervalNanoseconds)
        {
            if (!Native.Loaded)
                return 0;
            ManagedHeap.ReportIfDue();
            return Native.hiccup_frame_submit(cpuNanoseconds, intervalNanoseconds);
        }

        /// <summary>Sets a frame's GPU time: once, during that frame or until the 17th after it ends.</summary>
        public static void FrameGpu(ulong frame, ulong nanoseconds)
        {
            if (Native.Loaded)
                Native.hiccup_frame_gpu(frame, nanoseconds);
        }

        /// <summary>The current frame lost this much time to a cause that only the game can know.</summary>
        public static void NoteStall(Cause cause, ulong nanoseconds)
        {
            if (Native.Loaded)
                Native.hiccup_note_stall(cause, nanoseconds);
        }

        /// <summary>Lets the daemon take call stacks where the machine forbids it. Call it on the frame thread.</summary>
        public static TelemetryResult AllowStacks(Stacks how) =>
            Native.Loaded ? Native.ToResult(Native.hiccup_allow_stacks(how)) : TelemetryResult.NoLibrary;

        /// <summary>The frame cap, which raises the hiccup threshold. Anything but a positive number means no cap.</summary>
        public static void SetTargetFps(double fps)
        {
            if (Native.Loaded)
                Native.hiccup_set_target_fps(fps);
        }

        /// <summary>While any reason is set, no frame is recorded.</summary>
        public static void Pause(PauseReasons reasons)
        {
            if (Native.Loaded)
                Native.hiccup_pause(reasons);
        }

        /// <summary>Clears these reasons, however often they were set.</summary>
        public static void Resume(PauseReasons reasons)
        {
            if (Native.Loaded)
                Native.hiccup_resume(reasons);
        }

        /// <summary>Cuts the open window as a pause does: for a teleport or a new scene.</summary>
        public static void EndWindow()
        {
            if (Native.Loaded)
                Native.hiccup_end_window();
        }

        /// <summary>Applies from the next frame to end. Null or "" removes the key. Truncated to 255 bytes.</summary>
        public static void SetString(string key, string value)
        {
            byte* keyBuffer = stackalloc byte[Utf8.BufferSize];
            byte* valueBuffer = stackalloc byte[Utf8.BufferSize];
            if (Native.Loaded)
                Native.hiccup_set_string(Utf8.Encode(key, keyBuffer), Utf8.Encode(value, valueBuffer));
        }

        /// <summary>A gauge, read when a window closes.</summary>
        public static void SetInt(string key, long value)
        {
            byte* buffer = stackalloc byte[Utf8.BufferSize];
            if (Native.Loaded)
                Native.hiccup_set_int(Utf8.Encode(key, buffer), value);
        }

        /// <summary>A gauge, read when a window closes.</summary>
        public static void SetNumber(string key, double value)
        {
            byte* buffer = stackalloc byte[Utf8.BufferSize];
            if (Native.Loaded)
                Native.hiccup_set_number(Utf8.Encode(key, buffer), value);
        }

        /// <summary>A gauge that is sent as MiB.</summary>
        public static void SetBytes(string key, ulong bytes)
        {
            byte* buffer = stackalloc byte[Utf8.BufferSize];
            if (Native.Loaded)
                Native.hiccup_set_bytes(Utf8.Encode(key, buffer), bytes);
        }

        /// <summary>A counter: each report has the sum since the report before, in MiB.</summary>
        public static void AddBytes(string key, ulong bytes)
        {
            byte* buffer = stackalloc byte[Utf8.BufferSize];
            if (Native.Loaded)
                Native.hiccup_add_bytes(Utf8.Encode(key, buffer), bytes);
        }

        /// <summary>Segment's userId, to join the game's other events.</summary>
        public static void SetUserId(string id)
        {
            byte* buffer = stackalloc byte[Utf8.BufferSize];
            if (Native.Loaded)
                Native.hiccup_set_user_id(Utf8.Encode(id, buffer));
        }

        /// <summary>Segment's anonymousId, in place of the one that the daemon makes.</summary>
        public static void SetAnonymousId(string id)
        {
            byte* buffer = stackalloc byte[Utf8.BufferSize];
            if (Native.Loaded)
                Native.hiccup_set_anonymous_id(Utf8.Encode(id, buffer));
        }

        /// <summary>The player's answer, which the daemon remembers. A denial deletes all that is stored of them.</summary>
        public static void SetConsent(Consent consent)
        {
            if (Native.Loaded)
                Native.hiccup_set_consent(consent);
        }

        /// <summary>The share of players whose events are sent, from 0 to 1. The daemon's own rate may be lower.</summary>
        public static void SetSampleRate(double rate)
        {
            if (Native.Loaded)
                Native.hiccup_set_sample_rate(rate);
        }

        /// <summary>For a debug HUD: the window of the next report. All zeros unless the result is Ok.</summary>
        public static TelemetryResult GetWindow(out WindowStats stats)
        {
            stats = default(WindowStats);
            if (!Native.Loaded)
                return TelemetryResult.NoLibrary;
            return Native.ToResult(Native.hiccup_window(out stats, (UIntPtr)sizeof(WindowStats)));
        }

        /// <summary>Waits until the daemon has read all frames. A negative time-out has no limit.</summary>
        public static TelemetryResult Flush(int timeoutMilliseconds) =>
            Native.Loaded ? Native.ToResult(Native.hiccup_flush(timeoutMilliseconds)) : TelemetryResult.NoLibrary;
    }
}
