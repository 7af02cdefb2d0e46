using System;
using System.Runtime.InteropServices;

namespace Hiccup
{
    internal static unsafe class Native
    {
        // libhiccup.so or hiccup.dll.
        private const string Library = "hiccup";

        // Call nothing below unless this is true.
        internal static readonly bool Loaded = Load();

        private static readonly bool OnWindows = Environment.OSVersion.Platform == PlatformID.Win32NT;

        private static bool Load()
        {
            try
            {
                // The newest function, so that all others are there too. It refuses these arguments.
                return hiccup_start_daemon(null, null) <= 0;
            }
            catch (Exception error) when (error is TypeLoadException || error is BadImageFormatException)
            {
                // The former covers DllNotFoundException and EntryPointNotFoundException.
                return false;
            }
        }

        // The library returns -errno, with the numbers of its platform's <errno.h>.
        internal static TelemetryResult ToResult(int returned)
        {
            int error = -returned;
            return error == 0 ? TelemetryResult.Ok
                : error == 2 ? TelemetryResult.NotFound
                : error == 16 ? TelemetryResult.Busy
                : error == 22 ? TelemetryResult.InvalidArgument
                : error == (OnWindows ? 38 : 36) ? TelemetryResult.NameTooLong
                : error == (OnWindows ? 103 : 114) ? TelemetryResult.AlreadyRunning
                : error == (OnWindows ? 126 : 107) ? TelemetryResult.NotConnected
                : error == (OnWindows ? 138 : 110) ? TelemetryResult.TimedOut
                : TelemetryResult.Failed;
        }

        [DllImport(Library)] internal static extern int hiccup_start_daemon(byte[] appName, byte[] folder);
        [DllImport(Library)] internal static extern int hiccup_init(byte[] appName, byte[] appVersion);
        [DllImport(Library)] internal static extern void hiccup_shutdown();
        [DllImport(Library)] internal static extern ulong hiccup_frame_begin();
        [DllImport(Library)] internal static extern void hiccup_frame_wait(ulong ns);
        [DllImport(Library)] internal static extern ulong hiccup_frame_end();
        [DllImport(Library)] internal static extern ulong hiccup_frame_submit(ulong cpuNs, ulong intervalNs);
        [DllImport(Library)] internal static extern void hiccup_frame_gpu(ulong frame, ulong gpuNs);
        [DllImport(Library)] internal static extern void hiccup_note_stall(Cause cause, ulong ns);
        [DllImport(Library)] internal static extern int hiccup_allow_stacks(Stacks how);
        [DllImport(Library)] internal static extern void hiccup_set_target_fps(double fps);
        [DllImport(Library)] internal static extern void hiccup_pause(PauseReasons reasons);
        [DllImport(Library)] internal static extern void hiccup_resume(PauseReasons reasons);
        [DllImport(Library)] internal static extern void hiccup_end_window();
        [DllImport(Library)] internal static extern void hiccup_set_string(byte* key, byte* value);
        [DllImport(Library)] internal static extern void hiccup_set_int(byte* key, long value);
        [DllImport(Library)] internal static extern void hiccup_set_number(byte* key, double value);
        [DllImport(Library)] internal static extern void hiccup_set_bytes(byte* key, ulong bytes);
        [DllImport(Library)] internal static extern void hiccup_add_bytes(byte* key, ulong bytes);
        [DllImport(Library)] internal static extern void hiccup_set_user_id(byte* id);
        [DllImport(Library)] internal static extern void hiccup_set_anonymous_id(byte* id);
        [DllImport(Library)] internal static extern void hiccup_set_consent(Consent consent);
        [DllImport(Library)] internal static extern void hiccup_set_sample_rate(double rate);
        [DllImport(Library)] internal static extern int hiccup_window(out WindowStats stats, UIntPtr size);
        [DllImport(Library)] internal static extern int hiccup_flush(int timeoutMs);
    }
}
