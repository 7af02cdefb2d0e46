using System;
using System.Diagnostics;
using System.Reflection;
using System.Threading;

namespace Hiccup
{
    // Fills gc_used_memory and total_gc_alloc. Runtimes differ in what they count of allocations:
    // .NET counts them all, Mono each thread's own, and Unity's collector none, which leaves only
    // the heap's growth.
    internal static class ManagedHeap
    {
        // Asking for the heap's size takes the collector's lock, so not every frame does.
        private static readonly long PeriodTicks = Stopwatch.Frequency / 10;

        private static readonly Func<bool, long> AllocatedByAll = Find<Func<bool, long>>("GetTotalAllocatedBytes");
        private static readonly Func<long> AllocatedByThread = FindThreadCounter();

        private static long dueTicks;
        private static long lastCount;
        private static int lastThread;

        // 1 while a thread is in Report. Shutdown may come from another thread than the frames.
        private static int reporting;

        // .NET Standard 2.0 declares neither counter.
        private static T Find<T>(string name) where T : class
        {
            MethodInfo method = typeof(GC).GetMethod(name, BindingFlags.Public | BindingFlags.Static);
            return method == null ? null : Delegate.CreateDelegate(typeof(T), method, false) as T;
        }

        private static Func<long> FindThreadCounter()
        {
#if UNITY_5_3_OR_NEWER
            return null;
#else
            Func<long> counter = Find<Func<long>>("GetAllocatedBytesForCurrentThread");
            return counter != null && counter() > 0 ? counter : null;
#endif
        }

        // No thread has this id, so the report adds nothing from before the session.
        internal static void Restart()
        {
            lastThread = -1;
            Report();
        }

        internal static void ReportIfDue()
        {
            if (Stopwatch.GetTimestamp() >= dueTicks)
                Report();
        }

        internal static void Report()
        {
            if (Interlocked.Exchange(ref reporting, 1) != 0)
                return;
            long usedBytes = GC.GetTotalMemory(false);
            long count = AllocatedByAll?.Invoke(false) ?? AllocatedByThread?.Invoke() ?? usedBytes;
            // Where each thread has its own counter, two threads' counts cannot be compared.
            int thread = AllocatedByAll == null && AllocatedByThread != null ? Environment.CurrentManagedThreadId : 0;
            Telemetry.SetBytes(TelemetryKeys.GcUsedMemory, (ulong)Math.Max(usedBytes, 0));
            long allocated = thread == lastThread ? Math.Max(count - lastCount, 0) : 0;
            Telemetry.AddBytes(TelemetryKeys.TotalGcAlloc, (ulong)allocated);
            lastCount = count;
            lastThread = thread;
            dueTicks = Stopwatch.GetTimestamp() + PeriodTicks;
            Volatile.Write(ref reporting, 0);
        }
    }
}
