using UnityEngine;

namespace Roam
{
    /// <summary>
    /// A character in one of its three roles. It is set up after Awake, before Start.
    /// </summary>
    public abstract class RoamCharacter : MonoBehaviour
    {
        public abstract Role Role { get; }
        public RoamConnection Connection { get; private set; }
        public ulong Entity { get; private set; }

        /// <summary>As drawn. Its velocity, motion and animation are for an Animator.</summary>
        public CharacterPose Pose { get; protected set; }

        /// <summary>The newest pose that the server sent.</summary>
        public CharacterPose AuthorityPose { get; protected set; }

        internal void Bind(RoamConnection connection, ulong entity)
        {
            Connection = connection;
            Entity = entity;
        }

        protected void Draw() =>
            transform.SetPositionAndRotation(Pose.Position.ToUnity(), Pose.Rotation.ToUnity());
    }
}
