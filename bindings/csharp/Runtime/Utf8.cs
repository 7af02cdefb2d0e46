using System;
using System.Text;

namespace Hiccup
{
    // The runtime's own marshalling allocates, and on Windows it does not use UTF-8.
    internal static unsafe class Utf8
    {
        // The client reads at most 255 bytes of a key or a value, and one more to see where a
        // character ends. A UTF-16 unit takes one to three bytes.
        private const int MaxUnits = 257;
        internal const int BufferSize = 3 * MaxUnits + 1;

        // Returns the buffer, or null for no text.
        internal static byte* Encode(string text, byte* buffer)
        {
            if (text == null)
                return null;
            fixed (char* units = text)
            {
                int length = Encoding.UTF8.GetBytes(units, Math.Min(text.Length, MaxUnits), buffer, BufferSize - 1);
                buffer[length] = 0;
            }
            return buffer;
        }

        internal static byte[] ToArray(string text) => text == null ? null : Encoding.UTF8.GetBytes(text + "\0");
    }
}
