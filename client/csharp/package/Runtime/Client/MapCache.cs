using System;
using System.Runtime.InteropServices;

namespace Roam
{
    /// <summary>
    /// Clients that share a cache download and hold each map once. Use it and all of them from one
    /// thread at a time. It may be disposed of first: its memory lasts until they are too.
    /// </summary>
    public sealed unsafe class MapCache : IDisposable
    {
        IntPtr handle = Native.roam_cache_new();
        int users = 1;
        bool disposed;

        internal IntPtr Handle
        {
            get
            {
                if (disposed) throw new ObjectDisposedException(nameof(MapCache));
                return handle;
            }
        }

        /// <summary>A copy of a map's bytes, to keep on disk, or null.</summary>
        public byte[] Get(ulong hash)
        {
            UIntPtr size;
            byte* data = Native.roam_cache_get(Handle, hash, &size);
            return data == null ? null : new ReadOnlySpan<byte>(data, (int)size).ToArray();
        }

        /// <summary>Copies such bytes in. Returns their hash, or 0 if they are not a map.</summary>
        public ulong Put(ReadOnlySpan<byte> map)
        {
            fixed (byte* data = &MemoryMarshal.GetReference(map))
                return Native.roam_cache_put(Handle, data, (UIntPtr)map.Length);
        }

        public void Dispose()
        {
            if (disposed) return;
            disposed = true;
            Release();
        }

        internal void Hold() => users++;

        internal void Release()
        {
            if (--users > 0) return;
            IntPtr cache = handle;
            handle = IntPtr.Zero;
            Native.roam_cache_destroy(&cache);
        }
    }
}
