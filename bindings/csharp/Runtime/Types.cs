using System;
using System.Runtime.InteropServices;

namespace Hiccup
{
    /// <summary>How a call went. Later versions may add members.</summary>
    public enum TelemetryResult
    {
        /// <summary>It worked.</summary>
        Ok = 0,
        /// <summary>The native library is missing, or older than this binding.</summary>
        NoLibrary = 1,
        /// <summary>There is no name, a path is malformed, or a flag is unknown.</summary>
        InvalidArgument = 2,
        /// <summary>A name, a version or a path is too long.</summary>
        NameTooLong = 3,
        /// <summary>A session is running.</summary>
        AlreadyRunning = 4,
        /// <summary>Something that the call needs is in use.</summary>
        Busy = 5,
        /// <summary>The bundle is missing.</summary>
        NotFound = 6,
        /// <summary>There is no session, or no daemon.</summary>
        NotConnected = 7,
        /// <summary>The daemon did not answer in time.</summary>
        TimedOut = 8,
        /// <summary>Any other error of the system.</summary>
        Failed = 9,
    }

    /// <summary>Why frames are not being recorded.</summary>
    [Flags]
    public enum PauseReasons
    {
        /// <summary>The game has not started yet.</summary>
        NotReady = 1,
        /// <summary>A loading screen is up.</summary>
        Loading = 2,
        /// <summary>The window is hidden, or has lost the focus.</summary>
        Unfocused = 4,
    }

    /// <summary>What a frame lost time to.</summary>
    public enum Cause
    {
        /// <summary>Running.</summary>
        Cpu = 1,
        /// <summary>Waiting for a core.</summary>
        Scheduler = 2,
        /// <summary>Waiting for a disk.</summary>
        IO = 3,
        /// <summary>Sleeping, or waiting for a lock or another thread.</summary>
        Blocked = 4,
        /// <summary>Waiting for the GPU.</summary>
        Gpu = 5,
        /// <summary>Compiling shaders or pipelines.</summary>
        Shader = 6,
    }

    /// <summary>Ways to let the daemon take call stacks.</summary>
    [Flags]
    public enum Stacks
    {
        /// <summary>Where perf is refused, use a timer that sends SIGURG to the frame thread.</summary>
        Timer = 1,
        /// <summary>Where Yama keeps the daemon out, name it as the process's tracer.</summary>
        Ptracer = 2,
    }

    /// <summary>The player's answer.</summary>
    public enum Consent
    {
        /// <summary>Events may be sent.</summary>
        Granted = 1,
        /// <summary>Nothing may be sent or kept.</summary>
        Denied = 2,
    }

    /// <summary>Statistics of one kind of frame time. The times are 0 without frames.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public struct FamilyStats
    {
        /// <summary>The frames that have this kind of time.</summary>
        public readonly uint Frames;
        /// <summary>Those over the threshold.</summary>
        public readonly uint Hiccups;
        /// <summary>The shortest.</summary>
        public readonly double MinMs;
        /// <summary>The mean.</summary>
        public readonly double MeanMs;
        /// <summary>The longest.</summary>
        public readonly double MaxMs;
    }

    /// <summary>The frames of the next report, as the daemon last saw them.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public struct WindowStats
    {
        /// <summary>How many there are.</summary>
        public readonly ulong Frames;
        /// <summary>The sum of their intervals.</summary>
        public readonly double PlayedMs;
        /// <summary>A longer frame is a hiccup.</summary>
        public readonly double ThresholdMs;
        /// <summary>Their CPU times.</summary>
        public readonly FamilyStats Cpu;
        /// <summary>Their GPU times.</summary>
        public readonly FamilyStats Gpu;
        /// <summary>Their intervals.</summary>
        public readonly FamilyStats Present;
    }
}
