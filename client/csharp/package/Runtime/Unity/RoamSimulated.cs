using UnityEngine;

namespace Roam
{
    /// <summary>Someone else, smoothed.</summary>
    [AddComponentMenu("Roam/Roam Simulated"), DisallowMultipleComponent]
    public sealed class RoamSimulated : RoamCharacter
    {
        [Tooltip("Default is the connection's mode.")]
        public SmoothingMode smoothing;

        SmoothingMode applied;

        public override Role Role => Role.Simulated;
        public uint Kind { get; private set; }

        internal void Follow(EntityState state)
        {
            if (smoothing != applied) Connection.Client.SetSmoothing(Entity, applied = smoothing);
            Kind = state.Kind;
            Pose = state.Pose;
            AuthorityPose = state.Authority;
            Draw();
        }
    }
}
