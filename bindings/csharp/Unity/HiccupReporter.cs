using System;
using System.Linq;
using Unity.Profiling;
using UnityEngine;
using UnityEngine.LowLevel;
using UnityEngine.PlayerLoop;
using UnityEngine.SceneManagement;

namespace Hiccup
{
    /// <summary>
    /// Put it on an object of the first scene. While it is enabled it runs a session, and reports
    /// frame times, the focus, the active scene, the quality level, the frame cap and memory.
    /// The game itself reports consent and loading screens, through <see cref="Telemetry"/>.
    /// </summary>
    [DefaultExecutionOrder(-32000)]
    [DisallowMultipleComponent]
    public sealed class HiccupReporter : MonoBehaviour
    {
        // FrameTimingManager's newest timing is always this many frames old.
        private const int GpuDelayFrames = 4;

        private static HiccupReporter running;

        private readonly FrameTiming[] timing = new FrameTiming[1];
        private readonly ulong[] awaitingGpu = new ulong[GpuDelayFrames];
        private int oldest;
        private ulong lastTimingStart;
        private int qualityLevel;
        private int targetFrameRate;
        private ProfilerRecorder usedMemory;

        private void OnEnable()
        {
            // A first scene that is loaded again brings a second copy.
            if (running != null)
                return;
            Telemetry.StartDaemon(Application.productName);
            if (Telemetry.Init(Application.productName, Application.version) != TelemetryResult.Ok)
                return;
            running = this;
            DontDestroyOnLoad(transform.root.gameObject);

            Array.Clear(awaitingGpu, 0, awaitingGpu.Length);
            qualityLevel = targetFrameRate = int.MinValue;
            usedMemory = ProfilerRecorder.StartNew(ProfilerCategory.Memory, "Total Used Memory");
            OnApplicationFocus(Application.isFocused);
            OnSceneChanged(default(Scene), SceneManager.GetActiveScene());
            SceneManager.activeSceneChanged += OnSceneChanged;

            // Unity waits for vsync and for the frame cap outside these two points.
            SetLastSystem(typeof(Initialization), BeginFrame);
            SetLastSystem(typeof(PostLateUpdate), EndFrame);
        }

        private void OnDisable()
        {
            if (running != this)
                return;
            running = null;
            SetLastSystem(typeof(Initialization), null);
            SetLastSystem(typeof(PostLateUpdate), null);
            SceneManager.activeSceneChanged -= OnSceneChanged;
            usedMemory.Dispose();
            Telemetry.Shutdown();
        }

        private void OnApplicationFocus(bool focused)
        {
            if (running != this)
                return;
            if (focused)
                Telemetry.Resume(PauseReasons.Unfocused);
            else
                Telemetry.Pause(PauseReasons.Unfocused);
        }

        private static void OnSceneChanged(Scene previous, Scene next) =>
            Telemetry.SetString(TelemetryKeys.Scene, next.name);

        // Replaces our system at the end of that phase of the player loop, or with null removes it.
        private static void SetLastSystem(Type phase, PlayerLoopSystem.UpdateFunction function)
        {
            PlayerLoopSystem loop = PlayerLoop.GetCurrentPlayerLoop();
            int index = Array.FindIndex(loop.subSystemList, system => system.type == phase);
            if (index < 0)
                return;
            var systems = loop.subSystemList[index].subSystemList.Where(system => system.type != typeof(HiccupReporter));
            if (function != null)
                systems = systems.Append(new PlayerLoopSystem { type = typeof(HiccupReporter), updateDelegate = function });
            loop.subSystemList[index].subSystemList = systems.ToArray();
            PlayerLoop.SetPlayerLoop(loop);
        }

        private static void BeginFrame() => Telemetry.FrameBegin();

        private void EndFrame()
        {
            ReportSettings();
            ReportGpuTime(awaitingGpu[oldest]);
            awaitingGpu[oldest] = Telemetry.FrameEnd();
            oldest = (oldest + 1) % GpuDelayFrames;
        }

        private void ReportSettings()
        {
            // QualitySettings.names allocates, so it is read only after a change.
            if (qualityLevel != QualitySettings.GetQualityLevel())
            {
                qualityLevel = QualitySettings.GetQualityLevel();
                Telemetry.SetString(TelemetryKeys.QualityLevel, QualitySettings.names[qualityLevel]);
            }
            // With vsync on, Unity ignores its frame cap.
            int cap = QualitySettings.vSyncCount == 0 ? Application.targetFrameRate : 0;
            if (targetFrameRate != cap)
            {
                targetFrameRate = cap;
                Telemetry.SetTargetFps(targetFrameRate);
            }
            if (usedMemory.Valid && usedMemory.LastValue > 0)
                Telemetry.SetBytes(TelemetryKeys.TotalUsedMemory, (ulong)usedMemory.LastValue);
        }

        // A frame can have no timing, in which case an older one comes again, or no GPU time in it.
        private void ReportGpuTime(ulong frame)
        {
            FrameTimingManager.CaptureFrameTimings();
            if (FrameTimingManager.GetLatestTimings(1, timing) == 0 || timing[0].frameStartTimestamp == lastTimingStart)
                return;
            lastTimingStart = timing[0].frameStartTimestamp;
            if (frame != 0 && timing[0].gpuFrameTime > 0)
                Telemetry.FrameGpu(frame, (ulong)(timing[0].gpuFrameTime * 1e6));
        }
    }
}
