// Makes each call of the C# binding, as game.rs does in Rust. tests/e2e/bindings.c has the answers.
using System;
using System.Threading;
using Hiccup;

static class Game
{
    const ulong Ms = 1000000;
    static byte[] kept, garbage;

    static void PlayTimedFrames(int count, string longText)
    {
        for (int i = 0; i < count; i++)
        {
            ulong frame = Telemetry.FrameBegin();
            Telemetry.SetString("long_text", longText);
            Telemetry.SetInt(TelemetryKeys.PlayerCount, 5000000000);
            Telemetry.FrameWait(1);
            Telemetry.FrameEnd();
            Telemetry.FrameGpu(frame, Ms);
            Telemetry.GetWindow(out WindowStats _);
        }
    }

    static void Main()
    {
        Console.Write($"daemon {Telemetry.StartDaemon("bound-game")}, ");
        Console.Write($"names {Telemetry.Init("", "1")} {Telemetry.Init(new string('x', 128), "1")}, ");
        Console.Write($"window {Telemetry.GetWindow(out WindowStats hud)}, ");
        Console.Write($"init {Telemetry.Init("bound-game", "1.0-β")} {Telemetry.Init("again", null)}, ");
        Telemetry.AllowStacks(Stacks.Timer);
        Telemetry.SetConsent(Consent.Granted);
        Telemetry.SetSampleRate(1);
        Telemetry.SetUserId("Zoë");
        Telemetry.SetAnonymousId("anonymous-1");
        Telemetry.SetTargetFps(20);
        Telemetry.SetString(TelemetryKeys.Scene, "港 🎮");
        Telemetry.SetString(null, null);
        Telemetry.SetNumber("zoom", 1.5);
        Telemetry.SetBytes(TelemetryKeys.JsheapUsed, 3 << 20);
        Telemetry.AddBytes("streamed", 1 << 20);
        Telemetry.AddBytes("streamed", 1 << 20);
        string longText = new string('é', 1000);
        Telemetry.SetString("long_text", longText);
        Telemetry.SetInt(TelemetryKeys.PlayerCount, 5000000000);

        Telemetry.Pause(PauseReasons.Loading);
        Console.Write($"paused {Telemetry.FrameSubmit(Ms, Ms)}, ");
        kept = new byte[8 << 20];
        for (int i = 0; i < 56; i++)
            garbage = new byte[1 << 20];
        Thread.Sleep(150); // The binding looks at the heap ten times a second.
        Telemetry.Resume(PauseReasons.Loading);

        for (int i = 0; i < 150; i++)
        {
            if (i == 70)
                Telemetry.NoteStall(Cause.Shader, 15000 * Ms);
            Telemetry.FrameGpu(Telemetry.FrameSubmit(4 * Ms, (i == 70 ? 15000u : 10u) * Ms), 2 * Ms);
        }
        Console.Write($"flush {Telemetry.Flush(60000)}, ");
        Telemetry.GetWindow(out hud);
        Console.Write($"hud {hud.Frames} {hud.ThresholdMs} {hud.Cpu.MaxMs} {hud.Gpu.MeanMs} {hud.Present.MinMs}, ");

        Telemetry.EndWindow();
        PlayTimedFrames(1, longText);
        long before = GC.GetAllocatedBytesForCurrentThread();
        Thread.Sleep(150);
        PlayTimedFrames(99, longText);
        Console.WriteLine($"allocated {GC.GetAllocatedBytesForCurrentThread() - before}");
        Telemetry.Shutdown();
    }
}
