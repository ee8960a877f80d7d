using System;
using System.Threading;

namespace Roam
{
    /// <summary>
    /// A bounded queue of bytes between the game's thread and one that may block.
    /// </summary>
    internal sealed class BytePipe
    {
        readonly byte[] bytes = new byte[64 * 1024];
        int count;
        bool closed;

        /// <summary>Returns how much there was room for.</summary>
        public int Write(ReadOnlySpan<byte> data)
        {
            lock (bytes)
            {
                int size = Math.Min(data.Length, bytes.Length - count);
                data.Slice(0, size).CopyTo(new Span<byte>(bytes, count, size));
                count += size;
                Monitor.PulseAll(bytes);
                return size;
            }
        }

        public int Read(Span<byte> buffer)
        {
            lock (bytes)
            {
                int size = Math.Min(buffer.Length, count);
                new Span<byte>(bytes, 0, size).CopyTo(buffer);
                count -= size;
                Buffer.BlockCopy(bytes, size, bytes, 0, count);
                Monitor.PulseAll(bytes);
                return size;
            }
        }

        /// <summary>False once the pipe is closed.</summary>
        public bool WaitForRoom(int size)
        {
            lock (bytes)
            {
                while (!closed && bytes.Length - count < size) Monitor.Wait(bytes);
                return !closed;
            }
        }

        /// <summary>False once the pipe is closed.</summary>
        public bool WaitForBytes()
        {
            lock (bytes)
            {
                while (!closed && count == 0) Monitor.Wait(bytes);
                return !closed;
            }
        }

        public void Close()
        {
            lock (bytes)
            {
                closed = true;
                Monitor.PulseAll(bytes);
            }
        }
    }
}
