// The few parts of Unity's API that HiccupReporter uses, with their documented signatures.
// tests/support/bindings/UnityGame.cs plays the engine.
#pragma warning disable
using System;

namespace UnityEngine
{
    public class Object
    {
        public static void DontDestroyOnLoad(Object target) { }
    }

    public sealed class GameObject : Object { }

    public class Component : Object
    {
        public GameObject gameObject => new GameObject();
        public Transform transform => new Transform();
    }

    public class Transform : Component
    {
        public Transform root => this;
    }

    public class MonoBehaviour : Component { }

    public class DefaultExecutionOrder : Attribute
    {
        public DefaultExecutionOrder(int order) { }
    }

    public sealed class DisallowMultipleComponent : Attribute { }

    public static class Application
    {
        public static string productName => "unity-game";
        public static string version => "2.1";
        public static bool isFocused => true;
        public static int targetFrameRate { get; set; } = -1;
    }

    public static class QualitySettings
    {
        private static int level;
        public static int vSyncCount { get; set; }
        public static string[] names => new[] { "Low", "High" };
        public static int GetQualityLevel() => level;
        public static void SetQualityLevel(int index) => level = index;
    }

    public struct FrameTiming
    {
        public double gpuFrameTime;
        public ulong frameStartTimestamp;
    }

    public static class FrameTimingManager
    {
        internal static FrameTiming newest;
        private static FrameTiming captured;

        public static void CaptureFrameTimings() => captured = newest;

        public static uint GetLatestTimings(uint numFrames, FrameTiming[] timings)
        {
            timings[0] = captured;
            return captured.frameStartTimestamp == 0 ? 0u : 1u;
        }
    }
}

namespace UnityEngine.SceneManagement
{
    public struct Scene
    {
        public string name { get; set; }
    }

    public static class SceneManager
    {
        private static Scene active = new Scene { name = "Menu" };
        public static event Action<Scene, Scene> activeSceneChanged;
        public static Scene GetActiveScene() => active;
        public static void LoadScene(string name) => activeSceneChanged?.Invoke(active, active = new Scene { name = name });
    }
}

namespace UnityEngine.PlayerLoop
{
    public struct Initialization { }
    public struct Update { }
    public struct PostLateUpdate { }
}

namespace UnityEngine.LowLevel
{
    public struct PlayerLoopSystem
    {
        public delegate void UpdateFunction();
        public Type type;
        public PlayerLoopSystem[] subSystemList;
        public UpdateFunction updateDelegate;
    }

    public static class PlayerLoop
    {
        private static PlayerLoopSystem current;
        public static PlayerLoopSystem GetCurrentPlayerLoop() => current;
        public static void SetPlayerLoop(PlayerLoopSystem loop) => current = loop;
    }
}

namespace Unity.Profiling
{
    public struct ProfilerCategory
    {
        public static ProfilerCategory Memory => default(ProfilerCategory);
    }

    public struct ProfilerRecorder : IDisposable
    {
        public static ProfilerRecorder StartNew(ProfilerCategory category, string statName) =>
            new ProfilerRecorder { Valid = statName == "Total Used Memory" };
        public bool Valid { get; private set; }
        public long LastValue => 512 << 20;
        public void Dispose() => Valid = false;
    }
}
