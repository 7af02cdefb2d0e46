// Plays Unity for HiccupReporter: its messages, its player loop, and GPU times that come late.
using System;
using System.Reflection;
using Hiccup;
using UnityEngine;
using UnityEngine.LowLevel;
using UnityEngine.SceneManagement;

static class UnityGame
{
    static ulong frame;

    static void Send(HiccupReporter target, string message, params object[] arguments) =>
        typeof(HiccupReporter).GetMethod(message, BindingFlags.NonPublic | BindingFlags.Instance).Invoke(target, arguments);

    // Frame N takes N ms on the GPU, but for frame 10, of which there is no timing.
    static void Update()
    {
        if (++frame > 4 && frame != 14)
            FrameTimingManager.newest = new FrameTiming { frameStartTimestamp = frame - 4, gpuFrameTime = frame - 4 };
    }

    static void Play(int frames)
    {
        while (frames-- > 0)
            foreach (PlayerLoopSystem phase in PlayerLoop.GetCurrentPlayerLoop().subSystemList)
                foreach (PlayerLoopSystem system in phase.subSystemList)
                    system.updateDelegate();
    }

    static PlayerLoopSystem Phase(Type type, PlayerLoopSystem.UpdateFunction function) =>
        new PlayerLoopSystem { type = type, subSystemList = new[] { new PlayerLoopSystem { updateDelegate = function } } };

    static void Main()
    {
        PlayerLoop.SetPlayerLoop(new PlayerLoopSystem
        {
            subSystemList = new[]
            {
                Phase(typeof(UnityEngine.PlayerLoop.Initialization), () => { }),
                Phase(typeof(UnityEngine.PlayerLoop.Update), Update),
                Phase(typeof(UnityEngine.PlayerLoop.PostLateUpdate), () => { }),
            },
        });
        HiccupReporter reporter = new HiccupReporter(), copy = new HiccupReporter();
        Application.targetFrameRate = 20;
        QualitySettings.vSyncCount = 1;
        Send(reporter, "OnEnable");
        Play(20);
        Send(reporter, "OnApplicationFocus", false);
        Play(10);
        Telemetry.Flush(60000);

        SceneManager.LoadScene("Harbour");
        Send(copy, "OnEnable");
        Send(copy, "OnDisable");
        QualitySettings.SetQualityLevel(1);
        QualitySettings.vSyncCount = 0;
        Send(reporter, "OnApplicationFocus", true);
        Play(1);
        long before = GC.GetAllocatedBytesForCurrentThread();
        Play(13);
        long allocated = GC.GetAllocatedBytesForCurrentThread() - before;
        Send(reporter, "OnDisable");
        Console.WriteLine($"allocated {allocated}, systems {PlayerLoop.GetCurrentPlayerLoop().subSystemList[0].subSystemList.Length}");
    }
}
