using UnityEngine;

namespace Roam
{
    /// <summary>Roam's axes are Unity's, so only the types change.</summary>
    public static class Conversions
    {
        public static Vector3 ToUnity(this Vec3 v) =>
            new Vector3((float)v.X, (float)v.Y, (float)v.Z);
        public static Quaternion ToUnity(this Quat q) => new Quaternion(q.X, q.Y, q.Z, q.W);
        public static Vec3 ToRoam(this Vector3 v) => new Vec3(v.x, v.y, v.z);
        public static Quat ToRoam(this Quaternion q) => new Quat(q.x, q.y, q.z, q.w);
    }
}
